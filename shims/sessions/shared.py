"""Sessions whose memory nobody counts on: those of a stateless server, of single calls, and of lists.

A call that could get a question or a log line leases one, and has it to itself until its final result.
"""

import time
from collections.abc import Callable

import msgspec

from shims.protocol import capabilities
from shims.protocol.request import Request
from shims.sessions.seats import Seats
from shims.sessions.session import Session
from shims.settings import Settings

_PATIENCE_SECONDS = 0.05
"""A short call ends sooner than a process starts, so a busy session is worth a moment's wait."""
_MAX_STARTING = 4

_encode = msgspec.json.Encoder(order="sorted").encode

_Key = tuple[str | None, bytes]


class SharedSessions:
    def __init__(self, start: Callable[[Request, str | None], Session], seats: Seats, settings: Settings) -> None:
        self._start = start
        self._seats = seats
        self._settings = settings
        self._isolates = settings.isolate == "call" or settings.handles
        self._groups: dict[_Key, list[Session]] = {}
        """By tenant and capabilities, the most recently freed last."""
        self._keys: dict[Session, _Key | None] = {}
        """None for the session of a single call."""

    def of(self, tenant: str | None) -> list[Session]:
        return [session for session in self._keys if session.tenant == tenant]

    def has_room_to_hold(self, session: Session) -> bool:
        """Whether a lease may go on while no request waits for it. Some sessions are kept for requests that run."""
        limit = self._settings.limits.max_sessions
        spare = max(limit // 8, 1)
        if not session.leased or len(self._seats.occupants) <= limit - spare:
            return True
        held = sum(occupant.is_held for occupant in self._seats.occupants if occupant is not session)
        return held < max(limit - spare, 1)

    def ready(self, request: Request, tenant: str | None) -> Session | None:
        if self._isolates:
            return None
        group = self._groups.get((tenant, _encode_key(request)))
        if not group or group[-1].opening:
            return None
        lease = bool(request.capabilities or request.log_level is not None) and _hears(request)
        return group[-1] if _admits(group[-1], request, lease=lease) else None

    async def choose(self, request: Request, tenant: str | None, *, passive: bool) -> Session:
        single_use = self._isolates and request.may_remember and not passive
        key = None if single_use else (tenant, _encode_key(request))
        lease = single_use or (not passive and _hears(request))
        started = time.monotonic()
        give_up = started + self._settings.limits.queue_timeout
        while True:
            group = self._groups.get(key, []) if key else []
            for session in reversed(group):
                if passive or _admits(session, request, lease=lease):
                    return session
            now = time.monotonic()
            if sum(bool(session.opening) for session in group) >= _MAX_STARTING:
                await self._seats.change(now + 1)
            elif now < started + _PATIENCE_SECONDS and any(session.users for session in group):
                await self._seats.change(started + _PATIENCE_SECONDS)
            elif not (refusal := self._seats.make_room(request.owner if tenant else None)):
                session = self._start(request, tenant)
                session.leased, session.single_use, self._keys[session] = lease, single_use, key
                if key:
                    self._groups.setdefault(key, []).append(session)
                return session
            elif now < give_up:
                await self._seats.change(give_up)
            else:
                raise refusal

    def free(self, session: Session) -> None:
        if session.single_use or session.router.is_tainted or session.roots.were_a_clients:
            session.close()
        elif (key := self._keys.get(session)) and (group := self._groups[key])[-1] is not session:
            group.remove(session)
            group.append(session)
        session.leased = False

    def remove(self, session: Session) -> None:
        if key := self._keys.pop(session, None):
            self._groups[key].remove(session)
            if not self._groups[key]:
                del self._groups[key]


def _encode_key(request: Request) -> bytes:
    return _encode(capabilities.legacy_client(request.capabilities)) if request.capabilities else b"{}"


def _hears(request: Request) -> bool:
    can_be_asked = not capabilities.QUESTION_CAPABILITIES.isdisjoint(request.capabilities)
    return (can_be_asked or request.log_level is not None) and request.may_remember


def _admits(session: Session, request: Request, *, lease: bool) -> bool:
    """Takes the lease, if one is wanted and can be had."""
    if session.leased or session.is_doomed or (lease and (session.users or session.router.is_tainted)):
        return False
    if session.may_fail_tasks and request.method == "tools/call" and request.declares_tasks:
        return False
    session.leased = lease
    return True
