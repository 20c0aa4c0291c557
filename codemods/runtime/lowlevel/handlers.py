import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

import jsonschema  # type: ignore[import-untyped, unused-ignore]
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from codemods.runtime.lowlevel.request_context import request_ctx


def report_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Tell the client why a request failed. The SDK would only log the reason."""

    @wraps(handler)
    async def handle(ctx: ServerRequestContext[Any], params: Any) -> Any:
        try:
            return await handler(ctx, params)
        except Exception as error:
            is_tool = isinstance(params, types.CallToolRequestParams)
            is_for_client = not is_tool or "requiredCapabilities" in str(getattr(error, "data", ""))
            if isinstance(error, MCPError) and (is_for_client or error.code == -32042):
                raise
            logging.getLogger(__name__).exception("%s failed", handler.__name__)
            if not is_tool:
                raise MCPError(0, str(error)) from error
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    return handle


def as_current_request(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Put the context in `request_ctx`, for code that is not handed it."""

    @wraps(handler)
    async def handle(ctx: ServerRequestContext[Any], params: Any) -> Any:
        token = request_ctx.set(ctx) if ctx else None
        try:
            return await handler(ctx, params)
        finally:
            if token:
                request_ctx.reset(token)

    return handle


def remember_tools(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Check calls against the last listing, and do not list anew for each."""
    listed: dict[str, types.Tool] = {}

    @wraps(handler)
    async def handle(ctx: ServerRequestContext[Any], params: Any) -> Any:
        if ctx and ctx.params and ctx.params.get("name") in listed:
            return types.ListToolsResult(tools=[listed[ctx.params["name"]]])
        result = await handler(ctx, params)
        if not params.cursor and not result.next_cursor:
            listed.clear()
        for tool in result.tools:
            tool.input_schema.setdefault("type", "object")  # The SDK insists.
            listed[tool.name] = tool
        return result

    return handle


async def check_arguments(server: Server[Any], ctx: Any, params: Any) -> None:
    """Refuse a call that breaks its tool's input schema. The SDK does not."""
    entry = server.get_request_handler("tools/list")
    page: Any = entry and await entry.handler(ctx, types.PaginatedRequestParams())
    if tool := page and {each.name: each for each in page.tools}.get(params.name):
        try:
            jsonschema.validate(params.arguments or {}, tool.input_schema)
        except jsonschema.ValidationError as error:
            raise ValueError(f"Input validation error: {error.message}") from error
