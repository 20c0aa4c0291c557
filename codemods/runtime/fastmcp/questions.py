import functools
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from fastmcp import Context
from fastmcp.prompts.base import InputRequiredPromptResult
from fastmcp.resources.base import InputRequiredResourceResult
from fastmcp.server.dependencies import bind_request_context, get_context
from fastmcp.server.elicitation import (
    AcceptedElicitation,
    CancelledElicitation,
    DeclinedElicitation,
    handle_elicit_accept,
    parse_elicit_response_type,
)
from fastmcp.server.middleware import Middleware, MiddlewareContext
from fastmcp.tools.base import InputRequiredToolResult
from mcp import types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemods.runtime.questions import AskingCall, AskingSession
from codemods.runtime.suspension import OpenQuestions, SuspendedHandler, SuspendedHandlers, Suspension

TaskTool = TypeVar("TaskTool", bound=Callable[..., Awaitable[Any]])

INPUT_REQUIRED_RESULTS: dict[str | None, Callable[[types.InputRequiredResult], Any]] = {
    "tools/call": InputRequiredToolResult,
    "resources/read": InputRequiredResourceResult,
    "prompts/get": InputRequiredPromptResult,
}

task_questions: ContextVar["OpenQuestions | None"] = ContextVar("task_questions", default=None)


class SuspendOnQuestions(Middleware):
    """Let handlers await `elicit`, `sample` and `list_roots` on 2026-07-28.

    That revision has no server-to-client requests. The handler waits in this process while its
    question goes out as an `input_required` result, and the client's retry resumes it, so nothing
    runs twice. Keep this first, so that other middleware runs once for a call and not for each round.
    """

    def __init__(self) -> None:
        self.suspended = SuspendedHandlers[Any]()

    async def on_request(self, context: MiddlewareContext[Any], call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        ctx = get_context()
        request = ctx.request_context
        if (
            request is None
            or request.protocol_version not in MODERN_PROTOCOL_VERSIONS
            or context.method not in INPUT_REQUIRED_RESULTS
            or isinstance(request.session, AskingSession)  # a mounted server, or one handler calling another
        ):
            return await call_next(context)
        meta = request.meta or {}
        this_round = ServerRequestContext(
            session=request.session,
            lifespan_context=request.lifespan_context,
            protocol_version=request.protocol_version,
            method=str(context.method),
            params={"_meta": meta},
            request_id=request.request_id,
            meta={"progress_token": meta.get("progressToken", 0)},  # a later round may want progress
            request=request.request,
        )
        if ctx.request_state and self.suspended.owns(ctx.request_state):
            answers = {
                key: answer.model_dump(by_alias=True, mode="json", exclude_none=True)
                for key, answer in (ctx.input_responses or {}).items()
            }
            call = cast(AskingCall, self.suspended.resume(ctx.request_state, answers))
            call.ctx = this_round
        else:

            async def handle(asking: ServerRequestContext[Any, Any]) -> Any:
                with bind_request_context(asking):
                    return await call_next(context)

            call = AskingCall(this_round, handle)
        call.attached = True
        try:
            outcome = await self.suspended.advance(call)
        finally:
            call.attached = False
        if isinstance(outcome, Suspension):
            return INPUT_REQUIRED_RESULTS[context.method](input_required(outcome))
        return outcome


def input_required(suspension: "Suspension") -> types.InputRequiredResult:
    return types.InputRequiredResult(request_state=suspension.request_state, input_requests=suspension.input_requests)


def suspend_in_task(tool: TaskTool) -> TaskTool:
    """Let a background task await `elicit`. Its answer has to reach the worker that asked."""
    suspended = SuspendedHandlers[Any](timeout=3600)

    @functools.wraps(tool)
    async def run_round(*args: Any, **kwargs: Any) -> Any:
        ctx = get_context()
        if not ctx.is_background_task:
            return await tool(*args, **kwargs)

        async def work() -> Any:
            task_questions.set(handler.questions)
            return await tool(*args, **kwargs)

        if ctx.request_state:
            answers = {key: answer.model_dump(exclude_none=True) for key, answer in (ctx.input_responses or {}).items()}
            handler = suspended.resume(ctx.request_state, answers)
        else:
            handler = SuspendedHandler(work)
        outcome = await suspended.advance(handler)
        return input_required(outcome) if isinstance(outcome, Suspension) else outcome

    return cast(TaskTool, run_round)


async def elicit(
    ctx: Context, message: str, response_type: Any = None, **labels: str | None
) -> AcceptedElicitation[Any] | DeclinedElicitation | CancelledElicitation:
    """`ctx.elicit` for clients of either era. Without a `response_type` it asks for a bare confirmation."""
    questions = task_questions.get()
    is_suspendable = questions or isinstance(getattr(ctx.request_context, "session", None), AskingSession)
    if response_type is not None and not is_suspendable:
        return await ctx.elicit(message, response_type=response_type, **labels)
    form = parse_elicit_response_type(str if response_type is None else response_type, **labels)
    if response_type is None:
        form = replace(form, schema={"type": "object", "properties": {}}, response_type=None)
    if questions:
        params = {"mode": "form", "message": message, "requestedSchema": form.schema}
        answer = types.ElicitResult.model_validate(await questions.ask("elicitation/create", params))
    else:
        answer = await ctx.session.elicit_form(message, form.schema, ctx.request_id)
    if answer.action == "accept":
        return handle_elicit_accept(form, answer.content)
    return DeclinedElicitation() if answer.action == "decline" else CancelledElicitation()


@dataclass
class SamplingResult:
    text: str | None
    result: str
    history: list[types.SamplingMessage]

    @property
    def content(self) -> Any:
        """The reply's content block."""
        return self.history[-1].content


async def sample(
    ctx: Context,
    messages: str | Sequence[str | types.SamplingMessage],
    system_prompt: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    model_preferences: types.ModelPreferences | str | list[str] | None = None,
) -> SamplingResult:
    """Ask the client's model for a completion."""
    if not ctx.session.check_client_capability(types.ClientCapabilities(sampling=types.SamplingCapability())):
        raise ValueError("Client does not support sampling")
    history = [
        types.SamplingMessage(role="user", content=types.TextContent(text=each)) if isinstance(each, str) else each
        for each in ([messages] if isinstance(messages, str) else messages)
    ]
    if isinstance(model_preferences, str | list):
        names = [model_preferences] if isinstance(model_preferences, str) else model_preferences
        model_preferences = types.ModelPreferences(hints=[types.ModelHint(name=name) for name in names])
    reply = await ctx.session.create_message(
        history,
        system_prompt=system_prompt,
        temperature=temperature,
        max_tokens=512 if max_tokens is None else max_tokens,
        model_preferences=model_preferences,
        related_request_id=ctx.request_id,
    )
    text = reply.content.text if isinstance(reply.content, types.TextContent) else None
    return SamplingResult(text, text or "", [*history, types.SamplingMessage(role="assistant", content=reply.content)])


async def list_roots(ctx: Context) -> list[types.Root]:
    """Ask the client for its roots."""
    return (await ctx.session.list_roots()).roots
