"""Serving Modern requests."""

from collections.abc import Awaitable, Callable
from functools import partial

from shims.calls.call import Call, Done, InputRequired
from shims.calls.rounds import Rounds
from shims.calls.tasks import Tasks
from shims.countdown import Countdown
from shims.handles import Handles, Serve
from shims.protocol import capabilities, errors, headers, names, results, tasks
from shims.protocol.errors import ProtocolError
from shims.protocol.handles import UnknownHandle
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request, check_version
from shims.protocol.tools import Tool
from shims.sessions.catalog import ToolOrder
from shims.sessions.launcher import Launcher
from shims.sessions.losses import Losses
from shims.sessions.pool import Pool
from shims.sessions.seats import Seats
from shims.sessions.session import Session
from shims.settings import Settings
from shims.subscriptions import Subscriptions
from shims.upstream import Message, Refused, SessionLost, TransportError


def upstream_failure(error: TransportError, *, relay_challenges: bool) -> ProtocolError:
    """Not a 5xx, which a load balancer may answer by sending the request again."""
    if relay_challenges and type(error) is Refused and error.status in (401, 403):
        return ProtocolError(errors.INVALID_REQUEST, str(error), status=error.status, challenge=error.challenge)
    cause, status = f"The server failed: {error}", error.status if isinstance(error, Refused) else None
    if isinstance(error, Refused) and status == 429:
        data = error.retry_after and {"retryAfter": error.retry_after}
        return ProtocolError(errors.INTERNAL_ERROR, cause, data, status=status, retry_after=error.retry_after)
    if status in (401, 403) and not isinstance(error, SessionLost):
        cause += (
            ". Give the shim a credential with --header, or pass each caller's on with --forward-header Authorization."
        )
    return ProtocolError(errors.INTERNAL_ERROR, cause)


