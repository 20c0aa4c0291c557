import asyncio
import itertools
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, TypeVar, cast

from mcp import MCPError, RequestTimeoutError, ServerSession, types
from mcp.server import CallNext, MCPServer, Server, ServerRequestContext
from mcp.server.request_state import RequestStateBoundary
from mcp.types.methods import INPUT_REQUIRED_METHODS

from codemods.runtime.questions import (
    Asker,
    DropsUrlCompletion,
    KeepsClientParams,
    caller_of,
    input_request,
    modern_round,
    state_security,
)


@dataclass
class WaitingQuestion:
    request: dict[str, Any]
    result_type: Any
    answer: asyncio.Future[Any]


def own_session(session: Any) -> Any:
    """A request's own session, where a `LastingSession` stands in front of it."""
    return session.serving.get() if hasattr(session, "serving") else session


class WaitingSession(ServerSession):
    """A session whose questions wait in this process for their answers."""

    can_send_request = True  # pyright: ignore[reportIncompatibleMethodOverride, reportAssignmentType]

    def __init__(self, session: ServerSession) -> None:
        vars(self).update(vars(own_session(session)))
        self.asked: dict[str, WaitingQuestion] = {}
        self.numbers = itertools.count(1)
        self.changed = asyncio.Event()
        self.abandoned = False

    def input_request(self, request: Any) -> Any:
        return input_request(self, request)

    def unanswered(self) -> dict[str, WaitingQuestion]:
        return {key: question for key, question in self.asked.items() if not question.answer.done()}

    def input_requests(self) -> dict[str, Any]:
        return {key: question.request for key, question in self.unanswered().items()}

    async def send_request(
        self, request: Any, result_type: Any, request_read_timeout_seconds: float | None = None, *args: Any, **_: Any
    ) -> Any:
        if self.abandoned:
            raise asyncio.CancelledError
        key, answer = f"question_{next(self.numbers)}", asyncio.get_running_loop().create_future()
        self.asked[key] = WaitingQuestion(self.input_request(request), result_type, answer)
        self.changed.set()
        try:
            return await asyncio.wait_for(answer, request_read_timeout_seconds)
        except TimeoutError:
            raise RequestTimeoutError(types.REQUEST_TIMEOUT, f"Request {request.method!r} timed out") from None
        finally:
            del self.asked[key]

    def answer(self, responses: Mapping[str, Any] | None) -> None:
        """Deliver `inputResponses`. A malformed one is refused here, where no `except` can take it for a yes."""
        answered = []
        for key, given in (responses or {}).items():
            if question := self.unanswered().get(key):
                wire = given.model_dump(by_alias=True, exclude_none=True) if hasattr(given, "model_dump") else given
                try:
                    answered.append((question.answer, question.result_type.model_validate(wire)))
                except ValueError:
                    raise MCPError(types.INVALID_PARAMS, f"{key} is not a valid answer to its question") from None
        for waiting, result in answered:
            waiting.set_result(result)

    def abandon(self) -> None:
        """Cancel whoever waits or asks later. An error would let `except Exception` go ahead unconfirmed."""
        self.abandoned = True
        for question in self.asked.values():
            question.answer.cancel()
        self.changed.set()


class SuspendedCall(KeepsClientParams, DropsUrlCompletion, WaitingSession):
    """A handler that runs apart from its request, so that it can wait for the client's retry."""

    def __init__(self, request: Any, work: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        super().__init__(request.session)
        self.request, self.caller, self.refusal = request, caller_of(request), cast(MCPError | None, None)
        self.owner = self.caller, getattr(getattr(request.request, "client", None), "host", None)
        if hasattr(request.session, "serving"):
            request.session.serving.set(self)
        else:
            request.session = self
        self.task = asyncio.create_task(self.run(work))
        self.task.add_done_callback(lambda _: self.abandon())

    async def run(self, work: Callable[[], Awaitable[Any]]) -> Any:
        while True:
            try:
                return await work()
            except MCPError as error:
                if error.code != types.URL_ELICITATION_REQUIRED:
                    raise
                # 2026-07-28 has no such error. As with a Legacy client, the call starts over once the URLs are opened.
                visits = (self.elicit_url(each["message"], each["url"], "") for each in error.data["elicitations"])
                if {answer.action for answer in await asyncio.gather(*visits)} != {"accept"}:
                    raise MCPError(types.INVALID_REQUEST, error.message) from None

    def input_request(self, request: Any) -> Any:
        try:
            return super().input_request(request)
        except MCPError as error:
            self.refusal = MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, error.message, error.data)
            raise

    async def send_progress_notification(
        self, progress_token: Any, progress: float, total: float | None = None, message: Any = None, *_: Any, **__: Any
    ) -> None:
        await self.report_progress(progress, total, message)  # under the token of the latest round

    def follow(self, request: Any) -> None:
        """Send logs and progress to a retry's request from now on."""
        for name in ("send_log_message", "report_progress", "send_notification"):
            setattr(self, name, getattr(own_session(request.session), name))
        vars(self.request).update(vars(request), session=self.request.session)

    def hand_over(self, successor: WaitingSession) -> None:
        """From now on, questions are those of a task that the call has started."""
        vars(self)["send_request"] = successor.send_request

    def cancel(self) -> None:
        self.task.cancel()
        self.abandon()

    async def advance(self, patience: float) -> Any:
        """Run one round: up to the handler's result, or to its next questions."""
        try:
            while not (self.task.done() or self.unanswered()):
                self.changed.clear()
                await self.changed.wait()
                await asyncio.wait([self.task], timeout=0.025)  # concurrent questions share a round
        except asyncio.CancelledError:
            self.cancel()
            raise
        if not self.task.done():
            return types.InputRequiredResult(input_requests=self.input_requests(), request_state=park(self, patience))
        if self.task.cancelled():
            raise MCPError(types.INTERNAL_ERROR, "The call was cancelled")
        result = self.task.exception() or self.task.result()
        failed = isinstance(result, Exception) or (isinstance(result, dict) and result.get("isError"))
        if self.refusal and (failed or getattr(result, "is_error", False)) and self.refusal.message in str(result):
            raise self.refusal
        return self.task.result()


