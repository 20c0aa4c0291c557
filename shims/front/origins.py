"""ASGI middleware for what browsers make possible: DNS rebinding, and calls from other sites' pages."""

import re
from collections.abc import Awaitable
from functools import lru_cache, partial

from shims.asgi import App, Event, Receive, Scope, Send, headers_of, respond, route_path
from shims.front.monitoring import PROBES
from shims.front.reply import respond_error
from shims.protocol.errors import INVALID_REQUEST, ProtocolError
from shims.settings import Settings

_PORT = re.compile(rb":\d*$")
_ADDRESS = re.compile(rb"\d+\.\d+\.\d+\.\d+|\[[0-9a-f:.]+\]")
_LOOPBACK_ORIGIN = re.compile(rb"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_EXPOSED = (b"access-control-expose-headers", b"mcp-session-id, mcp-protocol-version, www-authenticate, retry-after")


class OriginGuard:
    """It stands outside identity: a preflight carries no credentials, and a page must be able to read a 401."""

    def __init__(self, app: App, settings: Settings) -> None:
        self._app = app
        self._hosts = {_without_port(host.encode()) for host in settings.allow_hosts}
        self._origins = {origin.lower().rstrip("/").encode() for origin in settings.allow_origins}

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        headers = headers_of(scope)
        host, origin = _without_port(headers.get(b"host", b"")), headers.get(b"origin")
        if host not in self._hosts and b"*" not in self._hosts and not _is_monitoring(route_path(scope), host):
            return _forbid(send, "Host", "--allow-host")
        if origin is None:
            return self._app(scope, receive, send)
        if origin.lower() not in self._origins and b"*" not in self._origins:
            if _LOOPBACK_ORIGIN.fullmatch(origin.lower()):
                return self._app(scope, receive, send)
            return _forbid(send, "Origin", "--allow-origin")
        send = partial(_send_to_page, send, origin)
        if scope["method"] != "OPTIONS":
            return self._app(scope, receive, send)
        # The names of `Mcp-Param-*` headers come from tools, so no fixed list could hold them.
        allowed = [
            (b"access-control-allow-methods", b"GET, POST, DELETE"),
            (b"access-control-allow-headers", headers.get(b"access-control-request-headers", b"")),
            (b"access-control-max-age", b"600"),
        ]
        return respond(send, 200, b"", allowed)


@lru_cache(maxsize=16)
def _without_port(host: bytes) -> bytes:
    return _PORT.sub(b"", host.lower())


def _is_monitoring(path: str, host: bytes) -> bool:
    """Scrapers come by address, whatever name clients use. Rebinding takes a name."""
    return path in PROBES or (path == "/metrics" and bool(_ADDRESS.fullmatch(host)))


async def _send_to_page(send: Send, origin: bytes, event: Event) -> None:
    if event["type"] == "http.response.start":
        added = [(b"access-control-allow-origin", origin), (b"vary", b"origin"), _EXPOSED]
        event = {**event, "headers": [*event.get("headers", ()), *added]}
    await send(event)


async def _forbid(send: Send, header: str, flag: str) -> None:
    await respond_error(send, ProtocolError(INVALID_REQUEST, f"This {header} is not allowed (see {flag})", status=403))
