import json
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import jsonschema
import pydantic
import pydantic_core
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_context
from fastmcp.server.middleware import Middleware
from fastmcp.server.transforms import Transform
from fastmcp.tools import FunctionTool, InputRequiredToolResult, ToolResult
from fastmcp.utilities.json_schema import compress_schema
from fastmcp.utilities.types import Audio, File, Image
from mcp import types


def schema_for(returned: Any) -> dict[str, Any] | None:
    """An output schema that names fields by their aliases. FastMCP uses their names, and has none for a bare list."""
    try:
        schema = pydantic.TypeAdapter(returned).json_schema(mode="serialization")
    except pydantic.PydanticUserError:
        return None
    if schema.get("type") != "object" and "$ref" not in schema:
        wrapper = pydantic.create_model("Result", result=(returned, ...))
        schema = wrapper.model_json_schema(mode="serialization") | {"x-fastmcp-wrap-result": True}
    return compress_schema(schema, prune_titles=True)


def schema_of_result(function: Callable[..., Any]) -> dict[str, Any] | None:
    """`schema_for` a function's return annotation, if that can have a schema."""
    tool = FunctionTool.from_function(function, name="any")
    is_sequence = (typing.get_origin(tool.return_type) or tool.return_type) in (list, tuple, Sequence)
    is_bare = is_sequence and set(typing.get_args(tool.return_type)) <= {Any, ...}
    return schema_for(tool.return_type) if tool.output_schema or is_bare else None


class CheckResults(Middleware):
    """Fail a call whose result breaks the tool's output schema, unless it has metadata other than `own_meta`."""

    def __init__(self, *, wrapped_too: bool = False) -> None:
        self.own_meta = (None, {"fastmcp": {"wrap_result": True}}) if wrapped_too else (None,)

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        result = await call_next(context)
        is_final = isinstance(result, ToolResult) and not isinstance(result, InputRequiredToolResult)
        if is_final and not result.is_error and result.meta in self.own_meta:
            tool = await get_context().fastmcp.get_tool(context.message.name)
            try:
                if tool and tool.output_schema and result.structured_content is None:
                    raise jsonschema.ValidationError("outputSchema defined but no structured output returned")
                jsonschema.validate(result.structured_content, (tool and tool.output_schema) or {})
            except jsonschema.ValidationError as error:
                raise ToolError(f"Output validation error: {error.message}") from error
        return result


class CheckArguments(Middleware):
    """Refuse arguments that break the tool's input schema, before pydantic converts them."""

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        if tool := await get_context().fastmcp.get_tool(context.message.name):
            try:
                jsonschema.validate(context.message.arguments or {}, tool.parameters)
            except jsonschema.ValidationError as error:
                raise ToolError(f"Input validation error: {error.message}") from error
        return await call_next(context)


def is_content(value: Any) -> bool:
    return isinstance(value, types.ContentBlock | Image | Audio | File)


class JsonTool(FunctionTool):
    """Send a value as it is, with its aliases and any NaN. FastMCP goes by the return annotation, and refuses NaN."""

    def convert_result(self, raw_value: Any) -> ToolResult:
        items = raw_value if isinstance(raw_value, list | tuple) else [raw_value]
        has_content = any(map(is_content, items))
        if not isinstance(raw_value, str | bytes | ToolResult | None) and (self.output_schema or not has_content):
            with suppress(pydantic_core.PydanticSerializationError):
                text = pydantic_core.to_json(raw_value).decode()
                result = super().convert_result(json.loads(text, parse_constant=lambda _: None))
                return result.model_copy(update={"content": ToolResult(raw_value if has_content else text).content})
        return super().convert_result(raw_value)


class JsonResults(Transform):
    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        tool = await call_next(name, version=version)
        return JsonTool.model_validate({**dict(tool), "return_type": Any}) if type(tool) is FunctionTool else tool


class TextTool(FunctionTool):
    """Send a value as content only: JSON text for the data in it, and then its images and the like."""

    def convert_result(self, raw_value: Any) -> ToolResult:
        items = raw_value if isinstance(raw_value, list | tuple) else [raw_value]
        data = [each for each in items if not is_content(each)]
        value = data[0] if len(data) == 1 else data or None
        text = value if isinstance(value, str | None) else pydantic_core.to_json(value, fallback=str, indent=2).decode()
        content = [] if text is None else [types.TextContent(type="text", text=text)]
        return ToolResult([*content, *filter(is_content, items)])


class TextResults(Transform):
    async def list_tools(self, tools: Sequence[Any]) -> Sequence[Any]:
        return [tool.model_copy(update={"output_schema": None}) for tool in tools]

    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        tool = await call_next(name, version=version)
        return TextTool.model_validate({**dict(tool), "output_schema": None}) if type(tool) is FunctionTool else tool