class Modern:
    def __init__(
        self,
        launcher: Launcher,
        seats: Seats,
        losses: Losses,
        settings: Settings,
        id_prefix: str,
        failure: Callable[[TransportError], ProtocolError],
    ) -> None:
        limits = settings.limits
        self.subscriptions = Subscriptions(launcher, settings)
        self.pool = Pool(launcher, seats, losses, settings, self.subscriptions.publish, self.subscriptions.uris_of)
        self.rounds = Rounds(limits, id_prefix, self._turn)
        self.tasks = Tasks(self.pool, limits, id_prefix, self.subscriptions.publish_task)
        self._launcher = launcher
        self._seats = seats
        self._losses = losses
        self._settings = settings
        self._order = ToolOrder()
        self._call_timeout = Countdown(limits.call_timeout)
        self._failure = failure
        self._serve: Serve = self._route
        if settings.handles:
            self._serve = Handles(self._route, self.pool, launcher, id_prefix, limits.idle_timeout, failure).serve

    def serve(self, request: Request) -> Awaitable[Message]:
        """The result. Raises `ProtocolError`. Cancelling it cancels the request upstream."""
        _validate(request)
        return self._serve(request)

    def _route(self, request: Request) -> Awaitable[Message]:
        if request.method in names.CALLS:
            is_retry = request.params.get("requestState") is not None
            return self.rounds.resume(request) if is_retry else self._start(request)
        return self.tasks.serve(request) if request.method in names.TASK_METHODS else self._start(request)

    async def _start(self, request: Request, *, is_resent: bool = False) -> Message:
        try:
            if request.method not in names.CALLS:
                return await self._serve_without_questions(request)
            session = self.pool.take(request) or await self.pool.acquire(request)
            try:
                if request.method not in session.known_calls:
                    raise errors.no_such_method(request.method)
                needs_tool = request.method == "tools/call" and (request.headers is not None or session.runs_tasks)
                if needs_tool and not session.catalog.is_current:
                    await session.catalog.load()
                tool = session.catalog.tools.get(request.params["name"]) if needs_tool else None
                call = self._prepare(session, request, tool)
            except BaseException:
                self.pool.release(session)
                raise
            return await self._turn(call, request)
        except TransportError as error:
            if is_resent or not isinstance(error, SessionLost):
                raise self._failure(error) from None
        return await self._start(request, is_resent=True)

    async def _serve_without_questions(self, request: Request) -> Message:
        if request.method == "subscriptions/listen":
            return await self.subscriptions.listen(request, self.pool, self.tasks.view)
        if request.method == "server/discover":
            return await self._discover(request)
        session = await self.pool.acquire(request)
        try:
            if not session.may_know(request.method):
                raise errors.no_such_method(request.method)
            return self._complete(session.present(await self._forward(session, request)), request.method)
        finally:
            self.pool.release(session)

    async def _discover(self, request: Request) -> Message:
        running = (
            occupant.hello for occupant in self._seats.occupants if occupant.hello and occupant.owner == request.owner
        )
        # A Legacy client may have the one process of a server that can run only once.
        hello = self._settings.single_client and not self.pool.sessions_of(request.owner) and next(running, None)
        if not hello:
            session = await self.pool.watch(request)
            self.pool.unwatch(session)
            hello = session.hello
        result: Message = {
            "supportedVersions": [names.MODERN],
            "capabilities": capabilities.modern_server(member(hello, "capabilities"), request.capabilities),
        }
        if hello.get("instructions") is not None:
            result["instructions"] = hello["instructions"]
        return self._complete(results.stamped(result, member(hello, "serverInfo")), request.method)

    async def _forward(self, session: Session, request: Request) -> Message:
        """For a request that cannot carry a question."""
        timeout = self._settings.limits.call_timeout
        session.calls += request.may_remember
        try:
            with session.roots.unblocking():
                response = await session.link.ask(request.method, request.legacy_params(), timeout)
        except TimeoutError:
            raise ProtocolError(errors.INTERNAL_ERROR, "The server did not answer in time (--call-timeout)") from None
        if "error" in response:
            raise results.modern_error(member(response, "error"), request.method, request.params)
        result = member(response, "result")
        if request.method == "tools/list":
            return {**result, "tools": self._order.sorted(session.catalog.learn(result))}
        return result

    def _prepare(self, session: Session, request: Request, tool: Tool | None) -> Call:
        """The call takes over the request's hold on the session."""
        params = request.legacy_params()
        if tool and tool.header_params and request.headers is not None:
            headers.check_param_headers(request, request.headers, tool)
        if tool and session.runs_tasks and tool.task_support in ("optional", "required"):
            if request.declares_tasks:
                self.tasks.check_room(session)
                self.tasks.starting += 1
                params["task"] = {"ttl": int(self._settings.limits.task_timeout * 1000)}
                adopt = partial(self.tasks.adopt, session, request)
                return Call(session, request, params, self._call_timeout, adopt, self._task_call_over)
            if tool.task_support == "required":
                raise errors.missing_capability(tasks.REQUIRED)
        return Call(session, request, params, self._call_timeout, Done, self.pool.release)

    def _task_call_over(self, session: Session) -> None:
        self.tasks.starting -= 1
        self.pool.release(session)

    async def _turn(self, call: Call, request: Request) -> Message:
        session, is_first = call.session, not call.resumed
        try:
            outcome = await call.take_turn(request)
            while isinstance(outcome, InputRequired) and (bound := self._bound_on_waiting(session)):
                if not call.outlive_questions():
                    call.abandon(f"the shim is at its limit of {bound}")
                outcome = await call.take_turn(request)
        except (ProtocolError, TransportError) as error:
            if is_first and isinstance(error, SessionLost):
                raise
            raise self._explain(call, error) from None
        self._launcher.call_done()
        if isinstance(outcome, InputRequired):
            result = {"inputRequests": outcome.requests, "requestState": self.rounds.suspend(call, request)}
            return results.stamped(result, session.server_info, "input_required")
        if outcome.result_type != "complete":
            return results.stamped(outcome.result, session.server_info, outcome.result_type)
        return self._complete(session.present(outcome.result), request.method)

    def _bound_on_waiting(self, session: Session) -> str | None:
        if self.rounds.suspended >= (limit := self._settings.limits.max_suspended_calls):
            return f"{limit} suspended calls (--max-suspended-calls)"
        if not self.pool.shared.has_room_to_hold(session):
            return "sessions that open questions may hold (--max-sessions)"
        return None

    def _explain(self, call: Call, error: ProtocolError | TransportError) -> ProtocolError:
        """A call that fails because its session has ended tells its caller of the loss, so the next need not fail."""
        session, failure = call.session, self._failure(error) if isinstance(error, TransportError) else error
        if call.entry:
            call.entry.end("error")
        if not session.loss or not session.tenant or call.is_deserted or failure.code != errors.INTERNAL_ERROR:
            return failure
        cause = f"{str(failure).rstrip('.')}. What the server remembered of earlier calls is gone."
        if session.handle:
            return UnknownHandle(cause, may_have_run=True)
        self._losses.mark_told(session.tenant, session.loss)
        return ProtocolError(errors.INTERNAL_ERROR, cause)

    def _complete(self, result: Message, method: str) -> Message:
        if method in results.LISTS:
            result["ttlMs"], result["cacheScope"] = int(self._settings.cache_ttl * 1000), self._settings.cache_scope
        elif method == "resources/read":
            result["ttlMs"], result["cacheScope"] = 0, "private"
        return result


def _validate(request: Request) -> None:
    if request.headers is None:
        check_version(request)
    else:
        headers.check_standard_headers(request, request.headers)
    if subject := names.CALLS.get(request.method):
        if type(request.params.get(subject)) is not str:
            raise errors.malformed(f"params.{subject} must be a string")
        if (answers := request.params.get("inputResponses")) is not None and (
            type(answers) is not dict or not all(type(answer) is dict for answer in answers.values())
        ):
            raise errors.malformed("inputResponses must be an object of objects")
    elif request.method in names.REMOVED_METHODS:
        raise errors.no_such_method(request.method)
