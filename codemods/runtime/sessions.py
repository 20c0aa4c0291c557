import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, cast

from mcp import ServerSession, types
from mcp.server import CallNext, HandlerResult, MCPServer, Server, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemods.runtime.handles import SESSION_TOOLS, current_handle, find_handle, run_session_tool, with_session_argument


class LastingSession:
    """One object for all of a client's requests. It acts through the session of the request being served."""

    def __init__(self, first: ServerSession) -> None:
        self.serving = ContextVar("session", default=first)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.serving.get(), name)

    @contextmanager
    def acting_through(self, session: ServerSession) -> Iterator[ServerSession]:
        token = self.serving.set(session)
        try:
            yield cast(ServerSession, self)
        finally:
            self.serving.reset(token)


def keep_sessions(server: Server[Any] | MCPServer[Any], limit: int = 10_000) -> None:
    """Make `ctx.session` the same object on each of a client's requests, so that state can be kept under it.

    That holds for a client that shook hands, and for the one client of a stdio server. A 2026-07-28 request
    over HTTP does not say whose it is, and gets a session of its own. The `limit` most recent clients are kept.
    """
    sessions: dict[int, LastingSession] = {}

    async def keep(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        client = None if is_modern else ctx.session.client_params
        is_known = ctx.request is None if is_modern else client is not None
        if not is_known or isinstance(ctx.session, LastingSession):
            return await call_next(ctx)
        lasting = sessions[id(client)] = sessions.pop(id(client), LastingSession(ctx.session))
        if len(sessions) > limit:
            del sessions[next(iter(sessions))]
        with lasting.acting_through(ctx.session) as session:
            return await call_next(replace(ctx, session=session))

    server.middleware.insert(1, keep)


def serve_handles(server: Server[Any] | MCPServer[Any], tools: Collection[str] | None = None) -> None:
    """Have clients of 2026-07-28 over HTTP call `open_session`, and pass its handle to these tools, or to all."""

    async def serve(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        is_sessionless = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS and ctx.request is not None
        params = dict(ctx.params or {})
        if ctx.method == "tools/list" and is_sessionless:
            page: Any = await call_next(ctx)
            for tool in (each for each in page["tools"] if tools is None or each["name"] in tools):
                tool["inputSchema"] = with_session_argument(tool["inputSchema"])
            page["tools"] += [] if params.get("cursor") else SESSION_TOOLS
            return cast(HandlerResult, page)
        name, arguments = str(params.get("name")), params.get("arguments") or {}
        if ctx.method != "tools/call" or not isinstance(arguments, dict):
            return await call_next(ctx)
        try:
            if name in ("open_session", "close_session"):
                done = run_session_tool(name, arguments.get("session"))
                return types.CallToolResult(content=[types.TextContent(text=json.dumps(done))], structured_content=done)
            is_needed = (tools is None or name in tools) and (is_sessionless or "session" in arguments)
            handle = find_handle(arguments.get("session")) if is_needed else None
        except LookupError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        if handle is None:
            return await call_next(ctx)
        params["arguments"] = {key: value for key, value in arguments.items() if key != "session"}
        handle.session = handle.session or LastingSession(ctx.session)
        token = current_handle.set(handle)
        try:
            with handle.session.acting_through(ctx.session) as session:
                return await call_next(replace(ctx, params=params, session=session))
        finally:
            current_handle.reset(token)

    server.middleware.insert(0, serve)