# By `requestState`: the calls that wait for a retry, and the rounds that a retry has begun, in case it comes again.
parked_calls: dict[str, "SuspendedCall"] = {}

resumed_rounds: dict[str, tuple[str | None, asyncio.Task[Any]]] = {}


def park(call: "SuspendedCall", patience: float) -> str:
    """Keep a call for its retry. When there is no room, the caller who holds the most loses the oldest."""

    def drop(handle: str) -> None:
        if dropped := parked_calls.pop(handle, None):
            dropped.cancel()

    handle = f"suspended:{secrets.token_urlsafe(32)}"
    parked_calls[handle] = call
    asyncio.get_running_loop().call_later(patience, drop, handle)
    if len(parked_calls) > 1000:
        [(owner, _)] = Counter(each.owner for each in parked_calls.values()).most_common(1)
        drop(next(key for key, each in parked_calls.items() if each.owner == owner))
    return handle


async def run_suspended(
    request: Any, retry: Any, work: Callable[[], Coroutine[Any, Any, Any]], patience: float = 600
) -> Any:
    """Start `work`, or hand it the answers. A retry that comes twice gets the same outcome twice."""
    handle = retry.request_state or ""
    if not handle.startswith("suspended:"):  # any other state is a resolver's, or the handler's own
        return await SuspendedCall(request, work).advance(patience)
    if (call := parked_calls.get(handle)) and call.caller == caller_of(request):
        call.answer(retry.input_responses)
        parked_calls.pop(handle).follow(request)
        resumed_rounds[handle] = call.caller, asyncio.create_task(call.advance(patience))
        asyncio.get_running_loop().call_later(patience, resumed_rounds.pop, handle, None)
        if len(resumed_rounds) > 1000:
            del resumed_rounds[next(iter(resumed_rounds))]
        return await resumed_rounds[handle][1]
    caller, outcome = resumed_rounds.get(handle, (None, None))
    if outcome is None or outcome.cancelled() or caller != caller_of(request):
        raise MCPError(types.INVALID_PARAMS, "Invalid or expired requestState")
    return await asyncio.shield(outcome)


def suspended(handler: Asker) -> Asker:
    """Let a handler ask on 2026-07-28: it waits in this process, and the client's retry resumes it."""

    @wraps(handler)
    async def run_round(*args: Any, **kwargs: Any) -> Any:
        work: Any = partial(handler, *args, **kwargs)
        found = modern_round(*args, *kwargs.values())
        return await (run_suspended(*found, work) if found else work())

    return cast(Asker, run_round)


SuspendingServer = TypeVar("SuspendingServer", bound=MCPServer[Any] | Server[Any])


def suspend_on_questions(server: SuspendingServer) -> SuspendingServer:
    """Like `suspended`, for every handler of a server."""

    async def suspend(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> Any:
        if ctx.method not in INPUT_REQUIRED_METHODS or not (found := modern_round(ctx)):
            return await call_next(ctx)
        result = await run_suspended(*found, cast(Any, partial(call_next, ctx)))
        if not isinstance(result, types.InputRequiredResult):
            return result
        identity = types.Implementation.model_validate(server, from_attributes=True)
        meta = {types.SERVER_INFO_META_KEY: identity.model_dump(by_alias=True, mode="json", exclude_none=True)}
        return result.model_dump(by_alias=True, mode="json", exclude_none=True) | {"_meta": meta}

    if not any(isinstance(layer, RequestStateBoundary) for layer in server.middleware):
        server.middleware.insert(0, RequestStateBoundary(state_security(), default_audience=server.name))
    # Directly inside the boundary, so that other middleware runs once for a call and not for each round.
    boundary = next(i for i, layer in enumerate(server.middleware) if isinstance(layer, RequestStateBoundary))
    server.middleware.insert(boundary + 1, suspend)
    return server
