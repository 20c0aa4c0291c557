"""The `FastMCP` class of `mcp` 1.x: how a server is made and served."""

from tests.differential.feature import Feature, Flavour, Probe, call

FLAVOUR = Flavour(
    "mcpserver",
    ("mcp1.6", "mcp1.9", "mcp1.20", "mcp1"),
    "mcp2",
    """
    import dataclasses
    import datetime
    import enum
    import os
    from typing import Annotated, Any, Dict, List, Literal, Optional, Union

    from mcp import types
    from mcp.server.fastmcp import Context, FastMCP
    from pydantic import BaseModel, Field
    from typing_extensions import TypedDict

    $before

    mcp = FastMCP("subject"$options)

    $features

    if __name__ == "__main__":
        $serve
    """,
    {
        "stdio": "mcp.run()",
        "http": 'mcp.settings.port = int(os.environ["PORT"])\nmcp.run("streamable-http")',
        "sse": 'mcp.settings.port = int(os.environ["PORT"])\nmcp.run("sse")',
    },
)

SINCE_1_9, SINCE_1_20 = FLAVOUR.lines[1:], FLAVOUR.lines[2:]
WEB = ("http", "sse")

ECHO = """
    @mcp.tool()
    def echo(text: str = "", padding: str = "") -> str:
        return text + str(len(padding))
"""
HELLO = [call("echo", text="hi")]
PUBLIC_HOST = [call("echo").but(caller="public", headers={"Host": "shop.example.invalid"})]
OTHER_ORIGIN = [call("echo").but(caller="page", headers={"Origin": "https://shop.example.invalid"})]
UPLOAD = """
    @mcp.tool()
    async def upload(padding: str) -> int:
        return len(padding)
"""
UVICORN = 'import uvicorn\nuvicorn.run({}, port=int(os.environ["PORT"]))'
VERIFIER = """
    from mcp.server.auth.middleware.auth_context import get_access_token
    from mcp.server.auth.provider import AccessToken
    from mcp.server.auth.settings import AuthSettings

    class Verifier:
        async def verify_token(self, token):
            return AccessToken(token=token, client_id="ann", scopes=[token]) if token != "bad" else None
"""

MAKING = [
    Feature("echo", ECHO, [*HELLO, call("missing")], transports=("stdio", *WEB)),
    Feature("instructions", ECHO, transports=("stdio",), options='"Be brief.", dependencies=["a"], log_level="ERROR"'),
    Feature("ignored-keywords", ECHO, HELLO, ("mcp1.6", "mcp1.9"), ("stdio",), options='description="a", version="3"'),
    Feature(
        "either-import",
        """
        import threading

        @mcp.tool()
        def aisle() -> str:
            raise ValueError(threading.current_thread().name)
        """,
        [call("aisle")],
        ("mcp1",),
        ("stdio",),
        template="""
        try:
            from mcp.server.mcpserver import MCPServer as Server
        except ImportError:
            from mcp.server.fastmcp import FastMCP as Server

        mcp = Server("subject")

        $features

        mcp.run()
        """,
    ),
    Feature(
        "either-import-noted",
        ECHO,
        [call("echo", text=1)],
        ("mcp1",),
        ("stdio",),
        template="""
        try:
            from mcp.server.fastmcp import FastMCP
            IS_NEW = False
        except ImportError:
            from mcp.server.mcpserver import MCPServer as FastMCP
            IS_NEW = True

        mcp = FastMCP("subject")

        $features

        mcp.run()
        """,
    ),
    Feature(
        "unpacked-arguments",
        ECHO,
        HELLO,
        before="""
        class Own(FastMCP):
            def __init__(self, *args, **options):
                super().__init__(*args, **options)
        """,
        options='"Be brief.", port=os.environ["PORT"], log_level="ERROR"',
        transports=("http",),
        serve='mcp.run("streamable-http")',
        template=FLAVOUR.template.replace("mcp = FastMCP(", "mcp = Own("),
    ),
    Feature(
        "optional-import",
        ECHO,
        [call("echo", text=1)],
        ("mcp1",),
        ("stdio",),
        template="""
        try:
            from mcp.server.fastmcp import FastMCP
        except ImportError:
            FastMCP = None

        mcp = FastMCP()

        $features

        mcp.run()
        """,
    ),
    Feature(
        "subclass",
        ECHO,
        [*HELLO, call("secret"), call("echo", text=1)],
        transports=("stdio",),
        before="""
        class Guarded(FastMCP):
            async def call_tool(self, name, arguments):
                if name == "secret":
                    raise PermissionError("not allowed")
                return await super().call_tool(name, arguments)
        """,
        template=FLAVOUR.template.replace("mcp = FastMCP(", "mcp = Guarded("),
    ),
]

