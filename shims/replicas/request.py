"""A client's HTTP request, read only as far as decides where it goes."""

import codecs
from dataclasses import dataclass
from typing import Any

import msgspec

from shims.asgi import Event, Receive, Scope
from shims.protocol import handles
from shims.upstream import Message


class Params(msgspec.Struct, rename="camel"):
    request_state: Any = None
    task_id: Any = None


class Envelope(msgspec.Struct):
    id: int | str | None = None
    method: str = ""
    params: Params | None = None


class _Arguments(msgspec.Struct):
    session: Any = None


class _Naming(msgspec.Struct):
    """The places where a handle can stand. The other arguments, which may be large, are skipped."""

    arguments: _Arguments | None = None
    uri: Any = None
    ref: Any = None
    context: Any = None
    meta: Any = msgspec.field(default=None, name="_meta")


class _Named(msgspec.Struct):
    params: _Naming


_decode = msgspec.json.Decoder(Envelope).decode
_decode_named = msgspec.json.Decoder(_Named).decode


@dataclass(frozen=True, slots=True)
class Request:
    scope: Scope
    body: bytes
    message: Envelope

    @property
    def expects_response(self) -> bool:
        return bool(self.message.method) and self.message.id is not None

    @property
    def is_endless(self) -> bool:
        return self.message.method == "subscriptions/listen" or self.scope["method"] == "GET"

    def error(self, code: int, cause: str) -> Message:
        request_id = self.message.id if self.expects_response else None
        return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": cause}}


async def peek(scope: Scope, receive: Receive, limit: int) -> tuple[Request | None, Receive]:
    """The request, or None if it is too long or was cut off, and a `receive` that starts again from the beginning."""
    events: list[Event] = []
    size = 0

    async def replay() -> Event:
        return events.pop(0) if events else await receive()

    while size <= limit:
        events.append(event := await receive())
        size += len(event.get("body", b""))
        if event["type"] != "http.request":
            break
        if not event.get("more_body") and size <= limit:
            body = b"".join(event.get("body", b"") for event in events).removeprefix(codecs.BOM_UTF8)
            events[:] = [{"type": "http.request", "body": body}]
            return Request(scope, body, _envelope(body)), replay
    return None, replay


def handle_in(request: Request) -> str | None:
    try:
        params = msgspec.to_builtins(_decode_named(request.body).params)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return handles.take_apart(request.message.method, params)[0]


def _envelope(body: bytes) -> Envelope:
    """What is wrong with a malformed message is for the endpoint to say."""
    try:
        return _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Envelope()
