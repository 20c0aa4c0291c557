"""What both fronts stand on: one server, served to both eras."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial

from shims.audit import AuditLog
from shims.caller import Caller
from shims.identity import Identity
from shims.metrics import Metrics
from shims.modern import Modern, upstream_failure
from shims.protocol import errors, handles, names, results
from shims.protocol.errors import ProtocolError
from shims.protocol.request import Request, parse_request
from shims.sessions.launcher import Launcher
from shims.sessions.legacy import Client, LegacySession, Services
from shims.sessions.losses import Losses
from shims.sessions.readiness import Readiness
from shims.sessions.seats import Seats
from shims.settings import Settings
from shims.upstream import Endpoint, Message, TransportError

logger = logging.getLogger(__name__)

_DRAIN_POLL_SECONDS = 0.02


class Shim:
    """Made on the event loop that will run it. Raises `TransportError` if the audit log cannot be opened."""

    def __init__(
        self, endpoint: Endpoint, settings: Settings, identity: Identity | None = None, id_prefix: str = ""
    ) -> None:
        identity = identity or Identity()
        self.settings = settings
        self.id_prefix = id_prefix
        """What every handle, task id and session id must start with."""
        self.draining = False
        self.metrics = Metrics()
        self.launcher = launcher = Launcher(endpoint, settings, needs_callers_env=bool(identity.header_env))
        self.seats = seats = Seats(settings.limits, one_caller=settings.single_client)
        self.readiness = Readiness(launcher, seats, settings)
        self._losses = losses = Losses()
        self._audit = _open_audit_log(settings)
        failure = partial(upstream_failure, relay_challenges=bool(identity.forward_headers))
        self._modern = Modern(launcher, seats, losses, settings, id_prefix, failure)
        self._services = Services(launcher, seats, losses, settings, self.metrics.observe, self._audit, failure)
        self._requests = 0

    @asynccontextmanager
    async def running(self, *, closes_idle_sessions: bool) -> AsyncIterator[None]:
        """Raises `TransportError` if the server cannot be started."""
        sweeper = asyncio.create_task(self.seats.close_idle_sessions()) if closes_idle_sessions else None
        try:
            await self.launcher.start(is_replica=bool(self.id_prefix))
            yield
        finally:
            if sweeper:
                sweeper.cancel()
            self.close_sessions()
            await self.launcher.close()
            if self._audit:
                with suppress(OSError):
                    self._audit.close()

    async def serve_modern(
        self,
        message: Message,
        caller: Caller | None,
        notify: Callable[[Message], None],
        headers: Mapping[bytes, bytes] | None = None,
    ) -> Message | ProtocolError:
        started, outcome, limit = time.monotonic(), "cancelled", self.settings.limits.max_requests
        request = result = None
        self._requests += 1
        try:
            request = parse_request(message, caller, notify, headers)
            if self._audit and request.method in names.CALLS and request.params.get("requestState") is None:
                self._begin_entry(self._audit, request)
            if self._requests > limit:
                raise errors.at_limit(f"{limit} requests", "--max-requests")
            if self.draining and "requestState" not in request.params and "taskId" not in request.params:
                raise errors.shutting_down()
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
            self.metrics.observe("modern", message["method"], outcome, time.monotonic() - started)
            if request and request.entry and outcome not in ("input_required", "task"):
                request.entry.end(results.outcome({"result": result}) if result else outcome)

    def legacy_session(self, client: Client, caller: Caller | None) -> LegacySession:
        return LegacySession(self._services, client, caller)

    def lose_memory(self, caller: Caller, reason: str) -> None:
        self._modern.pool.own.lose(caller, reason)

    async def drain(self, has_other_work: Callable[[], bool] = bool) -> None:
        """Refuse new work, end subscriptions, and wait for running calls. Suspended calls are not waited for."""
        self.draining = True
        self._modern.subscriptions.end_all()
        deadline = time.monotonic() + self.settings.limits.drain_timeout
        while time.monotonic() < deadline and (self._requests or self._has_legacy_work() or has_other_work()):
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    def close_sessions(self) -> None:
        self.draining = self.launcher.is_closing = True
        self.readiness.close()
        for occupant in list(self.seats.occupants):
            occupant.close("the shim is shutting down")
        self._modern.rounds.abandon_all("the shim is shutting down")

    def gauges(self) -> dict[str, int]:
        legacy = sum(isinstance(occupant, LegacySession) for occupant in self.seats.occupants)
        return {
            "sessions": len(self.seats.occupants),
            "legacy_client_sessions": legacy,
            "suspended_calls": self._modern.rounds.suspended,
            "tasks": len(self._modern.tasks.live),
            "subscriptions": self._modern.subscriptions.count,
            "lost_sessions_total": self._losses.count,
        }

    def _begin_entry(self, audit: AuditLog, request: Request) -> None:
        # A handle is a credential.
        params = handles.take_apart(request.method, request.params)[1] if self.settings.handles else request.params
        request.entry = audit.begin("modern", request.method, params, request.caller, request.headers)

    def _has_legacy_work(self) -> bool:
        sessions = [occupant for occupant in self.seats.occupants if isinstance(occupant, LegacySession)]
        return any(len(session.pending) > len(session.questions) for session in sessions)


def _open_audit_log(settings: Settings) -> AuditLog | None:
    try:
        return AuditLog(settings.audit_log, with_arguments=settings.audit_arguments) if settings.audit_log else None
    except OSError as error:
        raise TransportError(f"cannot open the audit log {settings.audit_log}: {error.strerror}") from None
