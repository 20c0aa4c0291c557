import inspect
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

from mcp import types
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import Audio, Image, MCPServer

from codemods.runtime.mcpserver.event_loop import on_event_loop


class SendsOnlyContent(MCPServer[LifespanResultT]):
    """Takes no output schema from a tool's annotation, unless the tool asks with `structured_output=True`."""

    def add_tool(self, fn: Callable[..., Any], *args: Any, **options: Any) -> None:
        options["structured_output"] = bool(options.get("structured_output"))
        super().add_tool(fn, *args, **options)


class StructuresContentBlocks(MCPServer[LifespanResultT]):
    """Sends a tool's content blocks as structured content too, which the SDK now does only on request."""

    def add_tool(self, fn: Callable[..., Any], *args: Any, **options: Any) -> None:
        parts = [inspect.signature(fn, eval_str=True).return_annotation]
        for part in parts:
            parts += get_args(part)
        has_schema = not any(each in parts for each in (Image, Audio, types.CallToolResult))
        if has_schema and options.get("structured_output") is None:
            options["structured_output"] = any(each in parts for each in get_args(types.ContentBlock)) or None
        super().add_tool(fn, *args, **options)


def nest_dict_result(fn: Callable[..., Any]) -> Any:
    """Keeps a `typing.Dict` result under the key "result", which the SDK now does only for other mappings."""
    signature, handler = inspect.signature(fn, eval_str=True), on_event_loop(fn)
    returns = signature.return_annotation
    returns, *notes = get_args(returns) if get_origin(returns) is Annotated else [returns]
    if get_origin(returns) is dict and get_args(returns) and not isinstance(returns, GenericAlias):
        nested = GenericAlias(Mapping, get_args(returns))
        handler.__signature__ = signature.replace(return_annotation=Annotated[nested, None, *notes])
    return handler


class NestsDictResults(MCPServer[LifespanResultT]):
    def add_tool(self, fn: Callable[..., Any], *args: Any, **options: Any) -> None:
        super().add_tool(nest_dict_result(fn), *args, **options)


def as_prompt_message(value: Any) -> Any:
    if isinstance(value, dict) and "content" not in value:
        raise ValueError(f"Could not convert prompt result to message: {value}")
    if isinstance(value, types.GetPromptResult | types.ContentBlock):
        return value.model_dump_json(by_alias=True, exclude={"result_type"})
    return value


class QuotesPromptResults(MCPServer[LifespanResultT]):
    """Keeps the JSON text that a prompt's result or bare content is sent as. Return messages to send those instead."""

    def add_prompt(self, prompt: Any) -> None:
        render = on_event_loop(prompt.fn)

        async def quoted(**arguments: Any) -> Any:
            result = await render(**arguments)
            return [*map(as_prompt_message, result)] if isinstance(result, list | tuple) else as_prompt_message(result)

        super().add_prompt(prompt.model_copy(update={"fn": quoted}))


def unpack_tool_result(result: types.CallToolResult | types.InputRequiredResult) -> Any:
    """A tool's content blocks, paired with its structured content if it has any."""
    if not isinstance(result, types.CallToolResult) or result.is_error or result.meta:
        return result
    return result.content if result.structured_content is None else (result.content, result.structured_content)
