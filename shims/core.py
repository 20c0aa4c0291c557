"""What both fronts stand on: one server, served to both eras."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial

from shims.caller import Caller
from shims.deployment import Deployment
from shims.modern import Modern, upstream_failure
from shims.protocol import errors
from shims.protocol.errors import ProtocolError
from shims.protocol.request import parse_request
from shims.sessions.launcher import Launcher
from shims.sessions.legacy import Client, LegacySession, Services
from shims.sessions.seats import Seats
from shims.settings import Settings
from shims.upstream import Endpoint, Message

logger = logging.getLogger(__name__)

ONLY_CALLER = Caller("single-client")

_DRAIN_POLL_SECONDS = 0.02


class Shim:
    """Made on the event loop that will run it."""

    def __init__(self, endpoint: Endpoint, settings: Settings, deployment: Deployment) -> None:
        self.settings = settings
        self.id_prefix = deployment.id_prefix
        self.draining = False
        self.launcher = Launcher(endpoint, keep_spare=settings.spare)
        self.seats = Seats(settings.limits, one_caller=settings.single_client)
        self._deployment = deployment
        self._observe = deployment.observe
        relay = deployment.forwards_credentials
        self._modern = Modern(self.launcher, self.seats, settings, deployment.id_prefix, relay_challenges=relay)
        failure = partial(upstream_failure, relay_challenges=relay)
        self._services = Services(self.launcher, self.seats, settings.limits, deployment.observe, failure)
        self._requests = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises `TransportError` if the server cannot be started."""
        try:
            await self.launcher.start()
            async with self._deployment.running():
                yield
        finally:
            self.close_sessions()
            await self.launcher.close()

    async def serve_modern(
        self,
        message: Message,
        caller: Caller | None,
        notify: Callable[[Message], None],
        headers: Mapping[bytes, bytes] | None = None,
    ) -> Message | ProtocolError:
        started, outcome, limit = time.monotonic(), "cancelled", self.settings.limits.max_requests
        self._requests += 1
        try:
            request = parse_request(message, caller, notify, headers)
            if self._requests > limit:
                raise errors.at_limit(f"{limit} requests", "--max-requests")
            if self.draining and "requestState" not in request.params and "taskId" not in request.params:
                raise shutting_down()
            result = await self._modern.serve(request)
            outcome = "ok" if result["resultType"] == "complete" else result["resultType"]
            return result
        except ProtocolError as error:
            outcome = "error"
            return error
        except Exception:
            outcome = "error"
            logger.exception("a request failed inside the shim")
            return ProtocolError(errors.INTERNAL_ERROR, "Internal error in the shim; see its log")
        finally:
            self._requests -= 1
            self._observe("modern", message["method"], outcome, time.monotonic() - started)

    def legacy_session(self, client: Client, caller: Caller | None) -> LegacySession:
        return LegacySession(self._services, client, caller.key if caller else None)

    async def drain(self) -> None:
        """Refuse new work, end subscriptions, and wait for running calls. Suspended calls are not waited for."""
        self.draining = True
        self._modern.subscriptions.end_all()
        self._deployment.drain()
        deadline = time.monotonic() + self.settings.limits.drain_timeout
        while time.monotonic() < deadline and (
            self._requests or self._has_legacy_work() or self._deployment.is_relaying
        ):
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    def close_sessions(self) -> None:
        self.draining = True
        for occupant in list(self.seats.occupants):
            occupant.close("the shim is shutting down")

    def gauges(self) -> dict[str, int]:
        legacy = sum(isinstance(occupant, LegacySession) for occupant in self.seats.occupants)
        return {
            "sessions": len(self.seats.occupants),
            "legacy_client_sessions": legacy,
            "suspended_calls": self._modern.rounds.suspended,
            "tasks": len(self._modern.tasks.live),
            "subscriptions": self._modern.subscriptions.count,
        }

    def _has_legacy_work(self) -> bool:
        sessions = [occupant for occupant in self.seats.occupants if isinstance(occupant, LegacySession)]
        return any(len(session.pending) > len(session.questions) for session in sessions)


def shutting_down() -> ProtocolError:
    return ProtocolError(errors.INTERNAL_ERROR, "The shim is shutting down. Nothing was run.", status=503)
