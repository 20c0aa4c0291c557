from typing import Any

from mcp import MCPError
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import (
    ToolError,
    UnexpectedToolError,
)
from mcp.types import (
    CallToolResult,
    InputRequiredResult,
)
from pydantic import ValidationError

from codemods.runtime.mcpserver.current_context import TracksContext
from codemods.runtime.mcpserver.error_text import (
    PROTOCOL_ERRORS,
    ExplainsPromptErrors,
    ExplainsResourceErrors,
    with_rejected_input,
)
from codemods.runtime.mcpserver.event_loop import RunsOnEventLoop
from codemods.runtime.mcpserver.http_options import ServesWithHttpOptions
from codemods.runtime.mcpserver.output_schemas import KeepsOutputSchemas
from codemods.runtime.mcpserver.templates import KeepsTemplateValues


class PortedServer(
    ServesWithHttpOptions[LifespanResultT],
    ExplainsResourceErrors[LifespanResultT],
    ExplainsPromptErrors[LifespanResultT],
    TracksContext[LifespanResultT],
    RunsOnEventLoop[LifespanResultT],
    KeepsOutputSchemas[LifespanResultT],
    KeepsTemplateValues[LifespanResultT],
    MCPServer[LifespanResultT],
):
    """An MCPServer that tells clients why a tool failed. The SDK would only log the reason."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[LifespanResultT, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as error:
            raise UnexpectedToolError(f"Error executing tool {name}: {error.__cause__}") from error.__cause__
        except ToolError as error:
            if isinstance(cause := error.__cause__, ValidationError):
                raise ToolError(f"Error executing tool {name}: {with_rejected_input(cause)}") from cause
            raise
        except MCPError as error:
            if error.code in PROTOCOL_ERRORS:
                raise
            raise ToolError(f"Error executing tool {name}: {error}") from error
