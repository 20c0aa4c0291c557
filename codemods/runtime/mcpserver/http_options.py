from dataclasses import dataclass, fields
from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from mcp.server.streamable_http import EventStore
from mcp.server.streamable_http_manager import DEFAULT_MAX_SESSIONS, DEFAULT_SESSION_IDLE_TIMEOUT
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, TransportSecuritySettings
from starlette.applications import Starlette


@dataclass(kw_only=True)
class HttpOptions:
    """How a server is served over HTTP, for projects that decide this in one place and serve in another."""

    host: str = "127.0.0.1"
    port: int = 8000
    sse_path: str = "/sse"
    message_path: str = "/messages/"
    streamable_http_path: str = "/mcp"
    json_response: bool = False
    stateless_http: bool = False
    event_store: EventStore | None = None
    retry_interval: int | None = None
    max_request_body_size: int = DEFAULT_MAX_REQUEST_BODY_SIZE
    session_idle_timeout: float | None = DEFAULT_SESSION_IDLE_TIMEOUT
    max_sessions: int | None = DEFAULT_MAX_SESSIONS
    transport_security: TransportSecuritySettings | None = None

    def __post_init__(self) -> None:
        self.port = int(self.port)  # often text from the environment
        # Decided here, so that changing `host` later does not turn DNS rebinding protection off.
        if self.transport_security is None and self.host in ("127.0.0.1", "localhost", "::1"):
            hosts = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
            origins = [f"http://{host}" for host in hosts]
            self.transport_security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)

    def for_sse(self, **extra: Any) -> dict[str, Any]:
        return self._pick("sse_path", "message_path") | extra

    def for_streamable_http(self, **extra: Any) -> dict[str, Any]:
        sessions = ("stateless_http", "event_store", "retry_interval", "session_idle_timeout", "max_sessions")
        return self._pick("streamable_http_path", "json_response", *sessions) | extra

    def _pick(self, *names: str) -> dict[str, Any]:
        security = self.transport_security or TransportSecuritySettings(enable_dns_rebinding_protection=False)
        picked = {name: getattr(self, name) for name in ("host", "max_request_body_size", *names)}
        return picked | {"transport_security": security}


def group_http_options(**options: Any) -> dict[str, Any]:
    """Keywords for a server's constructor, with those about HTTP gathered under `http`."""
    http = {field.name: options.pop(field.name) for field in fields(HttpOptions) if field.name in options}
    return {"http": HttpOptions(**http), **options}


class ServesWithHttpOptions(MCPServer[LifespanResultT]):
    """Starts every way of serving over HTTP from `self.http`."""

    def __init__(
        self,
        name: str | None = None,
        instructions: str | None = None,
        *,
        http: HttpOptions | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name, instructions=instructions, **options)
        self.http = http or HttpOptions()

    def sse_app(self, **options: Any) -> Starlette:
        return super().sse_app(**self.http.for_sse() | options)

    def streamable_http_app(self, **options: Any) -> Starlette:
        return super().streamable_http_app(**self.http.for_streamable_http() | options)

    async def run_sse_async(self, **options: Any) -> None:
        await super().run_sse_async(**self.http.for_sse(port=self.http.port) | options)

    async def run_streamable_http_async(self, **options: Any) -> None:
        await super().run_streamable_http_async(**self.http.for_streamable_http(port=self.http.port) | options)
