from collections.abc import Iterable
from typing import Any

from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import (
    CallToolResult,
    GetPromptResult,
    InputRequiredResult,
)
from pydantic import AnyUrl

from codemods.runtime.lowlevel.request_context import request_ctx, track_request


class TracksContext(MCPServer[LifespanResultT]):
    """Knows the request being served, for code that is not handed its context."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.middleware.append(track_request)

    def current_context(self) -> Context[Any, Any]:
        return Context(request_context=request_ctx.get(None), mcp_server=self)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[LifespanResultT, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        return await super().call_tool(name, arguments, context or self.current_context())

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[LifespanResultT, Any] | None = None
    ) -> Iterable[ReadResourceContents] | InputRequiredResult:
        return await super().read_resource(uri, context or self.current_context())

    async def get_prompt(
        self, name: str, arguments: dict[str, Any] | None = None, context: Context[LifespanResultT, Any] | None = None
    ) -> GetPromptResult | InputRequiredResult:
        return await super().get_prompt(name, arguments, context or self.current_context())
