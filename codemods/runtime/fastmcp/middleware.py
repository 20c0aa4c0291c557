from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import pydantic
from fastmcp.exceptions import NotFoundError, PromptError, ResourceError, ToolError, ValidationError, to_mcp_error
from fastmcp.resources import ResourceResult
from fastmcp.server.middleware import Middleware
from mcp import types


class KeepErrorText(Middleware):
    """Tell the client what middleware raised, in a tool's result if it can. FastMCP says "Internal server error"."""

    async def on_request(self, context: Any, call_next: Any) -> Any:
        try:
            return await call_next(context)
        except Exception as error:
            is_for_client = context.fastmcp_context.request_context is not None
            needs_client = getattr(error, "code", None) in (-32021, -32042)  # a capability, or a visit to a URL
            if not is_for_client or needs_client or isinstance(error, NotFoundError):
                raise
            if isinstance(context.message, types.CallToolRequestParams):
                raise ToolError(str(error)) from error
            raise to_mcp_error(error) from None


class KeepModelErrors(Middleware):
    """Send the text of a pydantic error in a tool as it is. FastMCP puts "Error calling tool" before it."""

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        try:
            return await call_next(context)
        except ToolError as error:
            cause = error.__cause__
            if cause and isinstance(cause.__cause__, pydantic.ValidationError) and str(cause) == str(cause.__cause__):
                error.args = (str(cause),) if type(cause).__module__.startswith("fastmcp.") else error.args
            raise


class MaskPromptErrors(Middleware):
    """Keep the text of a prompt's exception from the client. FastMCP sends it."""

    async def on_get_prompt(self, context: Any, call_next: Any) -> Any:
        try:
            return await call_next(context)
        except PromptError as error:
            raise PromptError(f"Error rendering prompt {context.message.name}.") from error


class KeepTemplateErrors(Middleware):
    """Say "from template" in the text of a template's exception. FastMCP words it like that of any resource."""

    async def on_read_resource(self, context: Any, call_next: Any) -> Any:
        try:
            return await call_next(context)
        except ResourceError as error:
            if error.__cause__ and not await context.fastmcp_context.fastmcp.get_resource(str(context.message.uri)):
                error.args = (str(error).replace("reading resource '", "reading resource from template '", 1),)
            raise


async def with_pydantic_errors(step: Awaitable[Any]) -> Any:
    """Raise pydantic's own error for bad arguments, or from a tool. FastMCP raises one of its own from it."""
    try:
        return await step
    except (ValidationError, ToolError) as error:
        cause = error.__cause__
        if cause and type(cause).__module__.startswith("fastmcp."):
            cause = cause.__cause__
        if isinstance(cause, pydantic.ValidationError):
            raise cause from None
        raise


class OperationMiddleware(Middleware):
    """Sees a client connect, list, call, read and get. FastMCP also shows pings, notifications and bad requests."""

    async def __call__(self, context: Any, call_next: Any) -> Any:
        is_other = isinstance(context.message, dict) and context.method != "subscriptions/listen"
        return await (call_next(context) if is_other else super().__call__(context, call_next))


class NormalUriResult(ResourceResult):
    def to_mcp_result(self, uri: Any) -> Any:
        return super().to_mcp_result(str(pydantic.AnyUrl(uri)))


class NormalUris(Middleware):
    """Take `file://notes.txt` for `file://notes.txt/`, which is how FastMCP lists it."""

    async def on_read_resource(self, context: Any, call_next: Any) -> Any:
        with suppress(pydantic.ValidationError):
            context.message.uri = str(pydantic.AnyUrl(context.message.uri))
        result = await call_next(context)
        return NormalUriResult(**dict(result)) if type(result) is ResourceResult else result
