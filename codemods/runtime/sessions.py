import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from types import SimpleNamespace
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


_stdio_client = SimpleNamespace()


def lasting_session(ctx: Any) -> LastingSession | None:
    """For a client that shook hands, or the one client of a stdio server. Any other does not say who it is."""
    client = ctx.session.client_params  # It lives as long as the connection.
    if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
        client = _stdio_client if ctx.request is None else None
    if client and not hasattr(client, "_lasting_session"):
        object.__setattr__(client, "_lasting_session", LastingSession(ctx.session))
    return getattr(client, "_lasting_session", None)


def keep_sessions(server: Server[Any] | MCPServer[Any]) -> None:
    """Make `ctx.session` the same object on each of a client's requests, so that state can be kept under it."""

    async def keep(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        if isinstance(ctx.session, LastingSession) or not (lasting := lasting_session(ctx)):
            return await call_next(ctx)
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
