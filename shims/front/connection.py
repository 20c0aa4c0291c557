"""uvicorn's HTTP connection, less two costs that weigh on a short call.

uvicorn writes a response's head and body apart, which takes a second system call and wakes the client twice. It also
makes a timer after each response. This reaches into its internals, so pyproject.toml caps its version.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from shims.countdown import Countdown


class Connection(HttpToolsProtocol):
    idle: Countdown
    """Set by a subclass for each server, whose connections share it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._joining = _JoiningTransport(transport)
        super().connection_made(cast(asyncio.Transport, self._joining))

    def connection_lost(self, exc: Exception | None) -> None:
        self.idle.stop(self.timeout_keep_alive_handler)
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        if self._joining.head:
            self._joining.flush()
        if self.pipeline or self.flow.read_paused or self.transport.is_closing():
            super().on_response_complete()
        else:
            self.idle.start(self.timeout_keep_alive_handler)

    def _unset_keepalive_if_required(self) -> None:
        self.idle.stop(self.timeout_keep_alive_handler)
        if self.timeout_keep_alive_task:
            super()._unset_keepalive_if_required()


class _JoiningTransport:
    """A head that gives a length waits for its body, which the shim sends straight after it."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.head = b""
        self.is_closing = transport.is_closing
        self._transport = transport

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self.head:
            data, self.head = self.head + data, b""
        elif data.startswith(b"HTTP/1.1 ") and b"\r\ncontent-length: " in data:
            self.head = data
            return
        self._transport.write(data)

    def flush(self) -> None:
        """For a response that turns out to have no body, as one to HEAD does."""
        if self.head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()
