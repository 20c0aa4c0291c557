from collections.abc import Callable
from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.resources import ResourceTemplate


class KeepsTemplateValues(MCPServer[LifespanResultT]):
    """Hands over a template's values as the client sent them. The SDK would percent-decode them."""

    def resource(self, uri: str, **options: Any) -> Callable[[Any], Any]:
        register = super().resource(uri, **options)

        def decorator(fn: Any) -> Any:
            register(fn)
            if template := self._resource_manager._templates.get(uri):
                self._resource_manager._templates[uri] = UndecodedTemplate(**dict(template))
            return fn

        return decorator


class UndecodedTemplate(ResourceTemplate):
    """Leaves percent-escapes in the values that it matches. The SDK's path checks still see them decoded."""

    def matches(self, uri: str) -> dict[str, str | list[str]] | None:
        decoded = super().matches(uri)
        return decoded and (self.parsed_template.match(uri.replace("%", "%25")) or decoded)
