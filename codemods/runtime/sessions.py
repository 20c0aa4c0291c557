from contextvars import ContextVar
from dataclasses import replace
from typing import Any, cast

from mcp import ServerSession
from mcp.server import CallNext, HandlerResult, MCPServer, Server, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS


class LastingSession:
    """One object for all of a client's requests. It acts through the session of the request being served."""

    def __init__(self, first: ServerSession) -> None:
        self._serving = ContextVar("session", default=first)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._serving.get(), name)

    async def serve(self, ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        token = self._serving.set(ctx.session)
        try:
            return await call_next(replace(ctx, session=cast(ServerSession, self)))
        finally:
            self._serving.reset(token)


def keep_sessions(server: Server[Any] | MCPServer[Any], limit: int = 10_000) -> None:
    """Make `ctx.session` the same object on each of a client's requests, so that state can be kept under it.

    That holds for a client that shook hands, and for the one client of a stdio server. A 2026-07-28 request
    over HTTP does not say whose it is, and gets a session of its own. The `limit` most recent clients are kept.
    """
    sessions: dict[int, LastingSession] = {}

    async def keep(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        client = None if is_modern else ctx.session.client_params
        if client is None and (ctx.request is not None or not is_modern):
            return await call_next(ctx)
        session = sessions[id(client)] = sessions.pop(id(client), LastingSession(ctx.session))
        if len(sessions) > limit:
            del sessions[next(iter(sessions))]
        return await session.serve(ctx, call_next)

    server.middleware.append(keep)
