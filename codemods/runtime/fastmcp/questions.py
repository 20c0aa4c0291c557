from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any, cast

from fastmcp import Context
from fastmcp.prompts.base import InputRequiredPromptResult
from fastmcp.resources.base import InputRequiredResourceResult
from fastmcp.server import elicitation
from fastmcp.server.dependencies import get_context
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
        result = await run_suspended(*found, cast(Any, partial(call_next, context)))
        return wrappers[context.method](result) if isinstance(result, types.InputRequiredResult) else result


task_session: ContextVar[ServerSession | None] = ContextVar("task_session", default=None)


def suspend_in_task(tool: Asker) -> Asker:
    """Let a background task await `elicit`. Its answer has to reach the worker that asked."""

    @wraps(tool)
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


def or_stand_in(function: Asker) -> Asker:
    """Leave a test's mock of the context to answer for itself."""

    def choose(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        return (partial(function, ctx) if type(ctx) is Context else getattr(ctx, function.__name__))(*args, **kwargs)

    return cast(Asker, wraps(function)(choose))


@or_stand_in
async def elicit(ctx: Context, message: str, response_type: Any = None, **labels: Any) -> Any:
    """`ctx.elicit` for clients of either era. Without a `response_type` it asks for a bare confirmation."""
    form = elicitation.parse_elicit_response_type(str if response_type is None else response_type, **labels)
    if response_type is None:
        form.schema, form.response_type = {"type": "object", "properties": {}}, None
    answer = await (task_session.get() or ctx.session).elicit_form(message, form.schema, ctx.origin_request_id)
    if answer.action == "accept":
        return elicitation.handle_elicit_accept(form, answer.content)
    return elicitation.DeclinedElicitation() if answer.action == "decline" else elicitation.CancelledElicitation()


@or_stand_in
async def sample(
    ctx: Context, messages: Any, system_prompt: Any = None, temperature: Any = None, max_tokens: int = 0, **more: Any
) -> SimpleNamespace:
    """Ask the client's model for a completion."""
    if not ctx.session.check_client_capability(types.ClientCapabilities(sampling=types.SamplingCapability())):
        raise ValueError("Client does not support sampling")
    history = [
        types.SamplingMessage(role="user", content=types.TextContent(text=each)) if isinstance(each, str) else each
        for each in ([messages] if isinstance(messages, str) else messages)
    ]
    if isinstance(models := more.get("model_preferences"), str | list):
        more["model_preferences"] = {"hints": [{"name": n} for n in ([models] if type(models) is str else models)]}
    more.update(system_prompt=system_prompt, temperature=temperature, max_tokens=max_tokens or 512)
    content = (await ctx.session.create_message(history, related_request_id=ctx.request_id, **more)).content
    history.append(types.SamplingMessage(role="assistant", content=content))
    text = getattr(content, "text", None)
    return SimpleNamespace(text=text, result=text or "", content=content, history=history)


@or_stand_in
async def list_roots(ctx: Context) -> list[types.Root]:
    """Ask the client for its roots."""
    return (await ctx.session.list_roots()).roots
