import functools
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
from fastmcp.tools import FunctionTool, ToolResult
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
        schema = wrapper.model_json_schema(mode="serialization")
        schema["x-fastmcp-wrap-result"] = True
    return compress_schema(schema, prune_titles=True)


@functools.cache
def schema_of_result(function: Callable[..., Any]) -> dict[str, Any] | None:
    """`schema_for` a function's return annotation, if that can have a schema."""
    tool = FunctionTool.from_function(function, name="any")
    is_sequence = (typing.get_origin(tool.return_type) or tool.return_type) in (list, tuple, Sequence)
    is_bare = is_sequence and set(typing.get_args(tool.return_type)) <= {Any, ...}
    return schema_for(tool.return_type) if tool.output_schema or is_bare else None


class SchemasOfResults(Transform):
    async def list_tools(self, tools: Sequence[Any]) -> Sequence[Any]:
        return [self._with_schema(tool) for tool in tools]

    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        return self._with_schema(await call_next(name, version=version))

    def _with_schema(self, tool: Any) -> Any:
        if isinstance(tool, FunctionTool):
            tool.output_schema = schema_of_result(tool.fn)
        return tool


def check_schema(side: str, value: Any, schema: dict[str, Any]) -> None:
    if value is None:
        raise ToolError(f"{side} validation error: outputSchema defined but no structured output returned")
    try:
        jsonschema.validate(value, schema)
    except jsonschema.ValidationError as error:
        raise ToolError(f"{side} validation error: {error.message}") from error


class CheckResults(Middleware):
    """Fail a call whose result breaks its output schema, unless the result has `meta`."""

    def __init__(self, *, wrapped_too: bool = False) -> None:
        self.ignored_meta = {"fastmcp"} if wrapped_too else set()

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        result = await call_next(context)
        if type(result) is ToolResult and not result.is_error:
            tool = await get_context().fastmcp.get_tool(context.message.name)
            if tool and tool.output_schema and {*(result.meta or ())} <= self.ignored_meta:
                check_schema("Output", result.structured_content, tool.output_schema)
        return result


class CheckArguments(Middleware):
    """Refuse arguments that break the input schema, before pydantic converts them."""

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        if tool := await get_context().fastmcp.get_tool(context.message.name):
            check_schema("Input", context.message.arguments or {}, tool.parameters)
        return await call_next(context)


class JsonTool(FunctionTool):
    """Send data as it is, with its aliases and any NaN. FastMCP goes by the annotation, and refuses NaN."""

    def convert_result(self, raw_value: Any) -> ToolResult:
        items = raw_value if isinstance(raw_value, list | tuple) else [raw_value]
        is_data = not any(isinstance(each, types.ContentBlock) for each in items)
        if is_data and not isinstance(raw_value, str | bytes | ToolResult | None):
            with suppress(pydantic_core.PydanticSerializationError):
                text = pydantic_core.to_json(raw_value).decode()
                data = json.loads(text, parse_constant=lambda _: None)
                result = super().convert_result(data)
                result.content = ToolResult(text).content
                return result
        return super().convert_result(raw_value)


class JsonResults(Transform):
    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        tool = await call_next(name, version=version)
        if type(tool) is not FunctionTool:
            return tool
        return JsonTool.model_validate({**dict(tool), "return_type": Any})


def is_content(value: Any) -> bool:
    return isinstance(value, types.ContentBlock | Image | Audio | File)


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
        for tool in tools:
            tool.output_schema = None
        return tools

    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        tool = await call_next(name, version=version)
        return TextTool.model_validate({**dict(tool), "output_schema": None}) if type(tool) is FunctionTool else tool
