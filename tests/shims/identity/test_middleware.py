import asyncio
import time
from dataclasses import asdict
from types import SimpleNamespace

import httpx
import jwt
import pytest

from shims.asgi import respond_json
from shims.caller import SCOPE_KEY
from shims.identity import Gate, Identity, key_set, tokens
from shims.upstream import Command, Url
from tests.loopback import scripted
from tests.shims.identity import issuer
from tests.shims.identity.issuer import ISSUER, RESOURCE, SigningKey

KEY = SigningKey()
METADATA = "https://mcp.example/.well-known/oauth-protected-resource/mcp"


async def echo_caller(scope, receive, send):
    caller = scope.get(SCOPE_KEY)
    await respond_json(send, 200, caller and asdict(caller))


def client_of(upstream="http://127.0.0.1:1/mcp", **settings):
    app = Gate(Identity(**settings), Url(upstream)).before(echo_caller)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://shim")


def verifying(jwks, **settings):
    return client_of(jwt_issuer=ISSUER, resource=RESOURCE, jwks=str(jwks), **settings)


async def post(client, token):
    return await client.post("/mcp", headers={"authorization": f"Bearer {token}"})


@pytest.fixture
def jwks(tmp_path):
    path = tmp_path / "jwks.json"
    path.write_bytes(b"\xef\xbb\xbf" + issuer.key_set(KEY))
    return path


async def test_a_caller_is_its_subject_whatever_the_token(jwks):
    client = verifying(jwks)
    issued = [KEY.token(), KEY.token(jti="refreshed", aud=["other", RESOURCE]), KEY.token(sub="bob")]
    issued += [KEY.token(sub=None, jti="1"), KEY.token(sub=None, jti="2")]
    ada, refreshed, *others = [(await post(client, token)).json() for token in issued]
    assert ada["key"] == refreshed["key"]
    assert (ada["headers"], ada["name"]) == ({}, "ada")
    assert 0 < ada["expires"] - time.time() <= 600
    assert len({caller["key"] for caller in [ada, *others]}) == 4


@pytest.mark.parametrize("algorithm", ["RS256", "PS384", "EdDSA"])
@pytest.mark.parametrize("kid", ["two", None])
async def test_each_kind_of_key(jwks, algorithm, kid):
    key = SigningKey(kid, algorithm)
    jwks.write_bytes(issuer.key_set(KEY, key))
    assert (await post(verifying(jwks), key.token())).status_code == 200


@pytest.mark.parametrize(
    ("token", "reason"),
    [
        (lambda: KEY.token(exp=time.time() - 60), "has expired"),
        (lambda: KEY.token(nbf=time.time() + 600), "not valid yet"),
        (lambda: KEY.token(aud="https://other.example"), "another audience"),
        (lambda: KEY.token(iss=ISSUER[:-1]), "another issuer"),
        (lambda: KEY.token(exp=None), "lacks one of the claims"),
        (lambda: KEY.token(aud=None), "lacks one of the claims"),
        (lambda: KEY.token(exp=[]), "not a valid JWT"),
        (lambda: SigningKey("one").token(), "not signed by a key of the issuer"),
        (lambda: SigningKey("one", "EdDSA").token(), "not signed by a key of the issuer"),
        (lambda: jwt.encode({"sub": "ada"}, None, "none"), "public-key algorithm"),
        (lambda: jwt.encode({"sub": "ada"}, "k" * 32, "HS256", {"kid": "one"}), "public-key algorithm"),
        (lambda: "opaque", "not a valid JWT"),
    ],
)
async def test_a_bad_token_gets_a_challenge_that_says_why(jwks, token, reason):
    response = await post(verifying(jwks), token())
    challenge = response.headers["www-authenticate"]
    assert response.status_code == 401
    assert challenge.startswith('Bearer error="invalid_token"')
    assert reason in challenge
    assert f'resource_metadata="{METADATA}"' in challenge


