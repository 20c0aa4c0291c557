import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.server import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer, ResourceSecurity
from mcp.server.mcpserver.exceptions import ResourceNotFoundError
from pydantic import AnyUrl


class MatchesPlainTemplates(MCPServer[LifespanResultT]):
    """Lets `{name}` match any text without a slash, and hands it over undecoded. The SDK follows RFC 6570."""

    def __init__(self, *args: Any, **options: Any) -> None:
        # No value holds a slash, and an id such as "u:1" would be refused as a Windows drive.
        super().__init__(*args, resource_security=ResourceSecurity(reject_absolute_paths=False), **options)

    async def read_resource(self, uri: Any, context: Any = None) -> Any:
        if context and context.protocol_version and context.request_context.method == "resources/read":
            uri = str(AnyUrl(uri))
        if any(each.uri == str(uri) for each in await super().list_resources()):
            return await super().read_resource(uri, context)
        for template in (each.uri_template for each in await super().list_resource_templates()):
            if match := re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template), str(uri)):
                escaped = {name: "%" + value.encode().hex("%") for name, value in match.groupdict().items()}
                return await super().read_resource(template.format_map(escaped), context)
        raise ResourceNotFoundError(f"Unknown resource: {uri}")


class ListsUnreadable(MCPServer[LifespanResultT]):
    """Lists a fixed URI whose handler takes a `Context` as a template that nothing matches. The SDK would not start."""

    _unreadable: tuple[types.ResourceTemplate, ...] = ()

    def resource(self, uri: str, **options: Any) -> Callable[[Any], Any]:
        register = super().resource(uri, **options)

        def decorator(fn: Any) -> Any:
            if "{" in uri or not inspect.signature(fn).parameters:
                return register(fn)
            usual = {"name": fn.__name__, "description": fn.__doc__ or "", "mime_type": "text/plain"}
            self._unreadable += (types.ResourceTemplate(uri_template=uri, **usual | options),)
            return fn

        return decorator

    async def list_resource_templates(self) -> list[types.ResourceTemplate]:
        return [*self._unreadable, *await super().list_resource_templates()]


async def normalise_uri(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
    if ctx.method == "resources/read" and ctx.params:
        with suppress(KeyError, ValueError):
            ctx = replace(ctx, params={**ctx.params, "uri": str(AnyUrl(ctx.params["uri"]))})
    return await call_next(ctx)


class NormalisesUris(MCPServer[LifespanResultT]):
    """Takes the spellings of a URL for one resource: `file://notes.txt` is `file://notes.txt/`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.middleware.append(normalise_uri)

    def add_resource(self, resource: Any) -> None:
        resource.uri = str(AnyUrl(resource.uri))
        super().add_resource(resource)
