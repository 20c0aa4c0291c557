"""Keeping a server's idea of the roots the same as its client's.

A Modern client never announces a change. So once a server has asked, each call asks the client first, and the server
is told of a difference before the call is sent.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from shims.protocol.jsonrpc import notification, response
from shims.sessions.link import Link
from shims.upstream import Message, RequestId

_BLOCKED_SECONDS = 0.25
_REREAD_SECONDS = 3
_SETTLE_SECONDS = 0.1
"""No message says that a server has finished applying its roots."""
_MAX_PARKED = 16


class Roots:
    """A request that no call can carry is parked. Only if it holds something up is it answered without a client."""

    def __init__(self, link: Link, configured: Sequence[str]) -> None:
        self.are_wanted = False
        """The server has asked, at some time."""
        self.were_a_clients = False
        self.stand_in: Message = {"roots": [{"uri": uri} for uri in configured]}
        self._link = link
        self._parked: list[RequestId] = []
        self._asked = asyncio.Event()
        self._current: Message | None = None
        """What the latest call's client has."""
        self._given: Message | None = None
        """What the server has, or has been told to fetch."""
        self._is_announced = False
        self._asks_between_calls = False
        self._settled = 0.0

    async def expect(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._asked.wait(), seconds)
        return self._asked.is_set()

    def intercept(self, request_id: RequestId) -> bool:
        """Answer with what is known already, if anything is."""
        known = self._given if self._is_announced else self._current
        if known is not None:
            self.answer(request_id, known)
        return known is not None

    def answer(self, request_id: RequestId, roots: Message) -> None:
        self._link.tell(response(request_id, roots))
        if self._is_announced or self._differ(roots):
            self._settled = asyncio.get_running_loop().time() + _SETTLE_SECONDS
        self.are_wanted, self._given, self._is_announced = True, roots, False
        self._asked.set()

    def park(self, request_id: RequestId) -> None:
        self.are_wanted = self._asks_between_calls = True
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

    def supply(self, roots: Message | None, request_id: RequestId | None = None) -> None:
        """A client's roots, or None for a client that has none. `request_id` is the server's, if it asked."""
        self._current = roots
        self.were_a_clients |= roots is not None
        roots = roots or self.stand_in
        if request_id is not None:
            self.answer(request_id, roots)
        if self._parked:
            self._answer_parked(roots)
        elif self._differ(roots):
            self._given, self._is_announced = roots, True
            self._asked.clear()
            self._link.tell(notification("notifications/roots/list_changed"))

    async def settle(self) -> None:
        """Wait until the server has fetched and applied a change. One that asks within its calls fetches nothing."""
        if self._is_announced and not await self.expect(
            _REREAD_SECONDS if self._asks_between_calls else _BLOCKED_SECONDS
        ):
            self._is_announced = self._asks_between_calls = False
        if (seconds := self._settled - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(seconds)

    def _differ(self, roots: Message) -> bool:
        return self._given is None or self._given["roots"] != roots["roots"]

    def _answer_parked(self, roots: Message) -> None:
        while self._parked:
            self.answer(self._parked.pop(), roots)
