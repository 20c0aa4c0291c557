import asyncio
import itertools
import secrets
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from mcp import MCPError, types

HandlerOutcome = TypeVar("HandlerOutcome")

ANSWER_TYPES: dict[str, type[types.Result]] = {
    "elicitation/create": types.ElicitResult,
    "sampling/createMessage": types.CreateMessageResultWithTools,
    "roots/list": types.ListRootsResult,
}


def missing_capability(
    declared: types.ClientCapabilities | None, method: str, params: Mapping[str, Any]
) -> MCPError | None:
    """The error for a question that the client did not declare it can answer."""
    name = method.partition("/")[0]
    capability = declared.model_dump(exclude_none=True).get(name) if declared else None
    required: dict[str, Any] = {}
    if name == "elicitation":
        required = {params.get("mode", "form"): {}}
        if capability == {}:  # declared before there were modes
            capability = {"form": {}}
    if capability is not None and required.keys() <= capability.keys():
        return None
    message = f"The client did not declare the {' '.join([*required, name])} capability"
    return MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, message, {"requiredCapabilities": {name: required}})


@dataclass
class OpenQuestion:
    method: str
    params: Mapping[str, Any]
    answer: asyncio.Future[dict[str, Any]]

    def as_input_request(self) -> dict[str, Any]:
        params = {name: value for name, value in self.params.items() if name != "elicitationId"}
        return {"method": self.method, "params": params}


class OpenQuestions:
    """The elicitation, sampling and roots requests that one handler or task is waiting on."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self._asked: dict[str, OpenQuestion] = {}
        self._numbers = itertools.count(1)
        self._abandoned = False

    def unanswered(self) -> dict[str, OpenQuestion]:
        return {key: question for key, question in self._asked.items() if not question.answer.done()}

    def input_requests(self) -> dict[str, Any]:
        return {key: question.as_input_request() for key, question in self.unanswered().items()}

    async def ask(self, method: str, params: Mapping[str, Any]) -> dict[str, Any]:
        if self._abandoned:
            raise asyncio.CancelledError
        key = f"{method.partition('/')[0]}_{next(self._numbers)}"
        question = self._asked[key] = OpenQuestion(method, params, asyncio.get_running_loop().create_future())
        self.changed.set()
        try:
            return await question.answer
        finally:
            del self._asked[key]

    def answer(self, responses: object) -> None:
        """Deliver `inputResponses`. A malformed one is refused here, where no `except` can take it for a yes."""
        if not isinstance(responses, Mapping):
            raise MCPError(types.INVALID_PARAMS, "inputResponses must be an object")
        answered = {key: question for key, question in self.unanswered().items() if key in responses}
        for key, question in answered.items():
            try:
                ANSWER_TYPES[question.method].model_validate(responses[key], by_name=False)
            except ValueError:
                raise MCPError(types.INVALID_PARAMS, f"{key} is not a valid answer to {question.method}") from None
        for key, question in answered.items():
            question.answer.set_result(responses[key])

    def abandon(self) -> None:
        """Cancel whoever waits or asks later. An error would let `except Exception` go ahead unconfirmed."""
        self._abandoned = True
        for question in self._asked.values():
            question.answer.cancel()
        self.changed.set()


class SuspendedHandler(Generic[HandlerOutcome]):
    """A handler that runs apart from its request, so that it can wait for the client's retry."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, HandlerOutcome]]) -> None:
        self.questions = OpenQuestions()
        self.refusal: MCPError | None = None
        self.task = asyncio.create_task(work())
        self.task.add_done_callback(lambda _: self.questions.abandon())

    def abandon(self, refusal: MCPError | None = None) -> None:
        """Cancel the handler. The client gets `refusal`, which the handler has no way to catch."""
        self.refusal = self.refusal or refusal
        self.task.cancel()
        self.questions.abandon()

    async def settle(self) -> None:
        """Wait until the handler has ended or needs input."""
        while not (self.task.done() or self.questions.unanswered()):
            self.questions.changed.clear()
            await self.questions.changed.wait()
            if not self.task.done():
                await asyncio.wait([self.task], timeout=0.025)  # concurrent questions share a round


@dataclass
class Suspension:
    """The fields of an `input_required` result."""

    request_state: str
    input_requests: dict[str, Any]


class SuspendedHandlers(Generic[HandlerOutcome]):
    """The handlers that wait for a retry, each under a random handle that works once.

    They live in this process, so the retry has to reach the same instance. The SDK's
    `RequestStateBoundary` seals each handle and binds it to the caller and the arguments.
    """

    PREFIX = "suspended:"

    def __init__(self, limit: int = 1000, timeout: float = 600) -> None:
        self._limit = limit
        self._timeout = timeout
        self._waiting: dict[str, tuple[SuspendedHandler[HandlerOutcome], asyncio.TimerHandle]] = {}

    def owns(self, request_state: object) -> bool:
        """Any other state belongs to a resolver or to the handler itself."""
        return isinstance(request_state, str) and request_state.startswith(self.PREFIX)

    def resume(self, request_state: str, responses: object) -> SuspendedHandler[HandlerOutcome]:
        if request_state not in self._waiting:
            raise MCPError(types.INVALID_PARAMS, "Invalid or expired requestState")
        handler, expiry = self._waiting[request_state]
        handler.questions.answer(responses or {})
        del self._waiting[request_state]
        expiry.cancel()
        return handler

    async def advance(self, handler: SuspendedHandler[HandlerOutcome]) -> HandlerOutcome | Suspension:
        """Run one round: up to the handler's result, or to its next questions."""
        try:
            await handler.settle()
        except asyncio.CancelledError:
            handler.abandon()
            raise
        if not handler.task.done() and len(self._waiting) >= self._limit:
            handler.abandon(MCPError(types.INTERNAL_ERROR, f"{self._limit} requests are already waiting for input"))
        if handler.refusal:
            raise handler.refusal
        if handler.task.cancelled():
            raise MCPError(types.INTERNAL_ERROR, "The handler was cancelled")
        if handler.task.done():
            return handler.task.result()
        handle = self.PREFIX + secrets.token_urlsafe(32)
        self._waiting[handle] = handler, asyncio.get_running_loop().call_later(self._timeout, self._expire, handle)
        return Suspension(handle, handler.questions.input_requests())

    def _expire(self, handle: str) -> None:
        handler, _ = self._waiting.pop(handle)
        handler.abandon()
