"""Whether the server can be started or reached. No request may come to find out, so a doubt is settled by trying."""

import asyncio
import logging
import time

from shims.caller import ONLY_CALLER
from shims.protocol.request import Request
from shims.sessions.launcher import Launcher
from shims.sessions.seats import Seats
from shims.sessions.session import Session, Surroundings
from shims.settings import Settings
from shims.upstream import Refused, TransportError, Url

logger = logging.getLogger(__name__)

_FRESH_SECONDS = 0.5
_PATIENCE_SECONDS = 3
_ANSWERS = (400, 401, 403, 429)
"""Refusals that a working server gives to a stranger, to a second session, or when it is busy."""


class Readiness:
    def __init__(self, launcher: Launcher, seats: Seats, settings: Settings) -> None:
        self._launcher = launcher
        self._seats = seats
        self._settings = settings
        self._is_ready = True
        self._checked = -_FRESH_SECONDS
        self._checking: asyncio.Task[None] | None = None
        # A handshake could use up the only session of a server that is there for one client.
        launcher.is_suspect = isinstance(launcher.endpoint, Url) and not settings.single_client

    async def is_ready(self) -> bool:
        """While a check takes long, the latest start speaks for the server."""
        if not self._checking and (self._is_ready or time.monotonic() - self._checked > _FRESH_SECONDS):
            self._checking = asyncio.create_task(self._check())
        if self._checking:
            await asyncio.wait([self._checking], timeout=_PATIENCE_SECONDS)
        return self._is_ready and not (self._checking and self._launcher.cannot_start)

    def close(self) -> None:
        if self._checking:
            self._checking.cancel()

    async def _check(self) -> None:
        launcher, was_ready = self._launcher, self._is_ready
        try:
            if isinstance(launcher.endpoint, Url):
                await launcher.endpoint.reach()
            elif self._settings.single_client and self._seats.occupants:
                # It may be a server that can run only once. What is running or starting speaks for it.
                self._is_ready = any(occupant.hello for occupant in self._seats.occupants) or not launcher.cannot_start
                return
            if launcher.is_suspect:
                await self._try_a_session()
            self._is_ready = True
        except TransportError as error:
            self._is_ready = False
            if was_ready:
                logger.warning("not ready: %s", error)
        finally:
            self._checking, self._checked = None, time.monotonic()
            if self._is_ready and not was_ready:
                logger.info("ready again")

    async def _try_a_session(self) -> None:
        around = Surroundings(self._launcher, self._settings, lambda *_: None, lambda *_: None)
        session = Session(around, Request.blank(), None)
        try:
            async with self._launcher.alone_in(ONLY_CALLER.key):
                try:
                    await session.open()
                finally:
                    session.lineage = ONLY_CALLER.key
                    session.close()
        except TransportError as error:
            has_started = self._launcher.needs_callers_env and session.link.transport
            if not has_started and not (isinstance(error, Refused) and error.status in _ANSWERS):
                raise
        self._launcher.is_suspect = self._launcher.cannot_start = False
