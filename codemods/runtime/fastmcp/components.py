import copy
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import fastmcp
import pydantic_core
from fastmcp import FastMCP
from fastmcp.prompts import Message, Prompt
from fastmcp.resources import Resource, ResourceTemplate
from fastmcp.server.dependencies import get_context
from fastmcp.server.middleware import Middleware, MiddlewareContext
from fastmcp.server.transforms import ToolTransform
from fastmcp.tools import Tool
from fastmcp.tools.tool_transform import ToolTransformConfig
from fastmcp.utilities.docstring_parsing import parse_docstring
from mcp import types
from pydantic import AnyUrl


def plain_resource(read: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Run a resource function on the event loop, and send any value but text or bytes as JSON."""

    @functools.wraps(read)
    async def handler(*args: Any, **kwargs: Any) -> Any:
        value = read(*args, **kwargs)
        if inspect.isawaitable(value):
            value = await value
        if isinstance(value, Resource):
            return await value.read()
        return value if isinstance(value, str | bytes) else pydantic_core.to_json(value, fallback=str).decode()

    return handler


def plain_prompt(render: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Run a prompt function on the event loop, and make a `Message` of each value that it returns."""

    def message(value: Any) -> Message:
        if isinstance(value, types.PromptMessage | Message):
            return Message(value.content, value.role)
        return Message(value if isinstance(value, str) else pydantic_core.to_json(value, fallback=str).decode())

    @functools.wraps(render)
    async def handler(*args: Any, **kwargs: Any) -> Any:
        value = render(*args, **kwargs)
        if inspect.isawaitable(value):
            value = await value
        return [message(each) for each in (value if isinstance(value, list | tuple) else [value])]

    return handler


class WholeDocstrings(Middleware):
    """Describe tools and prompts by their whole docstrings. FastMCP stops at the first section, such as Returns."""

    def __init__(self, *, unless_parameters: bool = False) -> None:
        """With `unless_parameters`, a docstring that describes parameters is left to FastMCP."""
        self.unless_parameters = unless_parameters

    async def on_list_tools(self, context: MiddlewareContext[Any], call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        return [self._described(tool) for tool in await call_next(context)]

    async def on_list_prompts(self, context: MiddlewareContext[Any], call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        return [self._described(prompt) for prompt in await call_next(context)]

    async def on_get_prompt(self, context: MiddlewareContext[Any], call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        result = await call_next(context)
        prompt = await get_context().fastmcp.get_prompt(context.message.name)
        if prompt is None or result.description != prompt.description:
            return result
        return result.model_copy(update={"description": self._described(prompt).description})

    def _described(self, component: Any) -> Any:
        if not hasattr(component, "fn"):
            return component
        parsed = parse_docstring(component.fn)
        if component.description != parsed.description or (self.unless_parameters and parsed.parameters):
            return component
        update: dict[str, Any] = {"description": inspect.getdoc(component.fn)}
        # What the docstring says of a parameter need not be said twice.
        if hasattr(component, "parameters"):
            update["parameters"] = copy.deepcopy(component.parameters)
            for name, schema in update["parameters"].get("properties", {}).items():
                if name in parsed.parameters and schema.get("description") == parsed.parameters[name]:
                    del schema["description"]
        else:
            update["arguments"] = copy.deepcopy(component.arguments)
            for argument in update["arguments"] or ():
                text = (argument.description or "").removeprefix(parsed.parameters.get(argument.name, ""))
                argument.description = text.lstrip() or None
        return component.model_copy(update=update)


def update_settings(**values: Any) -> None:
    """Set FastMCP's defaults for `run()` and `http_app()`. None leaves a setting as it is."""
    for name, value in values.items():
        if value is not None:
            setattr(fastmcp.settings, name, value)


def filter_by_tags(
    server: FastMCP[Any], include_tags: Iterable[str] | None = None, exclude_tags: Iterable[str] | None = None
) -> None:
    """Show only components with one of `include_tags`, and none with one of `exclude_tags`. None filters nothing."""
    if include_tags is not None:
        server.enable(tags=set(include_tags), only=True)
    if exclude_tags is not None:
        server.disable(tags=set(exclude_tags))


async def tools_by_name(server: FastMCP[Any]) -> dict[str, Tool]:
    return {tool.name: tool for tool in await server.list_tools(run_middleware=False)}


async def prompts_by_name(server: FastMCP[Any]) -> dict[str, Prompt]:
    return {prompt.name: prompt for prompt in await server.list_prompts(run_middleware=False)}


async def resources_by_uri(server: FastMCP[Any]) -> dict[str, Resource]:
    return {str(resource.uri): resource for resource in await server.list_resources(run_middleware=False)}


async def templates_by_uri(server: FastMCP[Any]) -> dict[str, ResourceTemplate]:
    return {template.uri_template: template for template in await server.list_resource_templates(run_middleware=False)}


async def import_components(parent: FastMCP[Any], server: FastMCP[Any], prefix: str | None = None) -> None:
    """Copy what a server has now. Unlike `mount`, this leaves its lifespan and its middleware behind."""

    def name(old: str) -> str:
        return f"{prefix}_{old}" if prefix else old

    def uri(old: object) -> str:
        return str(old).replace("://", f"://{prefix}/", 1) if prefix else str(old)

    for tool in await server.list_tools(run_middleware=False):
        parent.add_tool(tool.model_copy(update={"name": name(tool.name)}))
    for prompt in await server.list_prompts(run_middleware=False):
        parent.add_prompt(prompt.model_copy(update={"name": name(prompt.name)}))
    for resource in await server.list_resources(run_middleware=False):
        parent.add_resource(resource.model_copy(update={"uri": AnyUrl(uri(resource.uri))}))
    for template in await server.list_resource_templates(run_middleware=False):
        parent.add_template(template.model_copy(update={"uri_template": uri(template.uri_template)}))


def mount_renamed(parent: FastMCP[Any], server: FastMCP[Any], prefix: str, tool_names: Mapping[str, str]) -> None:
    """Mount a server under a namespace. The tools in `tool_names` get those names, with no namespace before them."""
    parent.mount(server, namespace=prefix)
    renames = {f"{prefix}_{old}": ToolTransformConfig(name=new) for old, new in tool_names.items()}
    parent.add_transform(ToolTransform(renames))
