"""One Legacy session that the shim holds on behalf of Modern requests."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from shims.protocol import capabilities, names, questions
from shims.protocol.errors import no_such_method
from shims.protocol.jsonrpc import id_of, member, notification, response
from shims.protocol.request import Request
from shims.sessions.catalog import Catalog
from shims.sessions.launcher import Launcher
from shims.sessions.link import Link
from shims.sessions.roots import Roots
from shims.sessions.routing import Question, Router
from shims.settings import Settings
from shims.upstream import Message, RequestId, SessionLost, TransportError

_OWN_NAME = {"name": "mcp-modernize", "version": "1"}
_PATIENCE_SECONDS = 2
"""For requests that a call does not depend on. A server that reads one message at a time may be busy with another."""


@dataclass(frozen=True)
class Surroundings:
    launcher: Launcher
    settings: Settings
    changed: Callable[["Session", Message], None]
    ended: Callable[["Session"], None]


class Session:
    def __init__(self, surroundings: Surroundings, request: Request, declared: Message, key: bytes) -> None:
        self.owner = request.owner
        self.key = key
        self.declared = declared
        self.link = Link(request.caller.headers if request.caller else {})
        self.roots = Roots(self.link, surroundings.settings.roots)
        self.router = Router(self.link, self.roots, declared)
        self.catalog = Catalog(self.link, self.roots)
        self.hello: Message = {}
        self.offered: Message = {}
        self.server_info: Message = {}
        self.runs_tasks = False
        self.users = 0
        self.watchers = 0
        """Subscriptions that keep it open."""
        self.leased = False
        self.single_use = False
        self.tainted = False
        """A call was given up, and its work may still be running."""
        self.is_surplus = False
        self.last_used = time.monotonic()
        self.log_levels: Counter[int] = Counter()
        self.subscribed: set[str] = set()
        self.ended = asyncio.Event()
        self._around = surroundings
        self._log_level: int | None = None
        self._client_info = request.meta.get(names.CLIENT_INFO) or _OWN_NAME

    @property
    def idle_since(self) -> float | None:
        return None if self.users or self.watchers else self.last_used

    async def open(self) -> None:
        """Raises `TransportError`."""
        launcher, settings = self._around.launcher, self._around.settings
        own_roots = {"roots": {"listChanged": True}} if settings.roots else {}
        params = {
            "protocolVersion": names.LEGACY_VERSIONS[0],
            "capabilities": own_roots | self.declared,
            "clientInfo": self._client_info,
        }
        self.link.transport = await launcher.connect(self)
        try:
            reply = await self.link.ask("initialize", params, settings.limits.start_timeout)
        except TimeoutError:
            raise TransportError(f"{launcher.endpoint} did not answer initialize in time (--start-timeout)") from None
        if "error" in reply:
            raise TransportError(f"{launcher.endpoint} refused initialize: {member(reply, 'error').get('message')}")
        self.hello = member(reply, "result")
        self.offered, self.server_info = member(self.hello, "capabilities"), member(self.hello, "serverInfo")
        self.runs_tasks = capabilities.runs_tasks(self.offered)
        self.link.tell(notification("notifications/initialized"))
        launcher.handshake_done()
        if own_roots or "roots" in self.declared:
            await self.roots.expect()
            await self.roots.settle()

    def close(self, reason: str = "the session was closed") -> None:
        if self.ended.is_set():
            return
        self.ended.set()
        self._around.ended(self)
        self.router.abandon_all(reason)
        self.link.fail(TransportError(reason))
        if self.link.transport:
            self._around.launcher.in_background(self.link.transport.close())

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
        if isinstance(error, SessionLost):
            # Other requests in flight are left to learn their own fate.
            self.link.error = error
            self._around.ended(self)
        self.link.resolve(request_id, error)

    def closed(self, error: TransportError) -> None:
        if not isinstance(error, SessionLost):
            self._around.launcher.crashed(error)
        self._around.ended(self)
        self.link.fail(error)
        self.close(str(error))

    def _notified(self, method: str, message: Message, origin: RequestId | None) -> None:
        params, router = member(message, "params"), self.router
        if method == "notifications/progress":
            token = id_of(params, "progressToken")
            if token is not None and (carrier := router.carriers.get(token)):
                carrier.progress(message)
        elif method == "notifications/message":
            if carrier := router.named_by(params, origin):
                carrier.log(message)
            elif origin is None and (self.owner or self.leased):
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
            self._around.changed(self, message)
