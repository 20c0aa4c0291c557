import base64
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import jsonschema  # type: ignore[import-untyped, unused-ignore]
from mcp import MCPError, UrlElicitationRequiredError, types
from mcp.server import HandlerResult, Server, ServerRequestContext
from mcp.server.lowlevel.helper_types import ReadResourceContents
from pydantic import AnyUrl

from codemods.runtime.lowlevel.request_context import request_ctx, serving

Handler = Callable[[ServerRequestContext[Any], Any], Awaitable[HandlerResult]]

_listed_tools: WeakKeyDictionary[Server[Any], dict[str, types.Tool]] = WeakKeyDictionary()


@contextmanager
def _answering(ctx: ServerRequestContext[Any]) -> Iterator[None]:
    """Serve a request, and tell the client why it failed. The SDK would only say "Internal server error"."""
    try:
        with serving(ctx):
            yield
    except MCPError:
        raise
    except Exception as error:
        raise MCPError(0, str(error)) from error


async def _listing(function: Callable[..., Awaitable[Any]], request: types.Request[Any, Any]) -> Any:
    """Call a listing function, with the request if it takes one to read the cursor from."""
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is parameter.empty and not str(parameter).startswith("*"):
            return await (
                function(**{name: request}) if parameter.kind is parameter.KEYWORD_ONLY else function(request)
            )
    return await function()


def list_tools_handler(list_tools: Callable[..., Awaitable[Any]], server: Server[Any]) -> Handler:
    """Answer `tools/list`, and remember the schemas that calls to `server` are checked against."""

    async def handle(ctx: ServerRequestContext[Any], params: types.PaginatedRequestParams) -> types.ListToolsResult:
        with _answering(ctx):
            result = await _listing(list_tools, types.ListToolsRequest(params=params))
            if not isinstance(result, types.ListToolsResult):
                result = types.ListToolsResult(tools=result)
                _listed_tools[server] = {}
        for tool in result.tools:
            tool.input_schema.setdefault("type", "object")  # The SDK refuses the whole list over one untyped schema.
            _listed_tools.setdefault(server, {})[tool.name] = tool
        return result

    return handle


def call_tool_handler(
    call_tool: Callable[..., Awaitable[Any]], server: Server[Any], *, validate_input: bool = True
) -> Handler:
    """Answer `tools/call`, checking the tool's schemas. A failure is a result with `isError`, for the model to read."""

    async def handle(ctx: ServerRequestContext[Any], params: types.CallToolRequestParams) -> types.Result:
        arguments = params.arguments or {}
        try:
            with serving(ctx):
                tool = await _listed_tool(ctx, server, params.name)
                if tool and validate_input:
                    _validate("Input", arguments, tool.input_schema)
                return tool_result(await call_tool(params.name, arguments), tool)
        except UrlElicitationRequiredError:
            raise
        except Exception as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    return handle


async def _listed_tool(ctx: ServerRequestContext[Any], server: Server[Any], name: str) -> types.Tool | None:
    if name not in _listed_tools.get(server, {}) and (listing := server.get_request_handler("tools/list")):
        await listing.handler(ctx, types.PaginatedRequestParams())
    return _listed_tools.get(server, {}).get(name)


def _validate(subject: str, value: Any, schema: dict[str, Any]) -> None:
    try:
        jsonschema.validate(value, schema)
    except jsonschema.ValidationError as error:
        raise ValueError(f"{subject} validation error: {error.message}") from error


def tool_result(value: Any, tool: types.Tool | None) -> types.Result:
    """Build a result from content blocks, a dict of structured content, or a pair of both."""
    if isinstance(value, types.Result):
        return value
    if isinstance(value, tuple) and len(value) == 2:
        content, structured = value
    elif isinstance(value, dict):
        content, structured = [types.TextContent(text=json.dumps(value, indent=2))], value
    elif isinstance(value, Iterable):
        content, structured = value, None
    else:
        raise TypeError(f"Unexpected return type from tool: {type(value).__name__}")
    if tool and tool.output_schema is not None:
        if structured is None:
            raise ValueError("Output validation error: outputSchema defined but no structured output returned")
        _validate("Output", structured, tool.output_schema)
    return types.CallToolResult(content=list(content), structured_content=structured)


