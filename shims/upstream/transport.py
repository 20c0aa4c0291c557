"""What every transport offers, and what it expects of its user."""

import json
import re
from collections.abc import Mapping
from typing import Any, Protocol

import msgspec

Message = dict[str, Any]
RequestId = int | str

MAX_MESSAGE_BYTES = 64 * 1024 * 1024

encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_SURROGATE = re.compile("[\ud800-\udfff]")


class TransportError(Exception):
    """A message could not be exchanged. The text is a one-line cause that holds no credential."""


class Refused(TransportError):
    """An HTTP server answered with an error status."""

    def __init__(self, cause: str, status: int, challenge: str | None = None, body: Message | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.challenge = challenge
        """The `WWW-Authenticate` header."""
        self.body = body
        """The JSON-RPC message in the reply, if it held one."""


class SessionLost(Refused):
    """The server no longer knows the session. The request did not run, so it is safe to send on a new one."""


class Receiver(Protocol):
    """Callbacks from a transport. They run on the event loop, never from inside `send`, and must not block."""

    def received(self, message: Message, origin: RequestId | None) -> None:
        """A message arrived. `origin` is the request whose response stream carried it, where the transport knows."""

    def failed(self, request_id: RequestId, error: TransportError) -> None:
        """This request will get no response. It may have run, unless the error is `SessionLost`."""

    def closed(self, error: TransportError) -> None:
        """The server has gone, and no callback follows. Not called once `close` has been."""


class Transport(Protocol):
    """One connection: a process on stdio, a session over HTTP."""

    def send(self, message: Message, headers: Mapping[str, str] | None = None) -> None:
        """Queue a message, with extra headers if it goes over HTTP.

        A notification or response reaches the server before anything sent after it. Raises `TransportError`, having
        sent nothing, if the connection is closed or too much is already waiting.
        """

    def abandon(self, request_id: RequestId) -> None:
        """Stop waiting for a response, and close the request's stream if it has one."""

    async def close(self) -> None:
        """Deliver what is queued, briefly, then end the session or the process tree. Safe to call again."""


class Endpoint(Protocol):
    """Where a server is. `str()` names it without credentials."""

    async def connect(self, receiver: Receiver) -> Transport:
        """Open a connection, sending no message. Raises `TransportError`."""


def parse(data: bytes | bytearray) -> list[Message]:
    """The JSON-RPC messages in a line, event or body: several for a 2025-03-26 batch, none if it is anything else."""
    try:
        value = _decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        value = _decode_leniently(data)
    if _is_message(value):
        return [value]
    return value if type(value) is list and all(map(_is_message, value)) else []


def _decode_leniently(data: bytes | bytearray) -> Any:
    """JavaScript cuts emoji in half and Python writes NaN. Dropping such a reply would leave its call waiting."""
    try:
        value = json.loads(data.decode(errors="replace"), parse_constant=lambda _: None)
        return _decode(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def _is_message(value: object) -> bool:
    return (
        type(value) is dict
        and value.get("jsonrpc") == "2.0"
        and ("result" in value or "method" in value or "error" in value)
    )
