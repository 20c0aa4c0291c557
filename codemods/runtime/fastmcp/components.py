import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pydantic_core
from fastmcp import FastMCP
from fastmcp.prompts import Message, Prompt
from fastmcp.resources import Resource, ResourceResult, ResourceTemplate
from fastmcp.server.providers import Provider
from fastmcp.server.transforms import ToolTransform, Transform
from fastmcp.tools import Tool
from fastmcp.tools.tool_transform import ToolTransformConfig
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
        if isinstance(value, str | bytes):
            return value
        return pydantic_core.to_json(value, fallback=str).decode()

    return handler


class PlainResources(Transform):
    """Read each resource through `plain_resource`, and list it with its own function."""

    async def get_resource(self, uri: str, call_next: Any, *, version: Any = None) -> Any:
        resource = await call_next(uri, version=version)
        if hasattr(resource, "fn"):
            return resource.model_copy(update={"fn": plain_resource(resource.fn)})
        return resource

    get_resource_template = get_resource


def typed_by_value(read: Callable[..., Any]) -> Callable[..., Any]:
    """Take the MIME type of a template's contents from the value. FastMCP takes the template's, or text/plain."""

    @functools.wraps(read)
    async def handler(*args: Any, **kwargs: Any) -> Any:
        is_async = inspect.iscoroutinefunction(read)
        value = await (read(*args, **kwargs) if is_async else asyncio.to_thread(read, *args, **kwargs))
        return value if isinstance(value, ResourceResult) else ResourceResult(value)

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


def filter_by_tags(
    server: FastMCP[Any], include_tags: Iterable[str] | None = None, exclude_tags: Iterable[str] | None = None
) -> None:
    """Show only components with one of `include_tags`, and none with one of `exclude_tags`. None filters nothing."""
    if include_tags is not None:
        server.enable(tags=set(include_tags), only=True)
    if exclude_tags is not None:
        server.disable(tags=set(exclude_tags))


async def tools_by_name(server: Provider) -> dict[str, Tool]:
    """Disabled ones too, which the server's own `list_tools()` leaves out."""
    return {tool.name: tool for tool in await Provider.list_tools(server)}


async def prompts_by_name(server: FastMCP[Any]) -> dict[str, Prompt]:
    return {prompt.name: prompt for prompt in await Provider.list_prompts(server)}


async def resources_by_uri(server: FastMCP[Any]) -> dict[str, Resource]:
    return {str(resource.uri): resource for resource in await Provider.list_resources(server)}


async def templates_by_uri(server: FastMCP[Any]) -> dict[str, ResourceTemplate]:
    return {template.uri_template: template for template in await Provider.list_resource_templates(server)}


def registered(listing: Coroutine[Any, Any, Sequence[Any]]) -> dict[str, Any]:
    """What a provider lists, by URI or by name, for code that cannot await it."""
    with ThreadPoolExecutor(1) as thread:
        components = thread.submit(asyncio.run, listing).result()
    return {str(getattr(each, "uri", getattr(each, "uri_template", each.name))): each for each in components}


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


def prefer_last_mount(parent: FastMCP[Any], *, after_own: bool = False) -> None:
    """Where names are the same, use the server that was just mounted. FastMCP uses its own, or else the first."""
    parent.providers.insert(1 if after_own else 0, parent.providers.pop())


class PrefixResourceNames(Transform):
    """Put a namespace before the names of the resources in it. FastMCP puts it in their URIs only."""

    def __init__(self, namespace: str) -> None:
        self.namespace = namespace

    async def list_resources(self, resources: Sequence[Any]) -> Sequence[Any]:
        return [self._named(each, str(each.uri)) for each in resources]

    async def list_resource_templates(self, templates: Sequence[Any]) -> Sequence[Any]:
        return [self._named(each, each.uri_template) for each in templates]

    def _named(self, resource: Any, uri: str) -> Any:
        is_inside = uri.partition("://")[2].startswith(f"{self.namespace}/")
        return resource.model_copy(update={"name": f"{self.namespace}_{resource.name}"}) if is_inside else resource
