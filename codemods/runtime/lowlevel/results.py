import base64
import json
from collections.abc import Callable, Iterable
from typing import Any

import jsonschema  # type: ignore[import-untyped, unused-ignore]
from mcp import types
from mcp.server import Server
from mcp.server.lowlevel.helper_types import ReadResourceContents


def call_result(value: Any) -> Any:
    """A result from content blocks, a dict of structured content, or a pair of both."""
    if isinstance(value, types.Result):
        return value
    if isinstance(value, dict):
        value = [types.TextContent(text=json.dumps(value, indent=2))], value
    if isinstance(value, tuple) and len(value) == 2:
        return types.CallToolResult(content=list(value[0]), structured_content=value[1])
    if not isinstance(value, Iterable):
        raise TypeError(f"Unexpected return type from tool: {type(value).__name__}")
    return types.CallToolResult(content=list(value))


async def checked_result(server: Server[Any], ctx: Any, name: str, value: Any) -> Any:
    """Like `call_result`, and refuses what breaks the tool's output schema."""
    result, entry = call_result(value), server.get_request_handler("tools/list")
    if result is value or entry is None:
        return result
    page: Any = await entry.handler(ctx, types.PaginatedRequestParams())
    tool = {each.name: each for each in page.tools}.get(name)
    if tool is None or tool.output_schema is None:
        return result
    if result.structured_content is None:
        problem = "outputSchema defined but no structured output returned"
        raise ValueError(f"Output validation error: {problem}")
    try:
        jsonschema.validate(result.structured_content, tool.output_schema)
    except jsonschema.ValidationError as error:
        raise ValueError(f"Output validation error: {error.message}") from error
    return result


def list_result(kind: Callable[..., types.Result], **field: Any) -> Any:
    """A result from a list, unless it is one already."""
    (value,) = field.values()
    return value if isinstance(value, types.Result) else kind(**field)


def resource_result(uri: object, value: Any) -> types.ReadResourceResult:
    """A result from text, bytes or a list of contents."""
    if not isinstance(value, Iterable):
        raise TypeError(f"Unexpected return type from read_resource: {type(value)}")
    contents = []
    for part in [ReadResourceContents(value)] if isinstance(value, str | bytes) else value:
        if isinstance(part.content, str):
            kind, body = "text/plain", {"text": part.content}
        else:
            kind, body = "application/octet-stream", {"blob": base64.b64encode(part.content).decode()}
        meta = getattr(part, "meta", None)
        contents.append({"uri": str(uri), "mimeType": part.mime_type or kind, "_meta": meta, **body})
    return types.ReadResourceResult.model_validate({"contents": contents})
