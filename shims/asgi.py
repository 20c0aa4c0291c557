"""The little of ASGI that the HTTP side needs."""

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

import msgspec

ENDPOINT = "/mcp"
JSON_TYPE = (b"content-type", b"application/json")

_HEADERS_KEY = "mcp.headers"

Scope = MutableMapping[str, Any]
Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = Iterable[tuple[bytes, bytes]]


def route_path(scope: Scope) -> str:
    """The path below the point where the app is mounted."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def headers_of(scope: Scope) -> dict[bytes, bytes]:
    """A repeated header is joined, so that it cannot match the body in one copy and steer a proxy in another."""
    headers: dict[bytes, bytes] | None = scope.get(_HEADERS_KEY)
    if headers is None:
        headers = scope[_HEADERS_KEY] = dict(scope["headers"])
        if len(headers) < len(scope["headers"]):
            headers.clear()
            for name, value in scope["headers"]:
                headers[name] = b"%s, %s" % (headers[name], value) if name in headers else value
    return headers


async def respond(send: Send, status: int, body: bytes, headers: Headers = ()) -> None:
    sized = [*headers, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": sized})
    await send({"type": "http.response.body", "body": body})


def respond_json(send: Send, status: int, value: object, headers: Headers = ()) -> Awaitable[None]:
    return respond(send, status, msgspec.json.encode(value), [JSON_TYPE, *headers])
