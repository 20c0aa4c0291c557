"""One session for each caller or handle, whatever its requests declare. Only here does memory carry over."""

import logging
import time
from collections.abc import Callable

from shims.caller import Caller
from shims.protocol import capabilities, errors
from shims.protocol.handles import UnknownHandle
from shims.protocol.request import Request
from shims.sessions.losses import Losses
from shims.sessions.seats import Seats
from shims.sessions.session import Session
from shims.settings import Settings

logger = logging.getLogger(__name__)


class OwnSessions:
    def __init__(
        self, start: Callable[[Request, str | None], Session], seats: Seats, losses: Losses, settings: Settings
    ) -> None:
        self._start = start
        self._seats = seats
        self._losses = losses
        self._settings = settings
        self._sessions: dict[str | None, Session] = {}

    def of(self, tenant: str | None) -> list[Session]:
        return [self._sessions[tenant]] if tenant in self._sessions else []

    def ready(self, request: Request, tenant: str | None) -> Session | None:
        session = self._sessions.get(tenant)
        if not session or not session.is_settled or session.opening or tenant in self._losses.untold:
            return None
        return session if session.env == request.env and session.latest_capabilities == request.capabilities else None

    async def choose(self, request: Request, tenant: str | None, *, passive: bool) -> Session:
        assert tenant
        give_up = time.monotonic() + self._settings.limits.queue_timeout
        is_call = request.may_remember and not passive
        while True:
            session = self._sessions.get(tenant)
            if request.handle and not session and not request.opens_handle:
                raise UnknownHandle(str(self._losses.untold.get(tenant, "")))
            if is_call and tenant in self._losses.untold:
                raise await self._losses.news_for(tenant)
            if not session:
                if not (refusal := self._seats.make_room(request.owner)):
                    return self._settle(self._add(request, tenant), request, is_call)
            elif session.env == request.env and not _is_outgrown(session, request):
                return self._settle(session, request, is_call)
            elif not session.users and not session.joining:
                if not session.calls:
                    # Nothing is lost, and a handle stays valid.
                    self.close(tenant)
                    return self._settle(self._add(request, tenant), request, is_call)
                session.close("its caller's credential changed")
                continue
            elif session.opening:
                await self._seats.change(give_up := time.monotonic() + self._settings.limits.queue_timeout)
                continue
            elif session.env == request.env and time.monotonic() >= give_up:
                return self._settle(session, request, is_call)
            else:
                refusal = errors.at_limit("one session for a caller, whose old credential is in use", "--header-env")
            if time.monotonic() >= give_up:
                raise refusal
            await self._seats.change(give_up)

    def close(self, tenant: str | None) -> bool:
        """At its caller's wish, which is no loss."""
        if session := self._sessions.pop(tenant, None):
            session.close("its caller closed it")
        return session is not None

    def lose(self, caller: Caller, reason: str) -> None:
        """Its latest calls ran elsewhere, so whatever session it has here is out of date."""
        self.close(caller.key)
        self._losses.record(caller.key, caller, reason)

    def remove(self, session: Session, reason: str, *, is_loss: bool) -> None:
        if not session.tenant or self._sessions.get(session.tenant) is not session:
            return
        del self._sessions[session.tenant]
        if is_loss and (session.has_memory or (session.handle and session.hello)):
            session.loss = self._losses.record(session.tenant, session.caller, reason)

    def _add(self, request: Request, tenant: str) -> Session:
        session = self._sessions[tenant] = self._start(request, tenant)
        session.lineage = tenant
        return session

    def _settle(self, session: Session, request: Request, is_call: bool) -> Session:
        if is_call:
            session.is_settled, session.latest_capabilities = True, request.capabilities
            if not session.was_outgrown and (more := capabilities.beyond(request.capabilities, session.declared)):
                session.was_outgrown = True
                logger.warning("a caller now declares %s, which its server was not told at its first call", more)
        return session


def _is_outgrown(session: Session, request: Request) -> bool:
    """Servers choose their tools by the client's capabilities. A bare probe must not undo what a client declared."""
    if session.is_settled or request.method == "subscriptions/listen":
        return False
    if request.method == "server/discover":
        return bool(capabilities.beyond(request.capabilities, session.declared))
    return capabilities.legacy_client(request.capabilities) != session.declared
