"""Which session serves a Modern request.

A Legacy question or log line does not say which call caused it, so the session has to say whose it is. A known caller
has a session of its own. An anonymous request that could get a question or a log line leases one.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from shims.protocol import capabilities, names
from shims.protocol.request import Request
from shims.sessions.launcher import Launcher
from shims.sessions.seats import Seats
from shims.sessions.session import Session, Surroundings
from shims.settings import Settings
from shims.upstream import Message, TransportError

_PATIENCE_SECONDS = 0.05
"""A short call ends sooner than a process starts, so a busy session is worth a moment's wait."""
_MAX_STARTING = 4

_encode_key = msgspec.json.Encoder(order="sorted").encode


class Pool:
    def __init__(
        self,
        launcher: Launcher,
        seats: Seats,
        settings: Settings,
        changed: Callable[[Session, Message], None],
        subscribed_uris: Callable[[str | None], Iterable[str]],
    ) -> None:
        self._around = Surroundings(launcher, settings, changed, self._remove)
        self._seats = seats
        self._settings = settings
        self._subscribed_uris = subscribed_uris
        self._groups: dict[tuple[str | None, bytes], list[Session]] = {}
        """By caller and capabilities, the most recently freed last."""
        self._opening: dict[Session, asyncio.Task[None]] = {}

    def sessions_of(self, owner: str | None) -> Iterator[Session]:
        for (whose, _), group in list(self._groups.items()):
            yield from (session for session in list(group) if whose == owner and session.hello)

    async def acquire(self, request: Request) -> Session:
        """An open session, to be given to `release`. Raises `TransportError`, or `ProtocolError` at a limit."""
        session = await self._choose(request, passive=False)
        session.users += 1
        if request.caller:
            session.link.credentials = request.caller.headers
        try:
            if session in self._opening:
                await self._wait_until_open(session)
        except BaseException:
            self.release(session)
            raise
        return session

    def release(self, session: Session) -> None:
        session.users -= 1
        session.last_used = time.monotonic()
        if session.users:
            return
        if session.single_use or (session.leased and (session.tainted or session.router.gave_roots)):
            session.close()
        elif len(group := self._groups.get((session.owner, session.key), [])) > 1 and session in group:
            group[-1].is_surplus, session.is_surplus = True, False
            group.remove(session)
            group.append(session)
        session.leased = False
        self._seats.announce_change()

    async def watch(self, request: Request) -> Session:
        """A session that stays open until `unwatch`, and that others may still lease."""
        session = await self._choose(request, passive=True)
        session.watchers += 1
        try:
            if session in self._opening:
                await self._wait_until_open(session)
        except BaseException:
            self.unwatch(session)
            raise
        return session

    def unwatch(self, session: Session) -> None:
        session.watchers -= 1
        session.last_used = time.monotonic()
        self._seats.announce_change()

    async def _choose(self, request: Request, *, passive: bool) -> Session:
        declared = capabilities.legacy_client(request.capabilities) if request.capabilities else {}
        key = request.owner, _encode_key(declared)
        single_use = self._settings.isolate == "call" and request.method in names.CALLS
        hears = request.log_level is not None or not capabilities.QUESTION_CAPABILITIES.isdisjoint(declared)
        lease = single_use or (hears and not passive and request.caller is None)
        started = time.monotonic()
        give_up = started + self._settings.limits.queue_timeout
        while True:
            group = [] if single_use else self._groups.get(key, [])
            for session in reversed(group):
                if session.single_use or (not passive and session.leased):
                    continue
                if not lease or not (session.users or session.tainted):
                    session.leased |= lease
                    return session
            now = time.monotonic()
            if sum(session in self._opening for session in group) >= _MAX_STARTING:
                await self._seats.change(now + 1)
            elif now < started + _PATIENCE_SECONDS and any(session.users for session in group):
                await self._seats.change(started + _PATIENCE_SECONDS)
            elif not (refusal := self._seats.make_room(request.owner)):
                session = self._add(request, declared, key[1])
                session.leased, session.single_use = lease, single_use
                return session
            elif now < give_up:
                await self._seats.change(give_up)
            else:
                raise refusal

    def _add(self, request: Request, declared: Message, key: bytes) -> Session:
        session = Session(self._around, request, declared, key)
        self._groups.setdefault((request.owner, key), []).append(session)
        self._seats.occupants.add(session)
        self._opening[session] = asyncio.create_task(self._open(session))
        return session

    async def _open(self, session: Session) -> None:
        try:
            await session.open()
            await session.subscribe_to(self._subscribed_uris(session.owner))
        except TransportError as error:
            session.link.error = error
            del self._opening[session]
            session.close()
        finally:
            self._opening.pop(session, None)
            self._seats.announce_change()

    async def _wait_until_open(self, session: Session) -> None:
        await asyncio.wait([self._opening[session]])
        if session.link.error:
            raise session.link.error

    def _remove(self, session: Session) -> None:
        if session.ended.is_set() and not session.link.transport and (opening := self._opening.pop(session, None)):
            opening.cancel()
        key = session.owner, session.key
        if session in (group := self._groups.get(key, [])):
            group.remove(session)
            if not group:
                del self._groups[key]
        self._seats.leave(session)
