from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from typing import Any, cast
from uuid import uuid4

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.middleware import Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from mcp import ServerSession
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemods.runtime.handles import SESSION_TOOLS, current_handle, find_handle, run_session_tool, with_session_argument
from codemods.runtime.lifespans import Lifespan, SessionLifespans
from codemods.runtime.sessions import LastingSession, lasting_session

_STDIO_SESSION_ID = str(uuid4())


class SessionContext(Context):
    @property
    def session_id(self) -> str:
        request = self.request_context
        if handle := current_handle.get():
            return handle.id
        if request and request.request is None and request.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return _STDIO_SESSION_ID
        return super().session_id


def in_session(ctx: Context) -> Context:
    """`ctx`, with an id and a state that last: for a handle, a client that shook hands, or the one client of stdio."""
    if not issubclass(type(ctx), Context):  # a test's stand-in
        return ctx
    lasting = SessionContext(ctx.fastmcp)
    vars(lasting).update(vars(ctx))
    return lasting


def session_of(ctx: Context) -> ServerSession:
    """`ctx.session`, as one object for as long as the id of `in_session` lasts."""
    if handle := current_handle.get():
        lasting = handle.session = handle.session or LastingSession(ctx.session)
    elif not (lasting := ctx.request_context and lasting_session(ctx.request_context)):
        return ctx.session
    lasting.serving.set(ctx.session)
    return cast(ServerSession, lasting)


def has_own_session(ctx: Context | None) -> bool:
    """False for a request of 2026-07-28 over HTTP, which does not say whose it is."""
    request = ctx and ctx.request_context
    return not request or request.request is None or request.protocol_version not in MODERN_PROTOCOL_VERSIONS


class SessionHandles(Middleware):
    def __init__(self, tools: Collection[str] | None) -> None:
        self._tools = tools

    def needs_handle(self, tool: str) -> bool:
        return self._tools is None or tool in self._tools

    async def on_list_tools(self, context: MiddlewareContext[Any], call_next: Any) -> Sequence[Tool]:
        tools: Sequence[Tool] = await call_next(context)
        if has_own_session(context.fastmcp_context):
            return tools
        listed = [
            each.model_copy(update={"parameters": with_session_argument(each.parameters)})
            if self.needs_handle(each.name)
            else each
            for each in tools
        ]
        for each in SESSION_TOOLS:
            schemas = {"parameters": each["inputSchema"], "output_schema": each.get("outputSchema")}
            listed.append(Tool(name=each["name"], description=each["description"], **schemas))
        return listed

    async def on_call_tool(self, context: MiddlewareContext[Any], call_next: Any) -> Any:
        name, arguments = context.message.name, dict(context.message.arguments or {})
        is_known = has_own_session(context.fastmcp_context) or current_handle.get()
        is_needed = self.needs_handle(name) and ("session" in arguments or not is_known)
        try:
            if name in ("open_session", "close_session"):
                return ToolResult(structured_content=run_session_tool(name, arguments.get("session")))
            handle = find_handle(arguments.pop("session", None)) if is_needed else current_handle.get()
        except LookupError as error:
            raise ToolError(str(error)) from error
        token = current_handle.set(handle)
        try:
            return await call_next(context.copy(message=context.message.model_copy(update={"arguments": arguments})))
        finally:
            current_handle.reset(token)


def offer_handles(server: FastMCP[Any], tools: Collection[str] | None = None) -> None:
    """Have clients of 2026-07-28 over HTTP call `open_session`, and pass its handle to these tools, or to all."""
    server.middleware.insert(0, SessionHandles(tools))


class OwnLifespans(Middleware):
    def __init__(self, lifespans: SessionLifespans) -> None:
        self._lifespans = lifespans

    async def on_request(self, context: MiddlewareContext[Any], call_next: Any) -> Any:
        request = context.fastmcp_context and context.fastmcp_context.request_context
        if not request or request.lifespan_context is not _PER_SESSION:  # One request may pass here several times.
            return await call_next(context)
        async with self._lifespans.for_request(request, context.method) as request.lifespan_context:
            try:
                return await call_next(context)
            finally:
                request.lifespan_context = _PER_SESSION


_PER_SESSION: dict[str, Any] = {}


def for_each_session(lifespan: Lifespan) -> Lifespan:
    """Enter a lifespan for each session, and for each request that has none. `fastmcp` would share one among all."""

    @asynccontextmanager
    async def run(server: FastMCP[Any]) -> AsyncIterator[dict[str, Any]]:
        async with SessionLifespans(lambda: lifespan(server)).running() as lifespans:
            after_handles = sum(hasattr(each, "needs_handle") for each in server.middleware)
            server.middleware.insert(after_handles, own := OwnLifespans(lifespans))
            try:
                yield _PER_SESSION
            finally:
                server.middleware.remove(own)

    return run
