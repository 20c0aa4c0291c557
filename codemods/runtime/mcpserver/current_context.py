from typing import Any

from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import Context, MCPServer

from codemods.runtime.lowlevel.request_context import request_ctx, track_request


class TracksContext(MCPServer[LifespanResultT]):
    """Knows the request being served, for code that is not handed its context."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.middleware.append(track_request)

    def current_context(self) -> Context[Any, Any]:
        return Context(request_context=request_ctx.get(None), mcp_server=self)

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        return await super().call_tool(name, arguments, context or self.current_context())

    async def read_resource(self, uri: Any, context: Any = None) -> Any:
        return await super().read_resource(uri, context or self.current_context())

    async def get_prompt(self, name: str, arguments: Any = None, context: Any = None) -> Any:
        return await super().get_prompt(name, arguments, context or self.current_context())
