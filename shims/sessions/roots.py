"""A server's wish to know the roots when no call is running, as it has straight after the handshake."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from shims.protocol.jsonrpc import notification, response
from shims.sessions.link import Link
from shims.upstream import Message, RequestId

_EXPECT_SECONDS = 0.1
_BLOCKED_SECONDS = 0.25
_SETTLE_SECONDS = 0.1
"""No message says that a server has finished applying its roots."""
_MAX_PARKED = 16


class Roots:
    """The request is parked until a call can ask a client. Only if it holds something up is it answered without one."""

    def __init__(self, link: Link, configured: Sequence[str]) -> None:
        self.wanted = False
        """Whether the next call should ask its client before it is sent."""
        self.were_given = False
        self.stand_in: Message = {"roots": [{"uri": uri} for uri in configured]}
        self._link = link
        self._parked: list[RequestId] = []
        self._asked = asyncio.Event()
        self._supplied: Message | None = None
        self._settled = 0.0

    async def expect(self, seconds: float = _EXPECT_SECONDS) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._asked.wait(), seconds)

    def intercept(self, request_id: RequestId) -> bool:
        """Answer the request that our own `roots/list_changed` brought on."""
        if self._supplied is None:
            return False
        self.answer(request_id, self._supplied)
        self._supplied = None
        return True

    def answer(self, request_id: RequestId, roots: Message) -> None:
        self._link.tell(response(request_id, roots))
        self.were_given = True
        self._settled = asyncio.get_running_loop().time() + _SETTLE_SECONDS
        self._asked.set()

    def park(self, request_id: RequestId) -> None:
        self.wanted = True
        self._asked.set()
        self._parked.append(request_id)
        if len(self._parked) > _MAX_PARKED:
            self._answer_parked(self.stand_in)

    def withdraw(self, request_id: RequestId) -> None:
        with suppress(ValueError):
            self._parked.remove(request_id)

    @contextmanager
    def unblocking(self) -> Iterator[None]:
        """Around a request that cannot carry a question. If it is slow, the parked request may be the reason."""

        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            self._answer_parked(self.stand_in)
            timer = loop.call_later(_BLOCKED_SECONDS, check)

        loop = asyncio.get_running_loop()
        timer = loop.call_later(_BLOCKED_SECONDS, check)
        try:
            yield
        finally:
            timer.cancel()

    def supply(self, roots: Message) -> None:
        if not self.wanted:
            return
        self.wanted, self.were_given = False, True
        if self._parked:
            self._answer_parked(roots)
        else:
            self._supplied = roots
            self._asked.clear()
            self._link.tell(notification("notifications/roots/list_changed"))

    async def settle(self) -> None:
        if self._supplied is not None:
            await self.expect(_BLOCKED_SECONDS)
            self._supplied = None
        if self._settled and (seconds := self._settled - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(seconds)

    def _answer_parked(self, roots: Message) -> None:
        while self._parked:
            self.answer(self._parked.pop(), roots)
