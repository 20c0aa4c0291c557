"""What every transport offers, and what it expects of its user."""

from collections.abc import Mapping
from typing import Any, Protocol

import msgspec

Message = dict[str, Any]
RequestId = int | str

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
GRACE_SECONDS = 1

encode = msgspec.json.Encoder().encode


class TransportError(Exception):
    """A message could not be exchanged. Clients read the text: one line, with no credential and no URL."""


class ModernOnly(TransportError):
    """The server has no Legacy handshake, so there is nothing to translate."""


class Refused(TransportError):
    """An HTTP server answered with an error status."""

    def __init__(
        self,
        cause: str,
        status: int,
        challenge: str | None = None,
        body: Message | None = None,
        retry_after: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.status = status
        self.challenge = challenge
        """The `WWW-Authenticate` header."""
        self.body = body
        """The JSON-RPC error response in the reply, if it held one."""
        self.retry_after = retry_after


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

    @property
    def holds_state(self) -> bool:
        """Whether the server can tell this connection from the next, and so remember anything for it alone."""

    def send(self, message: Message, headers: Mapping[str, str] | None = None) -> None:
        """Queue a message, with extra headers if it goes over HTTP.

        A notification or response reaches the server before anything sent after it. Raises `TransportError`, having
        sent nothing, if the connection is closed or too much is already waiting.
        """

    def abandon(self, request_id: RequestId) -> None:
        """Stop waiting for a response, and close the request's stream if it has one."""

    async def close(self, grace: float | None = None) -> None:
        """Deliver what is queued, briefly, then end the session or the process tree.

        A process has `grace` seconds to exit by itself, and its kill is logged. Another call may shorten that. With no
        `grace` it has a moment, and nobody cares how it ends.
        """


class Endpoint(Protocol):
    """Where a server is. `str()` names it in words that a client may read."""

    async def connect(self, receiver: Receiver) -> Transport:
        """Open a connection, sending no message. Raises `TransportError`."""
