from collections.abc import Awaitable, Callable
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from codemods.runtime.lowlevel.request_context import request_ctx, serving


def message_handler(function: Callable[..., Awaitable[Any]], message_type: Callable[..., object]) -> Any:
    """Adapt a function that takes a whole request or notification, and not only its params."""

    async def handle(ctx: ServerRequestContext[Any], params: Any) -> Any:
        try:
            with serving(ctx):
                return await function(message_type(params=params))
        except MCPError:
            raise
        except Exception as error:
            raise MCPError(0, str(error)) from error

    return handle


def registered_handler(server: Server[Any], method: str) -> Callable[[Any], Awaitable[Any]]:
    """The handler that `server` has for `method` now, as a function of a whole request or notification."""
    entry = server.get_request_handler(method) or server.get_notification_handler(method)
    if entry is None:
        raise KeyError(method)

    async def call(message: Any) -> Any:
        ctx: Any = request_ctx.get(None)
        try:
            result = await entry.handler(ctx, getattr(message, "params", None) or entry.params_type())
        except MCPError as error:
            if error.code == 0 and error.__cause__:
                raise error.__cause__ from None
            raise
        return types.EmptyResult() if result is None else result

    return call
