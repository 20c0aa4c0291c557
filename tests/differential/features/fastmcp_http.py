"""Standalone `fastmcp` on HTTP: who is let in, who they are, and settings from the environment."""

import jwt

from tests.differential.feature import Feature, Probe, call
from tests.differential.features.fastmcp import FLAVOUR, HTTP, ONLY_2, ONLY_3, STDIO

__all__ = ["FEATURES", "FLAVOUR"]

KEY = "made-up-" * 5
GUEST = {"authorization": "Bearer guest", "cookie": "a=1", "x-team": "red"}
LOGIN = {
    "FASTMCP_SERVER_AUTH": "fastmcp.server.auth.providers.jwt.JWTVerifier",
    "FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY": KEY,
    "FASTMCP_SERVER_AUTH_JWT_ALGORITHM": "HS256",
    "FASTMCP_SERVER_AUTH_JWT_REQUIRED_SCOPES": "read,write",
}
WHO = """
    from fastmcp.server.dependencies import get_access_token

    @mcp.tool
    async def who() -> str:
        return get_access_token().client_id
"""
TAGGED = """
    @mcp.tool(tags={"admin"})
    async def wipe() -> str:
        return "wiped"

    @mcp.tool
    async def look() -> str:
        return "looked"
"""


def bearer(scope):
    return {"authorization": f"Bearer {jwt.encode({'sub': 'ann', 'scope': scope}, KEY)}"}


CALLERS = [
    call("who").but(headers=bearer("read write")),
    call("who").but(caller="anonymous"),
    call("who").but(caller="reader", headers=bearer("read")),
]
DOTENV = {".env": "".join(f"{name}={value}\n" for name, value in LOGIN.items())}

FEATURES = [
    Feature(
        "headers",
        """
        from fastmcp.server.dependencies import get_http_headers, get_http_request

        @mcp.tool
        async def heard() -> list[Any]:
            names = ("authorization", "cookie", "x-team", "content-type")
            return [*(get_http_headers().get(name) for name in names), get_http_request().headers["x-team"]]
        """,
        [call("heard").but(headers=GUEST)],
        transports=("http", "sse"),
    ),
    Feature(
        "headers-injected",
        """
        from fastmcp.dependencies import Depends
        from fastmcp.server.dependencies import get_http_headers as all_headers

        @mcp.tool
        async def injected(headers: dict = Depends(all_headers)) -> str:
            return headers.get("authorization", "the house")
        """,
        [call("injected").but(headers=GUEST)],
        lines=ONLY_2,
        transports=HTTP,
    ),
    Feature(
        "headers-included",
        """
        from fastmcp.server import dependencies

        @mcp.tool
        async def included() -> list[Any]:
            headers = dependencies.get_http_headers(include={"authorization"})
            return [headers.get("authorization"), headers.get("cookie")]
        """,
        [call("included").but(headers=GUEST)],
        lines=ONLY_3,
        transports=HTTP,
    ),
    Feature(
        "route",
        """
        from starlette.responses import PlainTextResponse

        @mcp.custom_route("/health", methods=["GET"])
        async def health(request):
            return PlainTextResponse("ok")
        """,
        [Probe("GET /health")],
        transports=HTTP,
    ),
    Feature(
        "openapi",
        """
        import httpx

        def answer(request):
            if request.url.path == "/missing":
                return httpx.Response(404, json={"detail": "no"})
            names = ("authorization", "cookie", "x-team")
            return httpx.Response(200, json={name: request.headers.get(name) for name in names})

        paths = {f"/{name}": {"get": {"operationId": name, "responses": {}}} for name in ("me", "missing")}
        spec = {"openapi": "3.1.0", "info": {"title": "api", "version": "1"}, "paths": paths}
        house = {"authorization": "Bearer house", "x-team": "blue"}
        client = httpx.AsyncClient(base_url="http://api.invalid", headers=house, transport=httpx.MockTransport(answer))
        mcp = FastMCP.from_openapi(spec, client, name="subject")
        """,
        [call("me").but(headers=GUEST), call("me").but(caller="anonymous"), call("missing")],
        harmless={"quotes the API's error as JSON": r"openapi 3: .*HTTP error 404.* became .*HTTP error 404"},
        transports=HTTP,
        alone=True,
    ),
    Feature("login-from-dotenv", WHO, CALLERS, files=DOTENV, lines=ONLY_2, transports=HTTP),
    Feature("login-from-deployment", WHO, CALLERS, env=LOGIN, lines=ONLY_2, transports=HTTP),
    Feature(
        "login-settings-from-deployment",
        WHO,
        CALLERS,
        before="from fastmcp.server.auth.providers.jwt import JWTVerifier",
        options=f'auth=JWTVerifier(public_key="{KEY}", algorithm="HS256")',
        env={"FASTMCP_SERVER_AUTH_JWT_REQUIRED_SCOPES": '["read", "write"]'},
        lines=ONLY_2,
        transports=HTTP,
    ),
    Feature(
        "login-in-code",
        WHO,
        CALLERS,
        before="from fastmcp.server.auth.providers.jwt import JWTVerifier",
        options=f'auth=JWTVerifier(public_key="{KEY}", algorithm="HS256", required_scopes=["write"])',
        transports=HTTP,
    ),
    Feature(
        "tags-from-deployment",
        TAGGED,
        [call("wipe"), call("look")],
        env={"FASTMCP_EXCLUDE_TAGS": '["admin"]'},
        transports=STDIO,
    ),
    Feature(
        "settings-from-dotenv",
        TAGGED,
        [call("look")],
        files={".env": "FASTMCP_STREAMABLE_HTTP_PATH=/rpc\nFASTMCP_JSON_RESPONSE=true\nFASTMCP_STATELESS_HTTP=1\n"},
        path="/rpc",
        transports=HTTP,
    ),
    Feature(
        "public-host",
        TAGGED,
        [call("look").but(headers={"host": "shop.example.invalid", "origin": "https://app.example.invalid"})],
        transports=("http", "sse"),
        alone=True,
    ),
    Feature(
        "app",
        TAGGED,
        [call("look").but(headers={"host": "shop.example.invalid"})],
        serve='import uvicorn\nuvicorn.run(mcp.http_app(), port=int(os.environ["PORT"]))',
        transports=HTTP,
    ),
]