SERVING = [
    Feature("host", ECHO, PUBLIC_HOST + OTHER_ORIGIN, transports=WEB, alone=True),
    Feature("host-named", ECHO, PUBLIC_HOST, transports=WEB, options='host=os.getenv("BIND", "127.0.0.1")'),
    Feature("host-app", ECHO, PUBLIC_HOST, SINCE_1_9, ("http",), serve=UVICORN.format("mcp.streamable_http_app()")),
    Feature("host-sse-app", ECHO, PUBLIC_HOST, transports=("sse",), serve=UVICORN.format("mcp.sse_app()")),
    Feature("body", UPLOAD, [call("upload").but(padding=5 << 20)], transports=WEB, alone=True),
    Feature("stateless", ECHO, HELLO, SINCE_1_9, ("http",), options="stateless_http=True, json_response=True"),
    Feature("path", ECHO, HELLO, SINCE_1_9, ("http",), options='streamable_http_path="/a/"', path="/a/"),
    Feature(
        "app-overridden",
        ECHO,
        [*HELLO, Probe("GET /own")],
        SINCE_1_9,
        WEB,
        before="""
        from starlette.responses import PlainTextResponse

        def with_route(app):
            app.add_route("/own", lambda request: PlainTextResponse("own"))
            return app

        class Own(FastMCP):
            def streamable_http_app(self):
                return with_route(super().streamable_http_app())

            def sse_app(self, mount_path=None):
                return with_route(super().sse_app(mount_path))
        """,
        template=FLAVOUR.template.replace("mcp = FastMCP(", "mcp = Own("),
    ),
    Feature(
        "app-patched",
        """
        from starlette.middleware.gzip import GZipMiddleware

        original = mcp.streamable_http_app

        def compressing():
            return GZipMiddleware(original())

        mcp.streamable_http_app = compressing
        """,
        lines=("mcp1",),
        transports=("http",),
        alone=True,
    ),
    Feature(
        "settings-by-name",
        """
        if hasattr(mcp.settings, "streamable_http_path"):
            setattr(mcp.settings, "streamable_http_path", getattr(mcp.settings, "sse_path", "") + "/a")
        """,
        lines=("mcp1",),
        transports=("http",),
        path="/sse/a",
    ),
    Feature(
        "options-moved",
        ECHO,
        [*HELLO, *PUBLIC_HOST],
        ("mcp1",),
        ("http",),
        options='host=os.getenv("BIND", "localhost"), port=os.environ["PORT"], json_response=True, sse_path="/a"',
        serve='if os.getenv("OLD"):\n    mcp.run("sse")\nmcp.run(transport="streamable-http")',
    ),
    Feature(
        "options-unused",
        ECHO,
        [*HELLO, *PUBLIC_HOST],
        ("mcp1",),
        ("http",),
        serve="""
        import uvicorn

        host = "0.0.0.0"
        mcp.settings.host = host
        print(f"At {mcp.settings.streamable_http_path}", mcp.settings.sse_path)
        uvicorn.run(mcp.streamable_http_app(), port=int(os.environ["PORT"]))
        """,
    ),
    Feature("path-with-slash", ECHO, HELLO, ("mcp1.9",), ("http",), path="/mcp/"),
    Feature(
        "mounted",
        ECHO,
        [*HELLO, *PUBLIC_HOST],
        SINCE_1_9,
        ("http",),
        serve="""
        import uvicorn
        from starlette.applications import Starlette
        from starlette.routing import Mount

        routes = [Mount("/", mcp.streamable_http_app()), Mount("/also", mcp.streamable_http_app())]
        app = Starlette(routes=routes, lifespan=lambda app: mcp.session_manager.run())
        uvicorn.run(app, port=int(os.environ["PORT"]))
        """,
    ),
    Feature(
        "route",
        """
        from starlette.responses import PlainTextResponse

        @mcp.custom_route("/health", methods=["GET"])
        async def health(request):
            return PlainTextResponse("up")

        @mcp.tool()
        async def header(ctx: Context):
            return ctx.request_context.request.headers.get("x-team")
        """,
        [Probe("GET /health"), call("header").but(headers={"X-Team": "red"})],
        SINCE_1_9,
        ("http",),
    ),
    Feature(
        "login",
        "@mcp.tool()\nasync def whoami():\n    return get_access_token().client_id",
        [
            call("whoami").but(headers={"Authorization": "Bearer read"}),
            *(call("whoami").but(caller=each, headers={"Authorization": f"Bearer {each}"}) for each in ("bad", "a")),
            call("whoami").but(caller="nobody"),
            Probe("GET /.well-known/oauth-protected-resource"),
        ],
        SINCE_1_20,
        ("http",),
        before=VERIFIER,
        options="""token_verifier=Verifier(), auth=AuthSettings(
            issuer_url="https://login.example.invalid",
            resource_server_url="https://shop.example.invalid",
            required_scopes=["read"],
        )""",
    ),
]

