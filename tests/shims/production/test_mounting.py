"""`shims.create_app`, inside another service and on its own."""

import httpx
import pytest

import shims
from shims.asgi import respond
from tests.shims.identity.issuer import ISSUER, SigningKey, key_set
from tests.shims.production.clients import Legacy, Modern
from tests.shims.production.running import is_alive, served

ORIGIN = "http://localhost"
ALONE = shims.Settings(single_client=True)
METADATA = "/.well-known/oauth-protected-resource/orders/mcp"


def service_with(app):
    """Mounts as Starlette does: the path stays whole, and `root_path` grows."""

    async def service(scope, receive, send):
        if scope["path"].startswith("/orders/"):
            await app({**scope, "root_path": "/orders"}, receive, send)
        elif scope["path"] == METADATA:
            await app(scope, receive, send)
        else:
            await respond(send, 200, b"the service")

    return httpx.ASGITransport(service)


async def test_a_mounted_app_serves_both_eras_while_it_runs(ledger):
    app = shims.create_app(
        shims.Command(ledger.command), shims.Settings(stateless=True, limits=shims.Limits(max_tasks=1))
    )
    transport = service_with(app)
    modern, legacy = (era(f"{ORIGIN}/orders", transport=transport) for era in (Modern, Legacy))
    assert "running()" in (await modern.call("pid")).message["error"]
    async with app.running(), httpx.AsyncClient(transport=transport, base_url=ORIGIN) as web:
        assert (await modern.retry(await modern.suspend("asked"), "Ada")).text == "Ada"
        await modern.start_task("first")
        assert (await modern.call("job", label="second")).status == 503
        await legacy.initialize()
        pid = (await legacy.call("pid")).text
        assert (await web.get("/healthz")).text == "the service"
        assert (await web.get("/orders/healthz")).json() == {"status": "ok"}
        assert "mcp_shim_tasks 1" in (await web.get("/orders/metrics")).text
    assert not is_alive(pid)
    assert (await modern.call("pid")).status == 503


async def test_a_mounted_app_checks_tokens_and_serves_the_metadata_that_is_routed_to_it(ledger, tmp_path):
    key, resource = SigningKey(), f"{ORIGIN}/orders/mcp"
    (jwks := tmp_path / "jwks.json").write_bytes(key_set(key))
    identity = shims.Identity(jwt_issuer=ISSUER, jwks=str(jwks), resource=resource)
    app = shims.create_app(shims.Command(ledger.command), identity=identity)
    transport = service_with(app)
    async with app.running(), httpx.AsyncClient(transport=transport) as web:
        denied = await Modern(f"{ORIGIN}/orders", transport=transport).call("count")
        assert denied.headers["www-authenticate"] == f'Bearer resource_metadata="{ORIGIN}{METADATA}"'
        assert (await web.get(ORIGIN + METADATA)).json()["resource"] == resource
        ada = Modern(f"{ORIGIN}/orders", {"authorization": f"Bearer {key.token(aud=resource)}"}, transport)
        assert (await ada.call("count")).text == "1"


async def test_the_message_limit_holds_for_the_server_too(ledger):
    app = shims.create_app(
        shims.Command(ledger.command), shims.Settings(stateless=True, limits=shims.Limits(max_message_bytes=5000))
    )
    async with app.running():
        answer = await Modern(f"{ORIGIN}/orders", transport=service_with(app)).call("large", size=5000)
    assert "over the limit of 5000 bytes" in answer.cause


async def test_on_its_own_it_follows_the_lifespan(ledger):
    async with served(shims.create_app(shims.Command(ledger.command), ALONE)) as origin:
        pid = (await Modern(origin).call("pid")).text
        assert is_alive(pid)
    assert not is_alive(pid)


async def test_a_command_that_cannot_start_fails_the_lifespan(tmp_path):
    with pytest.raises(shims.TransportError, match="command not found"):
        async with shims.create_app(shims.Command([str(tmp_path / "missing")]), ALONE).running():
            pass
