"""Which session serves a Modern request.

A Legacy server keeps one memory for a session, and its questions and log lines do not say which call caused them. So
the session has to say whose they are: a caller's or a handle's (`own.py`), or for a moment one request's (`shared.py`).
"""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterable

import msgspec

from shims.caller import Caller
from shims.protocol import errors
from shims.protocol.request import Request
from shims.sessions.launcher import Launcher
from shims.sessions.losses import Losses
from shims.sessions.own import OwnSessions
from shims.sessions.seats import Seats
from shims.sessions.session import Session, Surroundings
from shims.sessions.shared import SharedSessions
from shims.settings import Settings
from shims.upstream import Message, TransportError


class Pool:
    def __init__(
        self,
        launcher: Launcher,
        seats: Seats,
        losses: Losses,
        settings: Settings,
        changed: Callable[[Session, Message], None],
        subscribed_uris: Callable[[str | None], Iterable[str]],
    ) -> None:
        self.own = OwnSessions(self._start, seats, losses, settings)
        self.shared = SharedSessions(self._start, seats, settings)
        self._around = Surroundings(launcher, settings, changed, self._remove)
        self._seats = seats
        self._subscribed_uris = subscribed_uris
        self._is_by_caller = settings.is_by_caller
        self._may_share = settings.handles or (settings.stateless and not settings.single_client)

    def tenant_of(self, request: Request) -> str | None:
        """Whose sessions serve it. None stands for those that any caller may use."""
        caller = request.caller
        if request.handle:
            return f"{request.owner or ''}/{request.handle}"
        if not caller or (self._may_share and not caller.headers and not caller.env):
            return None
        return caller.key if self._is_by_caller or not caller.env else _with_env(caller)

    def sessions_of(self, tenant: str | None) -> list[Session]:
        return [session for session in (*self.own.of(tenant), *self.shared.of(tenant)) if session.hello]

    def take(self, request: Request) -> Session | None:
        """What `acquire` would give a call, if that involves no waiting and no choice."""
        if request.caller or request.handle:
            session = (self.own if self._is_own(request) else self.shared).ready(request, self.tenant_of(request))
        else:
            session = None if self._is_by_caller else self.shared.ready(request, None)
        if session:
            session.users += 1
            if session.caller:
                session.refresh_credentials(request)
        return session

    async def acquire(self, request: Request) -> Session:
        """An open session, to be given to `release`. Raises `TransportError`, or `ProtocolError` at a limit."""
        if self._is_by_caller and not request.caller and request.may_remember:
            # Only --forward-header admits such a request. The server's own challenge is the better answer.
            self.unwatch(await self.watch(request))
            raise errors.unknown_caller()
        session = await self._choose(request, passive=False)
        session.users += 1
        session.refresh_credentials(request)
        try:
            await session.wait_until_open()
        except BaseException as error:
            self.release(session)
            is_crowded = isinstance(error, TransportError) and session.is_own and not session.hello
            if is_crowded and await self._seats.make_way(session, insist=True):
                return await self.acquire(request)
            raise
        return session

    def release(self, session: Session) -> None:
        session.users -= 1
        if not session.users:
            session.last_used = time.monotonic()
            if session.leased or session.is_doomed:
                self.shared.free(session)
            self._seats.announce_change()

    async def watch(self, request: Request) -> Session:
        """A session that stays open until `unwatch`, and that others may still lease."""
        session = await self._choose(request, passive=True)
        session.watchers += 1
        try:
            await session.wait_until_open()
        except BaseException:
            self.unwatch(session)
            raise
        return session

    def unwatch(self, session: Session) -> None:
        session.watchers -= 1
        session.last_used = time.monotonic()
        self._seats.announce_change()

    def _is_own(self, request: Request) -> bool:
        return request.handle is not None or (self._is_by_caller and request.caller is not None)

    async def _choose(self, request: Request, *, passive: bool) -> Session:
        sessions = self.own if self._is_own(request) else self.shared
        return await sessions.choose(request, self.tenant_of(request), passive=passive)

    def _start(self, request: Request, tenant: str | None) -> Session:
        session = Session(self._around, request, tenant)
        self._seats.occupants.add(session)
        session.opening = asyncio.create_task(self._open(session))
        return session

    async def _open(self, session: Session) -> None:
        try:
            await session.open()
            await session.subscribe_to(self._subscribed_uris(session.tenant))
        except TransportError as error:
            session.link.error, session.opening = error, None
            session.close(str(error))
        finally:
            session.opening = None
            self._seats.announce_change()

    def _remove(self, session: Session, reason: str) -> None:
        if session.is_own:
            self.own.remove(session, reason, is_loss=not self._around.launcher.is_closing)
        else:
            self.shared.remove(session)
        self._seats.leave(session)


def _with_env(caller: Caller) -> str:
    return hashlib.sha256(msgspec.json.encode([caller.key, dict(caller.env)], order="sorted")).hexdigest()