PROVIDER = """
    from mcp.server.auth.settings import AuthSettings

    class Provider:
        async def load_access_token(self, token):
            return None
"""
SERVING += [
    Feature(
        "login-early",
        ECHO,
        HELLO,
        ("mcp1.9",),
        ("http",),
        before=PROVIDER,
        options='auth_server_provider=Provider(), auth=AuthSettings(issuer_url="https://login.example.invalid")',
    ),
    Feature(
        "printed-notification",
        """
        import json

        @mcp.tool()
        async def announce():
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/shop/open"}), flush=True)
        """,
        [call("announce").but(hears=1)],
        ("mcp1",),
        ("stdio",),
        flagged="MCP620",
    ),
    Feature(
        "watchdog",
        """
        import select
        import sys

        @mcp.tool()
        async def watch_the_client():
            return bool(select.select([sys.stdin], [], [], 0)[0])
        """,
        [call("watch_the_client")],
        ("mcp1",),
        ("stdio",),
        flagged="MCP620",
    ),
]

BEFORE_1_12 = FLAVOUR.lines[:2]
PORT = 'os.environ["FASTMCP_PORT"] = os.environ["PORT"]'
SETTINGS = [
    Feature("settings-code", ECHO, HELLO, BEFORE_1_12, ("sse",), before=PORT, serve='mcp.run("sse")'),
    Feature("settings-file", ECHO, HELLO, BEFORE_1_12, ("sse",), files={".env": "FASTMCP_SSE_PATH=/a\n"}, path="/a"),
    Feature("settings-unseen", ECHO, HELLO, BEFORE_1_12, ("sse",), env={"FASTMCP_SSE_PATH": "/a"}, path="/a"),
    Feature("settings-never-read", ECHO, HELLO, SINCE_1_20, ("sse",), files={".env": "FASTMCP_SSE_PATH=/a\n"}),
]

FEATURES = [*MAKING, *SERVING, *SETTINGS]
