"""One Legacy session that the shim holds on behalf of Modern requests."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from shims.protocol import capabilities, handles, names, questions, refusals, results
from shims.protocol.errors import no_such_method
from shims.protocol.jsonrpc import id_of, member, notification, response
from shims.protocol.request import Request
from shims.sessions.catalog import Catalog
from shims.sessions.launcher import Launcher
from shims.sessions.link import Link
from shims.sessions.losses import Loss
from shims.sessions.roots import Roots
from shims.sessions.routing import Question, Router
from shims.settings import Settings
from shims.upstream import Message, RequestId, SessionLost, TransportError

_OWN_NAME = {"name": "mcp-modernize", "version": "1"}
_EXPECT_ROOTS_SECONDS = 0.1
"""For the request that many servers send straight after the handshake."""
_PATIENCE_SECONDS = 2
"""For requests that a call does not depend on. A server that reads one message at a time may be busy with another."""


@dataclass(frozen=True)
class Surroundings:
    launcher: Launcher
    settings: Settings
    changed: Callable[["Session", Message], None]
    ended: Callable[["Session", str], None]


class Session:
    may_be_deserted = False

    def __init__(self, surroundings: Surroundings, request: Request, tenant: str | None) -> None:
        self.loop = asyncio.get_running_loop()
        self.tenant = tenant
        self.caller = request.caller if tenant else None
        self.owner = request.owner if tenant else None
        self.handle = request.handle
        self.env = request.env
        self.declared = capabilities.legacy_client(request.capabilities)
        self.link = Link(self.caller.headers if self.caller else {})
        self.roots = Roots(self.link, surroundings.settings.roots)
        self.router = Router(self.link, self.roots, self.declared)
        self.catalog = Catalog(self.link, self.roots)
        self.hello: Message = {}
        self.offered: Message = {}
        self.server_info: Message = {}
        self.known_calls: frozenset[str] = frozenset()
        self.runs_tasks = False
        self.opening: asyncio.Task[None] | None = None
        self.users = 0
        self.watchers = 0
        """Subscriptions that keep it open."""
        self.joining = 0
        """Requests that wait for it to open."""
        self.calls = 0
        """Those that reached the server, and may have left something in its memory."""
        self.loss: Loss | None = None
        self.lineage: str | None = None
        """Set for a caller's or a handle's own session."""
        self.is_settled = False
        """It has been chosen for a call, and so stays whatever later requests declare."""
        self.latest_capabilities: Message | None = None
        self.was_outgrown = False
        self.leased = False
        self.single_use = False
        self.is_doomed = False
        """A shared session that takes no more requests, and ends with its last."""
        self.last_used = time.monotonic()
        self.log_levels: Counter[int] = Counter()
        self.subscribed: set[str] = set()
        self.ended = asyncio.Event()
        self._around = surroundings
        self._endings = 0
        self._log_level: int | None = None
        self._client_info = request.meta.get(names.CLIENT_INFO) or _OWN_NAME

    @property
    def is_own(self) -> bool:
        return self.lineage is not None

    @property
    def has_memory(self) -> bool:
        transport = self.link.transport
        return bool(self.calls and transport and transport.holds_state) and not self._around.settings.stateless

    @property
    def idle_since(self) -> float | None:
        return None if self.users or self.watchers else self.last_used

    @property
    def is_surplus(self) -> bool:
        return not self.is_settled and not self.handle

    @property
    def is_held(self) -> bool:
        is_attended = any(carrier.is_attended for carrier in self.router.carriers.values())
        return bool(self.users or self.watchers) and not self.opening and not is_attended

    @property
    def may_fail_tasks(self) -> bool:
        return self.runs_tasks and self._endings != self._around.launcher.endings

    async def open(self) -> None:
        """Raises `TransportError`."""
        launcher, settings = self._around.launcher, self._around.settings
        own_roots = {"roots": {"listChanged": True}} if settings.roots else {}
        self.link.transport = await launcher.connect(self, self.env, self.lineage)
        self._endings = launcher.endings
        try:
            self.hello = await self._shake_hands(own_roots | self.declared)
        except TransportError:
            launcher.failed(at_start=True)
            raise
        self.offered, self.server_info = member(self.hello, "capabilities"), member(self.hello, "serverInfo")
        self.known_calls = frozenset(filter(self.may_know, names.CALLS))
        self.runs_tasks = capabilities.runs_tasks(self.offered)
        self.link.tell(notification("notifications/initialized"))
        launcher.handshake_done(self.hello)
        if own_roots or "roots" in self.declared:
            await self.roots.expect(_EXPECT_ROOTS_SECONDS * (2 if self.is_own else 1))
            await self.roots.settle()

    async def wait_until_open(self) -> None:
        if self.opening:
            self.joining += 1
            try:
                await asyncio.wait([self.opening])
            finally:
                self.joining -= 1
            if self.link.error:
                raise self.link.error

    def refresh_credentials(self, request: Request) -> None:
        if self.caller and request.caller:
            self.link.credentials = request.caller.headers

    def close(self, reason: str = "the session was closed") -> None:
        if self.ended.is_set():
            return
        self.ended.set()
        if self.opening and not self.link.transport:
            self.opening.cancel()
        self._around.ended(self, reason)
        self.router.abandon_all(reason)
        self.link.fail(TransportError(reason))
        if self.link.transport:
            self._around.launcher.retire(self.link.transport, self.lineage, has_memory=self.has_memory)

    def present(self, result: Message) -> Message:
        """A final result, as a Modern client gets it."""
        if self.handle and self.offered.get("resources") is not None:
            result = handles.scoped(result, self.handle)
        return results.stamped(result, self.server_info)

    def may_know(self, method: str) -> bool:
        return capabilities.may_know(method, self.hello, self.declared)

    async def apply_log_level(self) -> None:
        """The server gets the lowest level of the calls in progress, and each call filters for itself."""
        level = min(+self.log_levels, default=self._log_level)
        if level is not None and level != self._log_level and self.offered.get("logging") is not None:
            self._log_level = level
            await self.ask_briefly("logging/setLevel", {"level": names.LOG_LEVELS[level]})

    async def subscribe_to(self, uris: Iterable[str]) -> set[str]:
        """Make these the session's subscriptions. Returns those that the server refused."""
        if not member(self.offered, "resources").get("subscribe"):
            return set()
        before, self.subscribed = self.subscribed, set(uris)
        added = list(self.subscribed - before)
        changes = [("resources/subscribe", uri) for uri in added]
        changes += [("resources/unsubscribe", uri) for uri in before - self.subscribed]
        replies = await asyncio.gather(*(self.ask_briefly(method, {"uri": uri}) for method, uri in changes))
        refused = {uri for uri, reply in zip(added, replies, strict=False) if "error" in reply}
        self.subscribed -= refused
        return refused

    async def ask_briefly(self, method: str, params: Message) -> Message:
        """The response, or an empty object if none came."""
        with suppress(TimeoutError, TransportError):
            return await self.link.ask(method, params, _PATIENCE_SECONDS)
        return {}

    def received(self, message: Message, origin: RequestId | None) -> None:
        method = message.get("method")
        if method is None:
            self.link.deliver(message)
        elif type(method) is not str or self.ended.is_set():
            return
        elif (request_id := id_of(message)) is None:
            self._notified(method, message, origin)
        elif method in questions.METHODS:
            self.router.ask(Question(request_id, method, member(message, "params"), origin))
        else:
            self.link.tell(
                response(request_id, {}) if method == "ping" else no_such_method(method).response(request_id)
            )

    def failed(self, request_id: RequestId, error: TransportError) -> None:
        self.link.resolve(request_id, error)
        if isinstance(error, SessionLost):
            # Other requests in flight are left to learn their own fate.
            self.link.error = error
            self._around.ended(self, str(error))
        else:
            self._around.launcher.failed()

    def closed(self, error: TransportError) -> None:
        if not isinstance(error, SessionLost):
            self._around.launcher.crashed(self.link.transport, error)
        self._around.ended(self, str(error))
        self.link.fail(error)
        self.close(str(error))

    async def _shake_hands(self, declared: Message, version: str = names.LEGACY_VERSIONS[0]) -> Message:
        launcher, timeout = self._around.launcher, self._around.settings.limits.start_timeout
        params = {"protocolVersion": version, "capabilities": declared, "clientInfo": self._client_info}
        try:
            reply = await self.link.ask("initialize", params, timeout)
        except TimeoutError:
            raise TransportError(f"{launcher.endpoint} did not answer initialize in time (--start-timeout)") from None
        if "error" not in reply:
            return member(reply, "result")
        error = member(reply, "error")
        if version == names.LEGACY_VERSIONS[0] and (older := refusals.older_version(error)):
            return await self._shake_hands(declared, older)
        launcher.is_modern_only = not launcher.has_answered and refusals.is_modern_only(error)
        raise TransportError(f"{launcher.endpoint} refused initialize: {error.get('message')}")

    def _notified(self, method: str, message: Message, origin: RequestId | None) -> None:
        params, router = member(message, "params"), self.router
        if method == "notifications/progress":
            token = id_of(params, "progressToken")
            if token is not None and (carrier := router.carriers.get(token)):
                carrier.progress(message)
        elif method == "notifications/message":
            if carrier := router.named_by(params, origin):
                carrier.log(message)
            elif origin is None and (self.is_own or self.leased):
                carriers = sorted(router.carriers.values(), key=lambda carrier: not carrier.is_attended)
                any(carrier.log(message) for carrier in carriers)
        elif method == "notifications/tasks/status":
            if task := router.tasks.get(str(params.get("taskId"))):
                task.progress(message)
        elif method == names.CANCELLED:
            if (request_id := id_of(params, "requestId")) is not None:
                router.withdraw(request_id)
        elif method in names.LIST_CHANGES or method == names.RESOURCE_UPDATED:
            if method == "notifications/tools/list_changed":
                self.catalog.invalidate()
            if self.tenant or not self.single_use:
                self._around.changed(self, message)
