"""Serving Modern requests."""

from functools import partial

from shims.calls.call import Call, Done, InputRequired
from shims.calls.rounds import Rounds
from shims.calls.tasks import Tasks
from shims.countdown import Countdown
from shims.protocol import capabilities, errors, headers, names, results, tasks
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import member
from shims.protocol.request import Request, check_version
from shims.sessions.catalog import ToolOrder
from shims.sessions.launcher import Launcher
from shims.sessions.pool import Pool
from shims.sessions.seats import Seats
from shims.sessions.session import Session
from shims.settings import Settings
from shims.subscriptions import Subscriptions
from shims.upstream import Message, Refused, SessionLost, TransportError


def upstream_failure(error: TransportError, *, relay_challenges: bool) -> ProtocolError:
    """Not a 5xx, which a load balancer may answer by sending the request again."""
    if relay_challenges and isinstance(error, Refused) and error.status in (401, 403):
        return ProtocolError(errors.INVALID_REQUEST, str(error), status=error.status, challenge=error.challenge)
    return ProtocolError(errors.INTERNAL_ERROR, f"The server failed: {error}")


class Modern:
    def __init__(
        self, launcher: Launcher, seats: Seats, settings: Settings, id_prefix: str, *, relay_challenges: bool
    ) -> None:
        self.subscriptions = Subscriptions(launcher, settings.limits)
        self.pool = Pool(launcher, seats, settings, self.subscriptions.publish, self.subscriptions.uris_of)
        self.rounds = Rounds(settings.limits, id_prefix)
        self.tasks = Tasks(self.pool, settings.limits, id_prefix, self.subscriptions.publish_task)
        self._launcher = launcher
        self._settings = settings
        self._order = ToolOrder()
        self._call_timeout = Countdown(settings.limits.call_timeout)
        self._failure = partial(upstream_failure, relay_challenges=relay_challenges)

    async def serve(self, request: Request) -> Message:
        """The result. Raises `ProtocolError`. Cancelling it cancels the request upstream."""
        _validate(request)
        if request.method in names.TASK_METHODS:
            return await self.tasks.serve(request)
        if request.method in names.CALLS and request.params.get("requestState") is not None:
            return await self.rounds.resume(request, self._retry)
        try:
            try:
                return await self._start(request)
            except SessionLost:
                return await self._start(request)
        except TransportError as error:
            raise self._failure(error) from None

    async def _start(self, request: Request) -> Message:
        if request.method == "subscriptions/listen":
            return await self.subscriptions.listen(request, self.pool, self.tasks.view)
        if request.method == "server/discover":
            return await self._discover(request)
        session = await self.pool.acquire(request)
        try:
            if not session.may_know(request.method):
                raise errors.no_such_method(request.method)
            if request.method not in names.CALLS:
                return self._complete(await self._forward(session, request), session, request.method)
            call = await self._prepare(session, request)
        finally:
            self.pool.release(session)
        return await self._turn(call, request)

    async def _discover(self, request: Request) -> Message:
        session = await self.pool.watch(request)
        self.pool.unwatch(session)
        result: Message = {
            "supportedVersions": [names.MODERN],
            "capabilities": capabilities.modern_server(session.offered, request.capabilities),
        }
        if session.hello.get("instructions") is not None:
            result["instructions"] = session.hello["instructions"]
        return self._complete(result, session, request.method)

    async def _forward(self, session: Session, request: Request) -> Message:
        """For a request that cannot carry a question."""
        timeout = self._settings.limits.call_timeout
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

    async def _prepare(self, session: Session, request: Request) -> Call:
        params, as_task = request.legacy_params(), False
        runs_tasks = session.runs_tasks
        needs_definition = request.method == "tools/call" and (request.headers is not None or runs_tasks)
        if needs_definition and (tool := await session.catalog.find(params["name"])):
            if request.headers is not None:
                headers.check_param_headers(request, request.headers, tool)
            if runs_tasks and tool.task_support == "required" and not request.declares_tasks:
                raise errors.missing_capability(tasks.REQUIRED)
            as_task = runs_tasks and request.declares_tasks and tool.task_support in ("optional", "required")
        limits = self._settings.limits
        if as_task:
            self.tasks.check_room()
            self.tasks.starting += 1
            params["task"] = {"ttl": int(limits.task_timeout * 1000)}
        session.users += 1
        return Call(
            session,
            request,
            params,
            timeout=self._call_timeout,
            conclude=partial(self.tasks.adopt, session) if as_task else Done,
            on_over=partial(self._call_over, session, as_task),
        )

    def _call_over(self, session: Session, as_task: bool) -> None:
        self.tasks.starting -= as_task
        self.pool.release(session)

    async def _retry(self, call: Call, request: Request) -> Message:
        try:
            return await self._turn(call, request)
        except TransportError as error:
            raise self._failure(error) from None

    async def _turn(self, call: Call, request: Request) -> Message:
        session = call.session
        outcome = await call.take_turn(request)
        self._launcher.call_done()
        if isinstance(outcome, InputRequired):
            result = {"inputRequests": outcome.requests, "requestState": self.rounds.suspend(call, request)}
            return results.stamped(result, session.server_info, "input_required")
        if outcome.result_type != "complete":
            return results.stamped(outcome.result, session.server_info, outcome.result_type)
        return self._complete(outcome.result, session, request.method)

    def _complete(self, result: Message, session: Session, method: str) -> Message:
        result = results.stamped(result, session.server_info)
        if method in results.LISTS:
            result["ttlMs"], result["cacheScope"] = int(self._settings.cache_ttl * 1000), self._settings.cache_scope
        elif method == "resources/read":
            result["ttlMs"], result["cacheScope"] = 0, "private"
        return result


def _validate(request: Request) -> None:
    if request.headers is not None:
        headers.check_version_header(request, request.headers)
    check_version(request)
    if request.headers is not None:
        headers.check_standard_headers(request, request.headers)
    if request.method in names.REMOVED_METHODS:
        raise errors.no_such_method(request.method)
    if subject := names.CALLS.get(request.method):
        if type(request.params.get(subject)) is not str:
            raise errors.malformed(f"params.{subject} must be a string")
        if (answers := request.params.get("inputResponses")) is not None and (
            type(answers) is not dict or not all(type(answer) is dict for answer in answers.values())
        ):
            raise errors.malformed("inputResponses must be an object of objects")