def list_prompts_handler(list_prompts: Callable[..., Awaitable[Any]]) -> Handler:
    async def handle(ctx: ServerRequestContext[Any], params: types.PaginatedRequestParams) -> types.ListPromptsResult:
        with _answering(ctx):
            result = await _listing(list_prompts, types.ListPromptsRequest(params=params))
            return result if isinstance(result, types.ListPromptsResult) else types.ListPromptsResult(prompts=result)

    return handle


def get_prompt_handler(get_prompt: Callable[..., Awaitable[types.GetPromptResult]]) -> Handler:
    async def handle(ctx: ServerRequestContext[Any], params: types.GetPromptRequestParams) -> types.GetPromptResult:
        with _answering(ctx):
            return await get_prompt(params.name, params.arguments)

    return handle


def list_resources_handler(list_resources: Callable[..., Awaitable[Any]]) -> Handler:
    async def handle(ctx: ServerRequestContext[Any], params: types.PaginatedRequestParams) -> types.Result:
        with _answering(ctx):
            result = await _listing(list_resources, types.ListResourcesRequest(params=params))
            return result if isinstance(result, types.Result) else types.ListResourcesResult(resources=result)

    return handle


def list_resource_templates_handler(list_templates: Callable[[], Awaitable[list[types.ResourceTemplate]]]) -> Handler:
    async def handle(ctx: ServerRequestContext[Any], params: types.PaginatedRequestParams) -> types.Result:
        with _answering(ctx):
            return types.ListResourceTemplatesResult(resource_templates=await list_templates())

    return handle


def read_resource_handler(read_resource: Callable[..., Awaitable[Any]]) -> Handler:
    """Answer `resources/read` from a function that takes an `AnyUrl` and returns text, bytes or contents."""

    async def handle(ctx: ServerRequestContext[Any], params: types.ReadResourceRequestParams) -> types.Result:
        uri = AnyUrl(params.uri)
        with _answering(ctx):
            try:
                result = await read_resource(uri)
            except MCPError as error:
                if error.code == types.INVALID_PARAMS and error.data is None:  # not found: say which one
                    raise MCPError(error.code, error.message, {"uri": params.uri}) from error
                raise
            if not isinstance(result, Iterable):
                raise TypeError(f"Unexpected return type from read_resource: {type(result)}")
            parts = [ReadResourceContents(result)] if isinstance(result, str | bytes) else result
            return types.ReadResourceResult(contents=[_resource_contents(str(uri), part) for part in parts])

    return handle


def _resource_contents(uri: str, part: ReadResourceContents) -> types.TextResourceContents | types.BlobResourceContents:
    content, meta = part.content, getattr(part, "meta", None)
    if isinstance(content, str):
        return types.TextResourceContents(uri=uri, text=content, mime_type=part.mime_type or "text/plain", _meta=meta)
    mime_type = part.mime_type or "application/octet-stream"
    return types.BlobResourceContents(uri=uri, blob=base64.b64encode(content).decode(), mime_type=mime_type, _meta=meta)


def completion_handler(complete: Callable[..., Awaitable[types.Completion | None]]) -> Handler:
    async def handle(ctx: ServerRequestContext[Any], params: types.CompleteRequestParams) -> types.CompleteResult:
        with _answering(ctx):
            completion = await complete(params.ref, params.argument, params.context)
            return types.CompleteResult(completion=completion or types.Completion(values=[]))

    return handle


def set_level_handler(set_level: Callable[..., Awaitable[object]]) -> Handler:
    """Answer `logging/setLevel`, which only clients older than 2026-07-28 send."""

    async def handle(ctx: ServerRequestContext[Any], params: types.SetLevelRequestParams) -> None:
        with _answering(ctx):
            await set_level(params.level)

    return handle


def progress_handler(on_progress: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[None]]:
    """Receive `notifications/progress`, which only clients older than 2026-07-28 send."""

    async def handle(ctx: ServerRequestContext[Any], params: types.ProgressNotificationParams) -> None:
        await on_progress(params.progress_token, params.progress, params.total, params.message)

    return handle


def message_handler(function: Callable[..., Awaitable[Any]], message_type: Callable[..., object]) -> Any:
    """Adapt a function that takes a whole request or notification, and not only its params."""

    async def handle(ctx: ServerRequestContext[Any], params: Any) -> Any:
        with _answering(ctx):
            return await function(message_type(params=params))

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
