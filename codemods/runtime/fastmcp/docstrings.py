import inspect
from collections.abc import Sequence
from typing import Any

from fastmcp.server.transforms import Transform
from fastmcp.utilities.docstring_parsing import parse_docstring
from fastmcp.utilities.json_schema import compress_schema


def with_whole_docstring(tool: Any) -> Any:
    """FastMCP cuts a docstring off at its first section, and moves what it says of parameters into their schemas."""
    if hasattr(tool, "fn"):
        parsed = parse_docstring(tool.fn)
        if tool.description == parsed.description:
            tool.description = inspect.getdoc(tool.fn)
        signature = str(inspect.signature(tool.fn))
        for name, text in parsed.parameters.items():
            schema = tool.parameters.get("properties", {}).get(name, {})
            if schema.get("description") == text and repr(text) not in signature:
                del schema["description"]
    return tool


def with_open_schema(tool: Any) -> Any:
    if hasattr(tool, "fn"):
        tool.parameters = compress_schema(tool.parameters, prune_additional_properties=True)
    return tool


class OpenSchemas(Transform):
    """FastMCP puts `additionalProperties: false` in each input schema."""

    async def list_tools(self, tools: Sequence[Any]) -> Sequence[Any]:
        return [with_open_schema(tool) for tool in tools]

    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        return with_open_schema(await call_next(name, version=version))


class WholeToolDocstrings(Transform):
    async def list_tools(self, tools: Sequence[Any]) -> Sequence[Any]:
        return [with_whole_docstring(tool) for tool in tools]

    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        return with_whole_docstring(await call_next(name, version=version))


class WholePromptDocstrings(Transform):
    """FastMCP cuts a docstring off at its first section, and moves what it says of parameters into the arguments."""

    async def list_prompts(self, prompts: Sequence[Any]) -> Sequence[Any]:
        return [self._whole(prompt) for prompt in prompts]

    async def get_prompt(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        return self._whole(await call_next(name, version=version))

    def _whole(self, prompt: Any) -> Any:
        if hasattr(prompt, "fn"):
            parsed = parse_docstring(prompt.fn)
            if prompt.description == parsed.description:
                prompt.description = inspect.getdoc(prompt.fn)
            for each in prompt.arguments or ():
                text = parsed.parameters.get(each.name)
                if text and each.description and repr(text) not in str(inspect.signature(prompt.fn)):
                    each.description = each.description.removeprefix(text).lstrip() or None
        return prompt


class UncutDocstrings(Transform):
    """FastMCP cuts a docstring off at a section such as Returns. Send it whole, unless it describes parameters."""

    async def list_tools(self, tools: Sequence[Any]) -> Sequence[Any]:
        return [self._uncut(tool) for tool in tools]

    async def list_prompts(self, prompts: Sequence[Any]) -> Sequence[Any]:
        return [self._uncut(prompt) for prompt in prompts]

    async def get_prompt(self, name: str, call_next: Any, *, version: Any = None) -> Any:
        return self._uncut(await call_next(name, version=version))

    def _uncut(self, component: Any) -> Any:
        parsed = parse_docstring(component.fn) if hasattr(component, "fn") else None
        if parsed and not parsed.parameters and component.description == parsed.description:
            component.description = inspect.getdoc(component.fn)
        return component
