"""The bound on sessions, which Modern callers and Legacy clients share."""

import asyncio
import time
from contextlib import suppress
from typing import Protocol

from shims.protocol.errors import ProtocolError, at_limit
from shims.settings import Limits
from shims.upstream import Message

_PROBE_SECONDS = 3


class Occupant(Protocol):
    hello: Message
    """The result of `initialize`, once there is one."""

    @property
    def owner(self) -> str | None: ...

    @property
    def idle_since(self) -> float | None:
        """None while anything depends on the session: a request, a suspended call, a live task, a subscription."""

    @property
    def is_surplus(self) -> bool:
        """Nobody counts on its state, so it is the first to go."""

    @property
    def is_held(self) -> bool:
        """It waits for a client, which may take long."""

    @property
    def may_be_deserted(self) -> bool:
        """A client that is gone looks just the same."""

    def close(self, reason: str = ...) -> None:
        """Must call `Seats.leave`."""


class Seats:
    def __init__(self, limits: Limits, *, one_caller: bool) -> None:
        self.occupants: set[Occupant] = set()
        self._limits = limits
        self._one_caller = one_caller
        self._per_caller = limits.max_sessions if one_caller else limits.max_sessions_per_caller
        self._waiters: list[asyncio.Future[None]] = []

    def make_room(self, owner: str | None) -> ProtocolError | None:
        """Evict an idle session if that is what it takes. Returns the refusal if there is no room."""
        own = [occupant for occupant in self.occupants if owner and occupant.owner == owner]
        if len(own) >= self._per_caller and not self._evict(own):
            return at_limit(f"{self._per_caller} sessions for one caller", "--max-sessions-per-caller")
        if len(self.occupants) >= self._limits.max_sessions and not self._evict(list(self.occupants)):
            return at_limit(f"{self._limits.max_sessions} sessions", "--max-sessions")
        return None

    async def take(self, occupant: Occupant) -> None:
        deadline = time.monotonic() + self._limits.queue_timeout
        while refusal := self.make_room(occupant.owner):
            if time.monotonic() >= deadline:
                raise refusal
            await self.change(deadline)
        self.occupants.add(occupant)

    async def make_way(self, newcomer: Occupant, *, insist: bool) -> bool:
        """For one caller's server that may run only once, end the sessions that the caller has left behind.

        That is the session of a probe. Once a start has failed, it is also one that a Legacy client did not delete.
        """
        if not self._one_caller:
            return False
        deadline = time.monotonic() + (self._limits.start_timeout if insist else _PROBE_SECONDS)
        while time.monotonic() < deadline and any(
            other.is_surplus and not other.hello for other in self.occupants - {newcomer}
        ):
            await self.change(deadline)
        # A probe that has just been answered needs a turn of the event loop to let go.
        await asyncio.sleep(0.001)
        idle = [other for other in self.occupants - {newcomer} if other.idle_since is not None]
        gone = [other for other in idle if other.is_surplus or (insist and other.may_be_deserted)]
        for other in gone:
            other.close("the server runs only once, and a new session needed it")
        return bool(gone)

    def leave(self, occupant: Occupant) -> None:
        self.occupants.discard(occupant)
        self.announce_change()

    def announce_change(self) -> None:
        while self._waiters:
            _wake(self._waiters.pop(0))

    async def change(self, deadline: float) -> None:
        """Wait until a session is freed, ready or gone, or until the deadline."""
        loop = asyncio.get_running_loop()
        self._waiters.append(waiter := loop.create_future())
        timer = loop.call_later(max(deadline - time.monotonic(), 0.001), _wake, waiter)
        try:
            await waiter
        finally:
            timer.cancel()
            with suppress(ValueError):
                self._waiters.remove(waiter)

    async def close_idle_sessions(self) -> None:
        timeout = self._limits.idle_timeout
        while True:
            await asyncio.sleep(min(timeout / 4, 15))
            for occupant in list(self.occupants):
                if (since := occupant.idle_since) is not None and time.monotonic() - since > timeout:
                    occupant.close(f"it was unused for {timeout:g} s, see --idle-timeout")

    def _evict(self, candidates: list[Occupant]) -> bool:
        idle = [occupant for occupant in candidates if occupant.idle_since is not None]
        if idle:
            oldest = min(idle, key=lambda occupant: (not occupant.is_surplus, occupant.idle_since))
            oldest.close("its place was needed for another, see --max-sessions")
        return bool(idle)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
