"""A Legacy client's own session, passed through unchanged. It ends with its process, as it would without the shim.

An HTTP server may forget a session. Where nothing was in it, or the client has no way to start another, the next
request gets a new one, brought to the same point by replaying the handshake, the log level and the subscriptions.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from shims.audit import AuditLog, Entry
from shims.caller import Caller
from shims.protocol import errors, names, questions, results
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import id_of, is_request, member, notification
from shims.sessions.launcher import Launcher
from shims.sessions.losses import Loss, Losses, not_run
from shims.sessions.seats import Seats
from shims.settings import Settings
from shims.upstream import Message, RequestId, SessionLost, Transport, TransportError, Url

_REPLAY_ID = "mcp-modernize/replay/"

Observe = Callable[[str, str, str, float], None]


def cancelled_id(message: Message) -> RequestId:
    request_id = id_of(message.get("params"), "requestId")
    return "" if request_id is None else request_id


class Client(Protocol):
    can_start_over: bool
    """It can be told to send `initialize` again, as an HTTP client can with a 404."""

    def deliver(self, message: Message, origin: RequestId | None) -> None: ...

    def fail(self, request_id: RequestId, error: ProtocolError) -> None: ...

    def session_closed(self, crash: TransportError | None) -> None: ...

    @property
    def is_listening(self) -> bool: ...


@dataclass(frozen=True)
class Services:
    launcher: Launcher
    seats: Seats
    losses: Losses
    settings: Settings
    observe: Observe
    audit: AuditLog | None
    failure: Callable[[TransportError], ProtocolError]


@dataclass(slots=True)
class _Pending:
    message: Message
    started: float
    resent: bool = False
    deadline: asyncio.TimerHandle | None = None
    entry: Entry | None = None


class LegacySession:
    is_surplus = False
    may_be_deserted = True

    def __init__(self, services: Services, client: Client, caller: Caller | None) -> None:
        self.caller = caller
        self.owner = caller.key if caller else None
        self.hello: Message = {}
        self.pending: dict[RequestId, _Pending] = {}
        self.questions: dict[RequestId, tuple[str, asyncio.TimerHandle]] = {}
        self._services = services
        self._limits = services.settings.limits
        self._client = client
        self._lineage = None if services.settings.stateless else self.owner
        self._credentials: Mapping[str, str] = {}
        self._transport: Transport | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._backlog: list[Message] = []
        self._replay: dict[tuple[str, str], Message] = {}
        self._replayed: asyncio.Future[TransportError | None] | None = None
        self._live_tasks: dict[str, float] = {}
        self._calls = 0
        self._untold: Loss | None = None
        self._last_used = time.monotonic()
        self._closed = False

    @property
    def is_held(self) -> bool:
        return self.idle_since is None

    @property
    def idle_since(self) -> float | None:
        """A request that the server never answers, and whose client has gone, must not hold a seat for good."""
        timeout = self._limits.call_timeout
        expiries = [*self._live_tasks.values(), *(pending.started + timeout for pending in self.pending.values())]
        return None if self._client.is_listening or max(expiries, default=0) > time.monotonic() else self._last_used

    def send(self, message: Message, caller: Caller | None, headers: Mapping[bytes, bytes] | None = None) -> None:
        self._last_used, self._credentials = time.monotonic(), caller.headers if caller else {}
        limit = self._limits.max_requests
        if is_request(message):
            if not self._admit(message, caller, headers):
                return
        elif "method" not in message:
            if not (question := self.questions.pop(message["id"], None)):
                return
            question[1].cancel()
        elif message["method"] == names.CANCELLED and (pending := self.pending.pop(cancelled_id(message), None)):
            self._finished(pending, "cancelled")
        if self._transport and not self._connecting:
            self._transmit(message, self._untold)
        elif is_request(message) or (self._connecting and len(self._backlog) < limit):
            self._backlog.append(message)
            self._connecting = self._connecting or asyncio.create_task(self._connect())
        return

    def close(self, reason: str | None = None, crash: TransportError | None = None) -> None:
        """There is no reason where the client itself ends the session."""
        if self._closed:
            return
        self._closed = True
        if reason and self._has_memory and not self._services.launcher.is_closing:
            self._services.losses.report(self.caller, reason)
        reason = reason or "the session was closed"
        if self._connecting:
            self._connecting.cancel()
        if self.questions:
            for request_id in self.pending:
                self._transmit(notification(names.CANCELLED, {"requestId": request_id, "reason": reason}))
        for request_id in list(self.questions):
            self._abandon(request_id)
        self._disconnect(crash or TransportError(reason))
        self._services.seats.leave(self)
        self._client.session_closed(crash)

    def received(self, message: Message, origin: RequestId | None) -> None:
        request_id = id_of(message)
        if "method" in message:
            if request_id is not None:
                wait = self._limits.question_timeout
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
            return self._replay_answered(error)
        if not isinstance(error, SessionLost):
            self._services.launcher.failed()
        elif pending:
            self._calls -= pending.message["method"] in names.CALLS
            if not pending.resent and self._may_resume:
                # `closed` follows, and sends it on a new session.
                pending.resent = True
                return self._backlog.append(pending.message)
        return self._fail(request_id, error)

    def closed(self, error: TransportError) -> None:
        if not isinstance(error, SessionLost):
            self._services.launcher.crashed(self._transport, error)
        self._replay_answered(error)
        if self._connecting:
            return
        if not self.hello and self.pending:
            self._connecting = asyncio.create_task(self._start_again(error))
        elif not self._may_resume:
            self.close(str(error), error)
        else:
            if self._has_memory:
                self._untold = self._services.losses.report(self.caller, str(error))
            self._disconnect(error, keep_backlog=True)
            self._calls = sum(message.get("method") in names.CALLS for message in self._backlog)
            if self._backlog:
                self._connecting = asyncio.create_task(self._connect())

    @property
    def _has_memory(self) -> bool:
        holds_state = not self._transport or self._transport.holds_state
        return self._calls > 0 and holds_state and not self._services.settings.stateless

    @property
    def _may_resume(self) -> bool:
        return isinstance(self._services.launcher.endpoint, Url) and not (
            self._has_memory and self._client.can_start_over
        )

    def _admit(self, request: Message, caller: Caller | None, headers: Mapping[bytes, bytes] | None) -> bool:
        pending, method, limit = _Pending(request, self._last_used), request["method"], self._limits.max_requests
        if (audit := self._services.audit) and method in names.CALLS:
            pending.entry = audit.begin("legacy", method, member(request, "params"), caller, headers)
        if len(self.pending) >= limit:
            self._finished(pending, "error")
            self._client.fail(request["id"], errors.at_limit(f"{limit} requests", "--max-requests"))
            return False
        self.pending[request["id"]] = pending
        self._calls += method in names.CALLS
        if method == "initialize":
            wait = self._limits.start_timeout
            pending.deadline = asyncio.get_running_loop().call_later(wait, self._started_too_slowly, pending)
        return True

    async def _start_again(self, error: TransportError) -> None:
        """The server exited without answering `initialize`, perhaps because another copy was running."""
        self._services.launcher.failed(at_start=True)
        if await self._services.seats.make_way(self, insist=True):
            self._backlog = [pending.message for pending in self.pending.values()]
            await self._connect()
        else:
            self._connecting = None
            self.close(str(error), error)

    async def _connect(self) -> None:
        try:
            await self._services.seats.make_way(self, insist=False)
            env = self.caller.env if self.caller else {}
            self._transport = await self._services.launcher.connect(self, env, self._lineage)
            if self._replay and self._backlog and self._backlog[0]["method"] != "initialize":
                await self._catch_up()
        except TransportError as error:
            self._disconnect(error)
        finally:
            self._connecting = None
        backlog, self._backlog = self._backlog, []
        loss = self._untold
        for message in backlog:
            self._transmit(message, loss)

    async def _catch_up(self) -> None:
        assert self._transport
        for number, message in enumerate(list(self._replay.values())):
            self._replayed = asyncio.get_running_loop().create_future()
            self._transport.send({**message, "id": f"{_REPLAY_ID}{number}"}, self._credentials)
            await asyncio.wait([self._replayed], timeout=self._limits.start_timeout)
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
            self._services.launcher.failed(at_start=True)
            self._disconnect(TransportError(f"{endpoint} did not answer initialize in time (--start-timeout)"))

    def _replay_answered(self, error: TransportError | None) -> None:
        if self._replayed and not self._replayed.done():
            self._replayed.set_result(error)

    def _transmit(self, message: Message, loss: Loss | None = None) -> None:
        try:
            if loss and is_request(message) and message["method"] in names.CALLS:
                self._untold, self._calls = None, self._calls - 1
                self._fail(message["id"], not_run(loss))
            elif self._transport:
                self._transport.send(message, self._credentials)
        except TransportError as error:
            if is_request(message):
                self._fail(message["id"], error)

    def _answered(self, pending: _Pending, response: Message) -> None:
        request, services = pending.message, self._services
        method, uri = request["method"], str(member(request, "params").get("uri"))
        self._finished(pending, results.outcome(response))
        services.seats.announce_change()
        if "error" in response:
            return
        if method == "initialize":
            self.hello = member(response, "result")
            services.launcher.handshake_done(self.hello)
        elif method in names.CALLS:
            services.launcher.call_done()
        if method == "resources/unsubscribe":
            self._replay.pop(("resources/subscribe", uri), None)
        elif method in ("initialize", "logging/setLevel", "resources/subscribe"):
            if len(self._replay) < self._limits.max_subscriptions:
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
        elif len(self._live_tasks) < self._limits.max_tasks:
            seconds = ttl / 1000 if type(ttl := task.get("ttl")) is int else self._limits.task_timeout
            self._live_tasks.setdefault(task_id, time.monotonic() + min(seconds, self._limits.task_timeout))

    def _abandon(self, request_id: RequestId) -> None:
        with suppress(KeyError):
            method, timer = self.questions.pop(request_id)
            timer.cancel()
            self._transmit(questions.abandonment(request_id, method))
            self._client.deliver(notification(names.CANCELLED, {"requestId": request_id}), None)

    def _finished(self, pending: _Pending, outcome: str) -> None:
        self._last_used = time.monotonic()
        if pending.deadline:
            pending.deadline.cancel()
        if pending.entry:
            pending.entry.end(outcome)
        counted = "ok" if outcome == "tool_error" else outcome
        self._services.observe("legacy", pending.message["method"], counted, self._last_used - pending.started)

    def _fail(self, request_id: RequestId, error: TransportError | ProtocolError) -> None:
        if pending := self.pending.pop(request_id, None):
            self._finished(pending, "error")
            if isinstance(error, SessionLost) and self._client.can_start_over:
                error = errors.session_not_found()
            self._client.fail(request_id, self._services.failure(error) if isinstance(error, TransportError) else error)

    def _disconnect(self, error: TransportError, *, keep_backlog: bool = False) -> None:
        if self._transport:
            self._services.launcher.retire(self._transport, self._lineage, has_memory=self._has_memory)
        self._transport = None
        self._live_tasks.clear()
        if not keep_backlog:
            self._backlog.clear()
        for request_id in list(self.questions):
            self._abandon(request_id)
        for request_id in self.pending.keys() - {message.get("id") for message in self._backlog}:
            self._fail(request_id, error)
