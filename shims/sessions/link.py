"""Requests over one transport, matched with their responses. Ids are the shim's own, so callers' ids cannot clash."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from shims.protocol import names
from shims.protocol.jsonrpc import notification
from shims.upstream import Message, RequestId, Transport, TransportError

Reply = Message | TransportError


class Link:
    def __init__(self, credentials: Mapping[str, str]) -> None:
        self.credentials = credentials
        """The caller's latest, for an upstream that is to get them."""
        self.transport: Transport | None = None
        self.error: TransportError | None = None
        self.next_id = count(1).__next__
        self._waiting: dict[RequestId, Callable[[Reply], None]] = {}

    def request(self, request_id: int, method: str, params: Message, on_reply: Callable[[Reply], None]) -> None:
        """Raises `TransportError`, having sent nothing."""
        if self.error or not self.transport:
            raise self.error or TransportError("the session is not open")
        self.transport.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}, self.credentials)
        self._waiting[request_id] = on_reply

    async def ask(self, method: str, params: Message, timeout: float) -> Message:
        """The response, whether a result or an error. Raises `TransportError` or `TimeoutError`."""
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        request_id = self.next_id()
        self.request(request_id, method, params, lambda got: None if reply.done() else reply.set_result(got))
        try:
            async with asyncio.timeout(timeout):
                outcome = await reply
        except asyncio.CancelledError:
            if method != "initialize":
                self.cancel(request_id, "the client is no longer waiting")
            raise
        finally:
            self.forget(request_id)
        if isinstance(outcome, TransportError):
            raise outcome
        return outcome

    def tell(self, message: Message) -> None:
        """Send a notification or a response. If the server has gone, the requests that wait on it will say so."""
        if self.transport and not self.error:
            with suppress(TransportError):
                self.transport.send(message, self.credentials)

    def cancel(self, request_id: int, reason: str) -> None:
        if request_id in self._waiting:
            self.tell(notification(names.CANCELLED, {"requestId": request_id, "reason": reason}))
            self.forget(request_id)

    def forget(self, request_id: int) -> None:
        if self._waiting.pop(request_id, None) and self.transport:
            self.transport.abandon(request_id)

    def deliver(self, response: Message) -> None:
        request_id = response.get("id")
        if type(request_id) is str and request_id.isascii() and request_id.isdigit() and len(request_id) < 20:
            request_id = int(request_id)
        if type(request_id) is int and (on_reply := self._waiting.pop(request_id, None)):
            on_reply(response)

    def resolve(self, request_id: RequestId, reply: Reply) -> None:
        if on_reply := self._waiting.pop(request_id, None):
            on_reply(reply)

    def fail(self, error: TransportError) -> None:
        self.error = self.error or error
        # Whatever was in flight may have run, so it must not be reported as an error that invites sending it again.
        for request_id in list(self._waiting):
            self.resolve(request_id, TransportError(str(error)))
