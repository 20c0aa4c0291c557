from typing import Any

from mcp.server import HandlerResult, MCPMessage, MCPServer, OutgoingMiddleware, SendNext, Server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS


def progress_on_request_stream(server: Server[Any] | MCPServer[Any]) -> None:
    """Send progress on its request's stream, the only one that 2026-07-28 has over HTTP."""

    async def route(message: MCPMessage, call_next: SendNext) -> HandlerResult:
        ctx, params = message.context, message.params
        if message.method == "notifications/progress" and ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            await ctx.session.report_progress(params["progress"], params.get("total"), params.get("message"))
            return None
        return await call_next(message)

    server.middleware.append(OutgoingMiddleware(route))
