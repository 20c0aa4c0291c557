"""A Legacy client's own session, passed through unchanged.

If the server goes, the requests in flight fail, and the next one gets a new server, brought to the same point by
replaying the handshake, the log level and the subscriptions.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from shims.protocol import errors, names, questions
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import id_of, is_request, member, notification
from shims.sessions.launcher import Launcher
from shims.sessions.seats import Seats
from shims.settings import Limits
from shims.upstream import Message, RequestId, SessionLost, Transport, TransportError

_REPLAY_ID = "mcp-modernize/replay/"

Observe = Callable[[str, str, str, float], None]


def cancelled_id(message: Message) -> RequestId:
    request_id = id_of(message.get("params"), "requestId")
    return "" if request_id is None else request_id


class Client(Protocol):
    def deliver(self, message: Message, origin: RequestId | None) -> None: ...

    def fail(self, request_id: RequestId, error: ProtocolError) -> None: ...

    def session_closed(self) -> None: ...

    @property
    def is_listening(self) -> bool: ...


@dataclass(frozen=True)
class Services:
    launcher: Launcher
    seats: Seats
    limits: Limits
    observe: Observe
    failure: Callable[[TransportError], ProtocolError]


@dataclass(slots=True)
class _Pending:
    message: Message
    started: float
    resent: bool = False
    deadline: asyncio.TimerHandle | None = None


class LegacySession:
    is_surplus = False

    def __init__(self, services: Services, client: Client, owner: str | None) -> None:
        self.owner = owner
        self.version: object = None
        self.pending: dict[RequestId, _Pending] = {}
        self.questions: dict[RequestId, tuple[str, asyncio.TimerHandle]] = {}
        self.before_connecting: Callable[[], Awaitable[None]] | None = None
        self._services = services
        self._client = client
        self._credentials: Mapping[str, str] = {}
        self._transport: Transport | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._backlog: list[Message] = []
        self._replay: dict[tuple[str, str], Message] = {}
        self._replayed: asyncio.Future[TransportError | None] | None = None
        self._live_tasks: dict[str, float] = {}
        self._last_used = time.monotonic()
        self._closed = False

    @property
    def idle_since(self) -> float | None:
        """A request that the server never answers, and whose client has gone, must not hold a seat for good."""
        timeout = self._services.limits.call_timeout
        expiries = [*self._live_tasks.values(), *(pending.started + timeout for pending in self.pending.values())]
        return None if self._client.is_listening or max(expiries, default=0) > time.monotonic() else self._last_used

    def send(self, message: Message, credentials: Mapping[str, str] | None = None) -> None:
        self._last_used, self._credentials = time.monotonic(), credentials or {}
        limit = self._services.limits.max_requests
        if is_request(message):
            if len(self.pending) >= limit:
                return self._client.fail(message["id"], errors.at_limit(f"{limit} requests", "--max-requests"))
            pending = self.pending[message["id"]] = _Pending(message, self._last_used)
            if message["method"] == "initialize":
                wait = self._services.limits.start_timeout
                pending.deadline = asyncio.get_running_loop().call_later(wait, self._started_too_slowly, pending)
        elif "method" not in message:
            if not (question := self.questions.pop(message["id"], None)):
                return None
            question[1].cancel()
        elif message["method"] == names.CANCELLED:
            self.pending.pop(cancelled_id(message), None)
        if self._transport and not self._connecting:
            self._transmit(message)
        elif is_request(message) or (self._connecting and len(self._backlog) < limit):
            self._backlog.append(message)
            self._connecting = self._connecting or asyncio.create_task(self._connect())
        return None

    def close(self, reason: str = "the session was closed") -> None:
        if self._closed:
            return
        self._closed = True
        if self._connecting:
            self._connecting.cancel()
        if self.questions:
            for request_id in self.pending:
                self._transmit(notification(names.CANCELLED, {"requestId": request_id, "reason": reason}))
        for request_id in list(self.questions):
            self._abandon(request_id)
        self._disconnect(TransportError(reason))
        self._services.seats.leave(self)
        self._client.session_closed()

    def received(self, message: Message, origin: RequestId | None) -> None:
        request_id = id_of(message)
        if "method" in message:
            if request_id is not None:
                wait = self._services.limits.question_timeout
                timer = asyncio.get_running_loop().call_later(wait, self._abandon, request_id)
                self.questions[request_id] = message["method"], timer
            self._note_task(member(message, "params"))
        elif type(request_id) is str and request_id.startswith(_REPLAY_ID):
            return self._replay_answered(self._refusal_of_handshake(request_id, message))
        elif request_id is not None and (pending := self.pending.pop(request_id, None)):
            self._answered(pending, message)
        return self._client.deliver(message, origin)

    def failed(self, request_id: RequestId, error: TransportError) -> None:
        pending = self.pending.get(request_id)
        if type(request_id) is str and request_id.startswith(_REPLAY_ID):
            self._replay_answered(error)
        elif pending and isinstance(error, SessionLost) and not pending.resent:
            # `closed` follows, and sends it on a new session.
            pending.resent = True
            self._backlog.append(pending.message)
        else:
            self._fail(request_id, error)

    def closed(self, error: TransportError) -> None:
        if not isinstance(error, SessionLost):
            self._services.launcher.crashed(error)
        self._replay_answered(error)
        if not self._connecting:
            self._disconnect(error, keep_backlog=True)
            if self._backlog:
                self._connecting = asyncio.create_task(self._connect())

    async def _connect(self) -> None:
        try:
            if self.before_connecting:
                await self.before_connecting()
            self._transport = await self._services.launcher.connect(self)
            if self._replay and self._backlog and self._backlog[0]["method"] != "initialize":
                await self._catch_up()
        except TransportError as error:
            self._disconnect(error)
        finally:
            self._connecting = None
        backlog, self._backlog = self._backlog, []
        for message in backlog:
            self._transmit(message)

    async def _catch_up(self) -> None:
        assert self._transport
        for number, message in enumerate(list(self._replay.values())):
            self._replayed = asyncio.get_running_loop().create_future()
            self._transport.send({**message, "id": f"{_REPLAY_ID}{number}"}, self._credentials)
            await asyncio.wait([self._replayed], timeout=self._services.limits.start_timeout)
            if error := self._replayed.result() if self._replayed.done() else TransportError("it did not start again"):
                raise error
            if message["method"] == "initialize":
                self._transport.send(notification("notifications/initialized"), self._credentials)

    def _refusal_of_handshake(self, replay_id: str, response: Message) -> TransportError | None:
        """The handshake is replayed first. The session can do without a log level or a subscription."""
        if "error" not in response or replay_id != f"{_REPLAY_ID}0":
            return None
        endpoint = self._services.launcher.endpoint
        return TransportError(f"{endpoint} refused initialize: {member(response, 'error').get('message')}")

    def _started_too_slowly(self, pending: _Pending) -> None:
        if self.pending.get(pending.message["id"]) is pending:
            endpoint = self._services.launcher.endpoint
            self._disconnect(TransportError(f"{endpoint} did not answer initialize in time (--start-timeout)"))

    def _replay_answered(self, error: TransportError | None) -> None:
        if self._replayed and not self._replayed.done():
            self._replayed.set_result(error)

    def _transmit(self, message: Message) -> None:
        try:
            if self._transport:
                self._transport.send(message, self._credentials)
        except TransportError as error:
            if is_request(message):
                self._fail(message["id"], error)

    def _answered(self, pending: _Pending, response: Message) -> None:
        request, services = pending.message, self._services
        if pending.deadline:
            pending.deadline.cancel()
        method, uri = request["method"], str(member(request, "params").get("uri"))
        self._last_used = time.monotonic()
        services.observe("legacy", method, "error" if "error" in response else "ok", self._last_used - pending.started)
        services.seats.announce_change()
        if "error" in response:
            return
        if method == "initialize":
            self.version = member(response, "result").get("protocolVersion")
            services.launcher.handshake_done()
        elif method in names.CALLS:
            services.launcher.call_done()
        if method == "resources/unsubscribe":
            self._replay.pop(("resources/subscribe", uri), None)
        elif method in ("initialize", "logging/setLevel", "resources/subscribe"):
            if len(self._replay) < services.limits.max_subscriptions:
                self._replay[method, uri] = request
        elif method == "tasks/result":
            self._note_task({**member(request, "params"), "status": "completed"})
        else:
            self._note_task(member(response, "result", "task") or member(response, "result"))

    def _note_task(self, task: Message) -> None:
        """A session with a task at work is not idle, though no request is open."""
        if type(task_id := task.get("taskId")) is not str:
            return
        if task.get("status") not in ("working", "input_required"):
            self._live_tasks.pop(task_id, None)
        elif len(self._live_tasks) < self._services.limits.max_tasks:
            seconds = ttl / 1000 if type(ttl := task.get("ttl")) is int else self._services.limits.task_timeout
            self._live_tasks.setdefault(task_id, time.monotonic() + min(seconds, self._services.limits.task_timeout))

    def _abandon(self, request_id: RequestId) -> None:
        with suppress(KeyError):
            method, timer = self.questions.pop(request_id)
            timer.cancel()
            self._transmit(questions.abandonment(request_id, method))
            self._client.deliver(notification(names.CANCELLED, {"requestId": request_id}), None)

    def _fail(self, request_id: RequestId, error: TransportError) -> None:
        if pending := self.pending.pop(request_id, None):
            self._services.observe("legacy", pending.message["method"], "error", time.monotonic() - pending.started)
            self._client.fail(request_id, self._services.failure(error))

    def _disconnect(self, error: TransportError, *, keep_backlog: bool = False) -> None:
        if self._transport:
            self._services.launcher.in_background(self._transport.close())
        self._transport = None
        self._live_tasks.clear()
        if not keep_backlog:
            self._backlog.clear()
        for request_id in list(self.questions):
            self._abandon(request_id)
        for request_id in self.pending.keys() - {message.get("id") for message in self._backlog}:
            self._fail(request_id, error)