async def test_a_remembered_token_still_expires(jwks, monkeypatch):
    client, token = verifying(jwks), KEY.token(exp=time.time() - 60)
    monkeypatch.setattr(tokens, "_LEEWAY_SECONDS", 600)
    assert (await post(client, token)).status_code == 200
    monkeypatch.undo()
    assert (await post(client, token)).status_code == 401


async def test_a_client_with_no_token_is_led_to_the_issuer(jwks):
    client = verifying(jwks, scopes=["a", "b"])
    for method in ("POST", "GET", "DELETE"):
        response = await client.request(method, f"/mcp?access_token={KEY.token()}")
        assert response.status_code == 401
        assert response.headers["www-authenticate"] == f'Bearer resource_metadata="{METADATA}", scope="a b"'
    for url in (METADATA, METADATA.removesuffix("/mcp")):
        assert (await client.get(url)).json() == {
            "resource": RESOURCE,
            "authorization_servers": [ISSUER],
            "bearer_methods_supported": ["header"],
            "scopes_supported": ["a", "b"],
        }


async def test_scopes(jwks):
    client = verifying(jwks, scopes=["a", "b"], jwt_audience="api")
    assert (await post(client, KEY.token(aud="api", scope="c b a"))).status_code == 200
    assert (await post(client, KEY.token(aud="api", scp=["a", "b"]))).status_code == 200
    response = await post(client, KEY.token(aud="api", scope="a bb"))
    assert response.status_code == 403
    assert 'error="insufficient_scope"' in response.headers["www-authenticate"]


async def test_keys_from_a_url_through_an_outage_and_a_rotation(monkeypatch):
    published, rotated = [], SigningKey("two")

    async def publish(exchange):
        exchange.reply(200, issuer.key_set(*published)) if published else exchange.reply(500)

    async with scripted(publish) as (origin, fetches):
        client = verifying(f"{origin}/jwks")
        monkeypatch.setattr(key_set, "COOLDOWN_SECONDS", 600)
        responses = await asyncio.gather(*(post(client, SigningKey(str(n)).token()) for n in range(10)))
        responses.append(await post(client, KEY.token()))
        assert ({response.status_code for response in responses}, len(fetches)) == ({503}, 1)

        monkeypatch.setattr(key_set, "COOLDOWN_SECONDS", 0)
        published[:] = [KEY]
        assert (await post(client, KEY.token())).status_code == 200
        published[:] = [rotated]
        assert (await post(client, rotated.token())).status_code == 200
        published.clear()
        assert (await post(client, KEY.token())).status_code == 401
        assert (await post(client, rotated.token())).status_code == 200


