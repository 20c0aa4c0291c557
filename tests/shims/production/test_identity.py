"""Identity through the command, from the header of a request to the state that it may reach."""

import asyncio
import json
import socket
import time
from contextlib import ExitStack, asynccontextmanager

import pytest

from tests.loopback import scripted
from tests.shims.identity.issuer import ISSUER, RESOURCE, SigningKey, key_set
from tests.shims.production.clients import Legacy
from tests.shims.production.running import Ledger, refusal, shim

KEY = SigningKey()


def bearer(subject, **claims):
    """A new token each time, as after a refresh."""
    return {"authorization": f"Bearer {KEY.token(sub=subject, **claims)}"}


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    return Ledger(tmp_path_factory.mktemp("identity"))


@pytest.fixture(scope="module")
def jwt_flags(ledger):
    (jwks := ledger.folder / "jwks.json").write_bytes(key_set(KEY))
    return "--jwt-issuer", ISSUER, "--jwks", jwks, "--resource", RESOURCE


@pytest.fixture(scope="module")
def verifying(ledger, jwt_flags):
    with shim(ledger, *jwt_flags, "--log-level", "debug") as running:
        yield running


async def test_a_client_without_a_valid_token_is_led_to_the_issuer_and_runs_nothing(verifying, ledger):
    for headers in {}, bearer("ada", exp=time.time() - 60), bearer("ada", aud="https://other.example"):
        answer = await verifying.modern(**headers).call("pid", label="denied")
        assert answer.status == 401
        assert "https://mcp.example/.well-known/oauth-protected-resource/mcp" in answer.headers["www-authenticate"]
    metadata = verifying.get("/.well-known/oauth-protected-resource/mcp", host="mcp.example").json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (RESOURCE, [ISSUER])
    assert ledger["denied"] == []
    assert "request denied" in verifying.log.read_text()
    assert "eyJ" not in verifying.log.read_text()


async def test_the_memory_of_a_server_is_one_subjects(verifying):
    subjects = ["counter", "other-counter", "counter"]
    assert [(await verifying.modern(**bearer(name)).call("count")).text for name in subjects] == ["1", "1", "2"]


async def test_a_handle_belongs_to_its_subject(verifying, ledger):
    ada, eve = verifying.modern(**bearer("ada")), verifying.modern(**bearer("eve"))
    suspended = await ada.suspend("handle")
    assert (await eve.retry(suspended, "Eve")).failure == (200, -32602)
    assert (await verifying.modern(**bearer("ada")).retry(suspended, "Ada")).text == "Ada"
    assert (await eve.retry(suspended, "Ada")).failure == (200, -32602)
    assert ledger["handle"] == ["started", "answered:accept"]


async def test_a_task_belongs_to_its_subject(verifying, ledger):
    task_id, eve = await verifying.modern(**bearer("ada")).start_task("task"), verifying.modern(**bearer("eve"))
    for method in "tasks/get", "tasks/update", "tasks/cancel":
        assert (await eve.request(method, taskId=task_id, inputResponses={})).failure == (200, -32602)
    async with eve.listen(taskIds=[task_id]) as stream:
        assert stream.honoured == {}
    assert await verifying.modern(**bearer("ada")).finish_task(task_id, "Ada") == "Ada"
    assert (await eve.request("tasks/get", taskId=task_id)).failure == (200, -32602)
    assert ledger["task"] == ["started", "answered:accept"]


async def test_a_subscription_hears_of_its_subjects_changes_only(verifying):
    uris = ["note://ada", "note://eve"]
    async with (
        verifying.modern(**bearer("ada")).listen(resourceSubscriptions=uris) as ada,
        verifying.modern(**bearer("eve")).listen(resourceSubscriptions=uris) as eve,
    ):
        await verifying.modern(**bearer("eve")).call("change", uri="note://eve")
        assert (await eve.next())["params"]["uri"] == "note://eve"
        await verifying.modern(**bearer("ada")).call("change", uri="note://ada")
        assert (await ada.next())["params"]["uri"] == "note://ada"


async def test_a_legacy_session_belongs_to_its_subject(verifying):
    session = await verifying.legacy(**bearer("ada"))
    eve = session.moved(headers=bearer("eve"))
    assert (await session.call("count")).text == "1"
    assert (await eve.call("count")).status == 404
    for method in "GET", "DELETE":
        async with eve.http(method) as stream:
            assert stream.response.status_code == 404
    assert (await session.moved(headers=bearer("ada")).call("count")).text == "2"


