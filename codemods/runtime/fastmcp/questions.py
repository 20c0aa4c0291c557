import functools
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, cast

from fastmcp import Context
from fastmcp.prompts.base import InputRequiredPromptResult
from fastmcp.resources.base import InputRequiredResourceResult
from fastmcp.server.dependencies import get_context
from fastmcp.server.elicitation import (
    CancelledElicitation,
    DeclinedElicitation,
    handle_elicit_accept,
    parse_elicit_response_type,
)
from fastmcp.server.middleware import Middleware, MiddlewareContext
from fastmcp.tools.base import InputRequiredToolResult
from mcp import ServerSession, types
from mcp.server.connection import Connection

from codemods.runtime.questions import Asker, modern_round
from codemods.runtime.suspension import run_suspended


class SuspendOnQuestions(Middleware):
    """Like `suspended`, for every handler. Keep this first, so that other middleware runs once for a call."""

    async def on_request(self, context: MiddlewareContext[Any], call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        wrappers: dict[str | None, Callable[[types.InputRequiredResult], Any]] = {
            "tools/call": InputRequiredToolResult,
            "resources/read": InputRequiredResourceResult,
            "prompts/get": InputRequiredPromptResult,
        }
        if context.method not in wrappers or not (found := modern_round(get_context())):
            return await call_next(context)
        result = await run_suspended(*found, cast(Any, functools.partial(call_next, context)))
        return wrappers[context.method](result) if isinstance(result, types.InputRequiredResult) else result


task_session: ContextVar[ServerSession | None] = ContextVar("task_session", default=None)


def suspend_in_task(tool: Asker) -> Asker:
    """Let a background task await `elicit`. Its answer has to reach the worker that asked."""

    @functools.wraps(tool)
    async def run_round(*args: Any, **kwargs: Any) -> Any:
        if not (ctx := get_context()).is_background_task:
            return await tool(*args, **kwargs)
        # A worker has no session, and the client that polls for the task fetches its questions.
        connection = Connection.from_envelope(types.LATEST_PROTOCOL_VERSION, None, {"elicitation": {}})
        request = SimpleNamespace(session=ServerSession(cast(Any, connection.outbound), connection), request=None)

        async def work() -> Any:
            task_session.set(request.session)
            return await tool(*args, **kwargs)

        return await run_suspended(request, ctx, work, patience=3600)

    return cast(Asker, run_round)


async def elicit(ctx: Context, message: str, response_type: Any = None, **labels: Any) -> Any:
    """`ctx.elicit` for clients of either era. Without a `response_type` it asks for a bare confirmation."""
    if not isinstance(ctx, Context):  # a test's stand-in
        return await ctx.elicit(message, response_type=response_type, **labels)
    form = parse_elicit_response_type(str if response_type is None else response_type, **labels)
    if response_type is None:
        form = replace(form, schema={"type": "object", "properties": {}}, response_type=None)
    answer = await (task_session.get() or ctx.session).elicit_form(message, form.schema, ctx.origin_request_id)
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
