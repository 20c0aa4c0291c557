import inspect
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import Audio, Image, MCPServer
from mcp.types import (
    CallToolResult,
    ContentBlock,
    InputRequiredResult,
)

from codemods.runtime.mcpserver.event_loop import async_wrapper


class KeepsOutputSchemas(MCPServer[LifespanResultT]):
    """Keeps the shape of each tool's structured content."""

    def add_tool(self, fn: Callable[..., Any], *args: Any, **options: Any) -> None:
        if options.get("structured_output") is None and returns_content_blocks(fn):
            options["structured_output"] = True
        super().add_tool(nest_dict_result(fn), *args, **options)


def nest_dict_result(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a `typing.Dict` result under the key "result", which the SDK now does only for other mappings."""
    signature = inspect.signature(fn, eval_str=True)
    returns = signature.return_annotation
    returns = get_args(returns)[0] if get_origin(returns) is Annotated else returns
    if get_origin(returns) is not dict or isinstance(returns, GenericAlias) or not get_args(returns):
        return fn
    handler = async_wrapper(fn)
    handler.__signature__ = signature.replace(return_annotation=GenericAlias(Mapping, get_args(returns)))
    return handler  # type: ignore[no-any-return]


def returns_content_blocks(fn: Callable[..., Any]) -> bool:
    """Whether `fn` returns content blocks, for which the SDK now sends structured content only on request."""
    pending = [inspect.signature(fn, eval_str=True).return_annotation]
    for annotation in pending:
        pending += get_args(annotation)
    return any(block in pending for block in get_args(ContentBlock)) and Image not in pending and Audio not in pending


def unpack_tool_result(result: CallToolResult | InputRequiredResult) -> Any:
    """A tool's content blocks, paired with its structured content if it has any."""
    if not isinstance(result, CallToolResult) or result.is_error or result.meta:
        return result
    return result.content if result.structured_content is None else (result.content, result.structured_content)
