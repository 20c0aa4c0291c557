"""MRTR: the `requestState` handles of suspended calls, and the retries that present them."""

import asyncio
import hmac
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from shims.calls.call import Call
from shims.calls.shelf import Shelf
from shims.protocol.errors import INVALID_PARAMS, ProtocolError
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request
from shims.settings import Limits
from shims.upstream import Message
from shims.upstream.transport import encode

Turn = Callable[[Call, Request], Awaitable[Message]]
Outcome = Message | ProtocolError


@dataclass(slots=True)
class _Round:
    call: Call
    digest: bytes
    expiry: asyncio.TimerHandle
    retry: asyncio.Task[Outcome] | None = None
    waiters: int = 0


class Rounds:
    def __init__(self, limits: Limits, id_prefix: str, turn: Turn) -> None:
        self.suspended = 0
        self._limits = limits
        self._id_prefix = id_prefix
        self._turn = turn
        self._open: dict[str, _Round] = {}
        self._spent: Shelf[tuple[bytes, Outcome]] = Shelf(limits.max_retained_bytes // 2)

    def suspend(self, call: Call, request: Request) -> str:
        """A new handle. It is random and all that it stands for is kept here, so there is nothing in it to forge."""
        handle = self._id_prefix + secrets.token_urlsafe(32)
        expiry = asyncio.get_running_loop().call_later(self._limits.question_timeout, self._expire, handle)
        self._open[handle] = _Round(call, request.digest(), expiry)
        self.suspended += 1
        return handle

    async def resume(self, request: Request) -> Message:
        """A retry that is repeated, at the same time or later, gets the outcome of the first."""
        handle, digest = str(request.params["requestState"]), request.digest()
        if (round_ := self._open.get(handle)) and hmac.compare_digest(round_.digest, digest):
            outcome = await self._join(handle, round_, request)
        elif (spent := self._spent.get(handle)) and hmac.compare_digest(spent[0], digest):
            outcome = spent[1]
        else:
            raise ProtocolError(INVALID_PARAMS, "Invalid or expired requestState. Nothing was run again.")
        if isinstance(outcome, ProtocolError):
            raise outcome.with_traceback(None)
        return outcome

    def abandon_all(self, reason: str) -> None:
        for round_ in list(self._open.values()):
            round_.call.abandon(reason)

    async def _join(self, handle: str, round_: _Round, request: Request) -> Outcome:
        call = round_.call
        call.is_deserted = False
        if not round_.retry:
            call.check(member(request.params, "inputResponses"))
            call.session.refresh_credentials(request)
            round_.expiry.cancel()
            self.suspended -= 1
            round_.retry = asyncio.create_task(self._retry(handle, round_, request, self._limits.question_timeout))
        round_.waiters += 1
        try:
            return await asyncio.shield(round_.retry)
        finally:
            round_.waiters -= 1
            if not round_.waiters and not round_.retry.done():
                call.abandon("the client cancelled it")

    async def _retry(self, handle: str, round_: _Round, request: Request, keep_seconds: float) -> Outcome:
        outcome: Outcome
        try:
            outcome = await self._turn(round_.call, request)
        except ProtocolError as error:
            outcome = error.with_traceback(None)
        del self._open[handle]
        size = len(encode(outcome.body() if isinstance(outcome, ProtocolError) else outcome))
        self._spent.put(handle, (round_.digest, outcome), size, time.monotonic() + keep_seconds)
        return outcome

    def _expire(self, handle: str) -> None:
        round_ = self._open[handle]
        if request := round_.call.outlive_questions():
            round_.call.is_deserted = True
            keep_seconds = max(self._limits.question_timeout, self._limits.call_timeout)
            round_.retry = asyncio.create_task(self._retry(handle, round_, request, keep_seconds))
            round_.retry.add_done_callback(self._count_out)
        else:
            self._count_out()
            del self._open[handle]
            round_.call.abandon("its question was not answered in time (--question-timeout)")

    def _count_out(self, _: object = None) -> None:
        self.suspended -= 1