async def test_a_withdrawn_key_admits_nobody_after_five_minutes_and_an_outage_is_borne_for_an_hour(jwks, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(key_set, "time", clock)
    now = 0
    client = verifying(jwks)
    for now, published, status in [  # noqa: B007
        (290, issuer.key_set(), 401),
        (300, issuer.key_set(KEY), 200),
        (3000, b"<html>", 200),
        (4000, b"<html>", 503),
    ]:
        jwks.write_bytes(published)
        assert (await post(client, KEY.token())).status_code == status


async def test_a_header_sets_its_own_variable_and_no_other():
    identity = Identity(header_env={"Authorization": "API_TOKEN"})
    app = Gate(identity, Command(["server"])).before(echo_caller)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://shim", headers={"path": "/x"})
    ada, bob = (await post(client, "a b=c")).json(), (await post(client, "b")).json()
    assert (ada["env"], bob["env"]) == ({"API_TOKEN": "a b=c"}, {"API_TOKEN": "b"})
    assert ada["key"] != bob["key"]
    assert [(await post(client, token)).status_code for token in ("", "a\0")] == [401, 400]
    assert (await client.post("/mcp")).status_code == 401


async def test_a_static_token_admits_callers_without_naming_them():
    client = client_of(token="s3cret")
    assert (await post(client, "s3cret")).json() is None
    assert (await post(client, "s3cre")).status_code == 401
    assert (await client.post("/mcp")).headers["www-authenticate"] == 'Bearer realm="mcp"'


async def test_a_trusted_header_names_the_caller_once_the_gateway_has_shown_its_token():
    client = client_of(token="s3cret", identity_header="X-User")

    async def call(*users, token="s3cret"):
        headers = [(b"authorization", f"bearer {token}".encode()), *((b"x-user", user) for user in users)]
        return await client.post("/mcp", headers=headers)

    assert (await call(b"ada")).json() == (await call(b"ada")).json() != (await call("José".encode())).json()
    refused = [
        await call(),
        await call(b""),
        await call(b"ada", token="no"),
        await call(b"a", b"b"),
        await call(b"\xe9"),
    ]
    assert [response.status_code for response in refused] == [401, 401, 401, 400, 400]


async def test_only_the_named_credentials_are_forwarded_and_they_tell_callers_apart():
    client = client_of(forward_headers=["Authorization", "X-Key"])
    first = (await client.post("/mcp", headers={"authorization": "Basic a", "x-key": "1", "cookie": "c"})).json()
    second = (await client.post("/mcp", headers={"authorization": "Basic a", "x-key": "2"})).json()
    assert first["headers"] == {"authorization": "Basic a", "x-key": "1"}
    assert first["key"] != second["key"]
    assert (await client.post("/mcp")).json() is None


async def test_the_metadata_of_an_upstream_that_checks_tokens_is_relayed():
    async def describe(exchange):
        exchange.reply(200, {"path": exchange.target})

    path = "/.well-known/oauth-protected-resource"
    async with scripted(describe) as (origin, exchanges):
        client = client_of(f"{origin}/mcp?key=1", forward_headers=["Authorization"])
        assert (await client.get(f"{path}/mcp")).json() == {"path": f"{path}/mcp"}
        assert (await client.get(f"{path}/%2e%2e/%2e%2e/other")).status_code == 404
    assert len(exchanges) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"jwt_issuer": ISSUER}, "takes all of"),
        ({"scopes": ["a"]}, "takes all of"),
        ({"jwt_issuer": ISSUER, "jwks": "missing.json", "resource": RESOURCE}, "missing.json: No such file"),
        ({"jwt_issuer": ISSUER, "jwks": __file__, "resource": RESOURCE}, "cannot read the JWKS"),
        ({"jwt_issuer": ISSUER, "jwks": "k", "resource": "mcp.example"}, "public URL"),
        ({"jwt_issuer": ISSUER, "jwks": "k", "resource": RESOURCE, "scopes": ['a"']}, "not a valid scope"),
        ({"jwt_issuer": ISSUER, "jwks": "k", "resource": RESOURCE, "token": "t"}, "do not combine"),
        ({"header_env": {"X-Key": "A=B"}}, "not the name of an environment variable"),
        ({"header_env": {"Authorization": "KEY"}, "token": "t"}, "must not get"),
        ({"token": ""}, "not empty"),
        ({"token": "t", "forward_headers": ["Authorization"]}, "own token"),
        ({"identity_header": "X-User: ada"}, "not the name of a header"),
        ({"forward_headers": ["Mcp-Session-Id"]}, "belongs to the transport"),
        ({"forward_headers": ["Authorization"]}, "only to an HTTP server"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Gate(Identity(**settings), Command(["server"]))


@pytest.mark.parametrize(
    "upstream", [Url("http://127.0.0.1:1/mcp", {"authorization": "Bearer mine"}), Url("http://me:mine@127.0.0.1:1/mcp")]
)
def test_a_caller_without_credentials_cannot_fall_back_on_the_operators(upstream):
    with pytest.raises(ValueError, match="a caller without it would get yours"):
        Gate(Identity(forward_headers=["Authorization"]), upstream)
