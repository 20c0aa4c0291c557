from types import SimpleNamespace
from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from starlette.routing import Route


class NotesHttpAddress(MCPServer[LifespanResultT]):
    """Holds the project's own record of where it serves its apps. The SDK does not read it."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.http: Any = SimpleNamespace(host="127.0.0.1", port=8000, sse_path="/sse", streamable_http_path="/mcp")


class BuildsOneApp(MCPServer[LifespanResultT]):
    """Gives every mount the same app. The SDK would build several, and `session_manager` would run only the last."""

    _app: Any = None

    def streamable_http_app(self, **options: Any) -> Any:
        self._app = self._app or super().streamable_http_app(**options)
        return self._app


class ServesTrailingSlash(MCPServer[LifespanResultT]):
    """Answers at `/mcp/` as at `/mcp`. The SDK would redirect, which fails behind a proxy that ends TLS."""

    def streamable_http_app(self, **options: Any) -> Any:
        app, path = super().streamable_http_app(**options), options.get("streamable_http_path", "/mcp")
        endpoint = next(each.endpoint for each in app.routes if isinstance(each, Route) and each.path == path)
        app.add_route(path.rstrip("/") + "/", endpoint)
        return app
