import inspect
from collections.abc import Callable
from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import BaseModel
from pydantic_settings import BaseSettings, SettingsConfigDict


class HttpOptions(BaseModel):
    host: str = "127.0.0.1"
    port: int = 8000
    sse_path: str = "/sse"
    message_path: str = "/messages/"
    streamable_http_path: str = "/mcp"
    json_response: bool = False
    stateless_http: bool = False
    event_store: Any = None
    retry_interval: int | None = None
    max_request_body_size: int = 4 * 1024 * 1024
    session_idle_timeout: float | None = 30 * 60
    max_sessions: int | None = 10_000
    transport_security: TransportSecuritySettings | None = None


class HttpSettings(BaseSettings, HttpOptions):  # pyright: ignore[reportIncompatibleVariableOverride]
    """An option that is not given comes from the environment or `.env`, as `FASTMCP_PORT` and so on."""

    model_config = SettingsConfigDict(env_prefix="FASTMCP_", env_file=".env", env_nested_delimiter="__", extra="ignore")


class PublicHttpSettings(HttpSettings):
    host: str = "0.0.0.0"


class ServesWithHttpOptions(MCPServer[LifespanResultT]):
    """Serves over HTTP as `self.http` says. The SDK takes these options only where a server is run."""

    def __init__(self, *args: Any, http: HttpOptions | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.http = http or HttpOptions()
        # Decided here, so that changing `host` later does not turn DNS rebinding protection off.
        if self.http.transport_security is None and self.http.host in ("127.0.0.1", "localhost", "::1"):
            hosts = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
            origins = [f"http://{host}" for host in hosts]
            self.http.transport_security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)

    def _with_http(self, method: Callable[..., Any], given: dict[str, Any]) -> Any:
        security = self.http.transport_security or TransportSecuritySettings(enable_dns_rebinding_protection=False)
        options = vars(self.http) | {"transport_security": security}
        taken = inspect.signature(getattr(MCPServer, method.__name__)).parameters
        return method(**{name: value for name, value in options.items() if name in taken} | given)

    def sse_app(self, **options: Any) -> Any:
        return self._with_http(super().sse_app, options)

    def streamable_http_app(self, **options: Any) -> Any:
        return self._with_http(super().streamable_http_app, options)

    async def run_sse_async(self, **options: Any) -> None:
        await self._with_http(super().run_sse_async, options)

    async def run_streamable_http_async(self, **options: Any) -> None:
        await self._with_http(super().run_streamable_http_async, options)


def gather_http_options(kind: type[HttpOptions], given: dict[str, Any], **http: Any) -> dict[str, Any]:
    """The keywords for a server's constructor, with those about HTTP gathered under `http`."""
    known = inspect.signature(MCPServer).parameters
    http |= {name: value for name, value in given.items() if name not in known}
    return {name: value for name, value in given.items() if name in known} | {"http": kind(**http)}
