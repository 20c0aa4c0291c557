"""A plain relay between the stdio front's client and a Modern-only server, which needs no translation."""

import asyncio
from collections.abc import Callable

from shims.protocol.errors import INTERNAL_ERROR, ProtocolError
from shims.protocol.jsonrpc import id_of, is_request
from shims.upstream import Endpoint, Message, RequestId, Transport, TransportError


class Direct:
    def __init__(self, endpoint: Endpoint, deliver: Callable[[Message], None]) -> None:
        self._endpoint = endpoint
        self._deliver = deliver
        self._transport: Transport | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._backlog: list[Message] = []
        self._waiting: set[RequestId | None] = set()

    def send(self, message: Message) -> None:
        if is_request(message):
            self._waiting.add(message["id"])
        else:
            self._waiting.discard(id_of(message.get("params"), "requestId"))
        if self._transport:
            self._transmit(self._transport, message)
        else:
            self._backlog.append(message)
            self._connecting = self._connecting or asyncio.create_task(self._connect())

    async def close(self) -> None:
        if self._connecting:
            await self._connecting
        if self._transport:
            await self._transport.close()

    def received(self, message: Message, origin: RequestId | None) -> None:
        if "method" not in message:
            self._waiting.discard(id_of(message))
        self._deliver(message)

    def failed(self, request_id: RequestId | None, error: TransportError) -> None:
        self.received(ProtocolError(INTERNAL_ERROR, f"The server failed: {error}").response(request_id), None)

    def closed(self, error: TransportError) -> None:
        """The next request starts a new process."""
        self._transport = None
        self._backlog.clear()
        for request_id in list(self._waiting):
            self.failed(request_id, error)

    async def _connect(self) -> None:
        try:
            self._transport = transport = await self._endpoint.connect(self)
        except TransportError as error:
            self.closed(error)
        else:
            while self._backlog:
                self._transmit(transport, self._backlog.pop(0))
        finally:
            self._connecting = None

    def _transmit(self, transport: Transport, message: Message) -> None:
        try:
            transport.send(message)
        except TransportError as error:
            if is_request(message):
                self.failed(message["id"], error)