async def test_a_static_token_admits_and_no_setting_of_the_shim_reaches_the_server(ledger):
    env = {"MCP_SHIM_TOKEN": "hunter2\n", "MCP_SHIM_ENV": "GIVEN=a b\nALSO=c", "INHERITED": "yes"}
    with shim(ledger, env=env) as running:
        assert (await running.modern(authorization="Bearer wrong").call("pid")).status == 401
        assert [running.get(path).status_code for path in ("/healthz", "/metrics")] == [200, 200]
        seen = (await running.modern(authorization="Bearer hunter2").call("environment")).text
    assert json.loads(seen).items() >= {"GIVEN": "a b", "ALSO": "c", "INHERITED": "yes"}.items()
    assert "MCP_SHIM_" not in seen
    assert "hunter2" not in seen + running.log.read_text()


@pytest.mark.parametrize(
    ("flags", "env", "said"),
    [
        ([], {}, "--allow-anonymous"),
        (["--allow-anonymous"], {}, "cannot listen"),
        ([], {"MCP_SHIM_TOKEN": "hunter2"}, "cannot listen"),
    ],
)
def test_listening_beyond_loopback_takes_identity_or_consent(flags, env, said):
    """The port is taken, so that a shim which passes the check still opens nothing to the network."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert said in refusal("--port", str(taken.getsockname()[1]), "--host", "0.0.0.0", *flags, env=env)


CHALLENGES = {
    None: (401, 'Bearer realm="upstream"'),
    "Bearer expired": (401, 'Bearer error="invalid_token"'),
    "Bearer narrow": (403, 'Bearer error="insufficient_scope", scope="write"'),
}


async def guarded(exchange):
    """Its one tool returns the credential that the call came with. `narrow` is enough for all but a call."""
    credential, method = exchange.headers.get("authorization"), exchange.message.get("method")
    if credential in CHALLENGES and (credential != "Bearer narrow" or method == "tools/call"):
        status, challenge = CHALLENGES[credential]
        exchange.reply(status, headers={"www-authenticate": challenge})
    elif method == "initialize":
        hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
        exchange.result(
            {**hello, "serverInfo": {"name": "guarded", "version": "1"}}, {"mcp-session-id": str(id(exchange))}
        )
    elif "id" in exchange.message:
        text = json.dumps([credential, exchange.headers["mcp-session-id"]])
        exchange.result({"tools": []} if method == "tools/list" else {"content": [{"type": "text", "text": text}]})
    else:
        exchange.reply(202 if exchange.method == "POST" else 405)


@asynccontextmanager
async def in_thread(process):
    """The scripted server runs on this loop, and has to answer while the shim ends its sessions."""
    stack = ExitStack()
    try:
        yield stack.enter_context(process)
    finally:
        await asyncio.to_thread(stack.close)


@pytest.fixture
async def upstream():
    async with scripted(guarded) as (origin, exchanges):
        yield f"{origin}/mcp", exchanges


async def test_forwarded_credentials_and_the_challenges_that_they_get(upstream, ledger):
    url, exchanges = upstream
    async with in_thread(shim(ledger, "--url", url, "--forward-header", "authorization")) as running:
        calls = [await running.modern(authorization=name, cookie="a=b").call("who") for name in ("ada", "eve", "ada")]
        ada, eve, ada_again = (json.loads(call.text) for call in calls)
        assert (ada[0], eve[0], ada_again) == ("ada", "eve", ada)
        assert ada[1] != eve[1]
        assert json.loads((await (await running.legacy(authorization="ada")).call("who")).text)[0] == "ada"

        for credential, expected in CHALLENGES.items():
            headers = {"authorization": credential} if credential else {}
            legacy = Legacy(running.origin, headers)
            hello = await legacy.initialize()
            for answer in (
                await running.modern(**headers).call("who"),
                await legacy.call("who") if hello.status == 200 else hello,
            ):
                assert (answer.status, answer.headers["www-authenticate"]) == expected
    assert not any("cookie" in exchange.headers for exchange in exchanges)


async def test_a_refreshed_token_goes_upstream_on_the_same_session(upstream, jwt_flags, ledger):
    async with in_thread(
        shim(ledger, "--url", upstream[0], "--forward-header", "authorization", *jwt_flags)
    ) as running:
        tokens = [bearer("ada"), bearer("ada")]
        first, second = [json.loads((await running.modern(**token).call("who")).text) for token in tokens]
    assert [first[0], second[0]] == [token["authorization"] for token in tokens]
    assert first[1] == second[1]


async def test_unless_told_to_the_shim_forwards_no_credential_and_relays_no_challenge(upstream, ledger):
    url, exchanges = upstream
    async with in_thread(
        shim(ledger, "--url", url, env={"MCP_SHIM_HEADER": "Authorization: Bearer narrow"})
    ) as running:
        answer = await running.modern(authorization="Bearer ada").call("who")
    assert answer.failure == (200, -32603)
    assert "www-authenticate" not in answer.headers
    assert {exchange.headers["authorization"] for exchange in exchanges} == {"Bearer narrow"}
    assert "narrow" not in answer.cause + running.log.read_text()
