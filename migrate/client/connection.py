"""Requests and their replies, over any transport."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from migrate.client.json_values import MAX_DEPTH, Json, too_deep
from shims.upstream import Endpoint, Message, Refused, RequestId, Transport, TransportError
from shims.upstream.messages import expanded


class NoReply(Exception):
    """The server hung, went away, or gave nothing that a client could use. The text is a one-line cause."""


class Unavailable(Exception):
    """The server could not be started or reached, or did not let us in, so nothing is known about it."""


class Denied(Unavailable):
    """The server wants credentials."""


class Connection:
    transport: Transport

    def __init__(self, timeout: float, first_reply: float = 0) -> None:
        self.timeout = timeout
        self.address = ""
        """Where the server listens, if we started it and it speaks HTTP."""
        self.admits_strangers: bool | None = None
        """Whether such a server lets a client in without the headers that we were given, if we were."""
        self.ending = ""
        """Why the server has gone, once it has."""
        self._first_reply = first_reply
        self.on_request: Callable[[Message], None] = lambda message: None
        self.notifications: list[Message] = []
        self._arrival = asyncio.Event()
        self._ids = itertools.count(1)
        self._pending: dict[RequestId, asyncio.Future[Message | Exception]] = {}
        self._heard = False
        self._streams: list[asyncio.Task[None]] = []

    async def request(self, method: str, params: Json, headers: Mapping[str, str] | None = None) -> Message:
        """The reply, with either a result or an error."""
        patience = self.timeout if self._heard else max(self.timeout, self._first_reply)
        try:
            async with asyncio.timeout(patience):
                return await self._exchange(method, params, headers)
        except TimeoutError:
            raise NoReply(f"no reply to {method} within {patience:g} s") from None

    def open_stream(self, method: str, params: Json, headers: Mapping[str, str]) -> asyncio.Task[None]:
        """A request that stays open until the connection closes. The task ends early if the server ends it."""

        async def hold() -> None:
            with suppress(NoReply, Unavailable):
                await self._exchange(method, params, headers)

        self._streams.append(asyncio.create_task(hold()))
        return self._streams[-1]

    async def close(self) -> None:
        for stream in self._streams:
            stream.cancel()
        await asyncio.gather(*self._streams, return_exceptions=True)
        await self.transport.close()

    async def _exchange(self, method: str, params: Json, headers: Mapping[str, str] | None) -> Message:
        request_id = next(self._ids)
        self._pending[request_id] = asyncio.get_running_loop().create_future()
        try:
            self.send({"id": request_id, "method": method, "params": params}, headers)
            reply = await self._pending[request_id]
        except asyncio.CancelledError:
            self.transport.abandon(request_id)
            raise
        finally:
            del self._pending[request_id]
        if isinstance(reply, Exception):
            raise reply
        return reply

    def send(self, message: Message, headers: Mapping[str, str] | None = None) -> None:
        try:
            self.transport.send({"jsonrpc": "2.0", **message}, headers)
        except TransportError as error:
            raise NoReply(str(error)) from None

    async def wait_until(self, condition: Callable[[], bool], seconds: float) -> None:
        """Returns once a notification has made the condition true, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._arrival.clear()
                    await self._arrival.wait()

    def received(self, message: Message, origin: RequestId | None) -> None:
        self._heard, message = True, expanded(message)
        if too_deep(message):
            self._fail_all(NoReply(f"a message is nested more than {MAX_DEPTH} levels deep"))
        elif "method" not in message:
            self._settle(origin if message.get("id") is None else message["id"], message)
        elif "id" in message:
            with suppress(NoReply):
                self.on_request(message)
        else:
            self.notifications.append(message)
            self._arrival.set()

    def failed(self, request_id: RequestId, error: TransportError) -> None:
        if not isinstance(error, Refused):
            self._settle(request_id, NoReply(str(error)) if self._heard else Unavailable(str(error)))
        elif error.status in (401, 403):
            self._settle(request_id, Denied(f"{error}. Pass its credentials with --header."))
        else:
            self._settle(request_id, NoReply(str(error)))

    def closed(self, error: TransportError) -> None:
        self.ending = str(error)
        self._fail_all(NoReply(self.ending))

    def _fail_all(self, error: NoReply) -> None:
        for request_id in self._pending:
            self._settle(request_id, error)

    def _settle(self, request_id: object, reply: Message | Exception) -> None:
        pending = self._pending.get(request_id) if isinstance(request_id, int) else None
        if pending and not pending.done():
            pending.set_result(reply)


@asynccontextmanager
async def connected(endpoint: Endpoint, timeout: float, *, first_reply: float = 0) -> AsyncIterator[Connection]:
    """A new process, or a new session."""
    connection = Connection(timeout, first_reply)
    try:
        connection.transport = await endpoint.connect(connection)
    except TransportError as error:
        raise Unavailable(str(error)) from None
    try:
        yield connection
    finally:
        await connection.close()
