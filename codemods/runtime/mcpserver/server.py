from typing import Any

from mcp import MCPError
from mcp.server.lowlevel.server import LifespanResultT
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from codemods.runtime.mcpserver.current_context import TracksContext
from codemods.runtime.mcpserver.error_text import (
    ExplainsCompletionErrors,
    ExplainsPromptErrors,
    ExplainsResourceErrors,
    RaisesValueErrors,
    reason_for,
)
from codemods.runtime.mcpserver.event_loop import ReadsOnEventLoop, RunsOnEventLoop
from codemods.runtime.mcpserver.http_apps import BuildsOneApp, NotesHttpAddress, ServesTrailingSlash
from codemods.runtime.mcpserver.http_options import ServesWithHttpOptions
from codemods.runtime.mcpserver.output_schemas import (
    NestsDictResults,
    QuotesPromptResults,
    SendsOnlyContent,
    StructuresContentBlocks,
)
from codemods.runtime.mcpserver.uris import ListsUnreadable, MatchesPlainTemplates, NormalisesUris


class ReadsNullAsNone(MCPServer[LifespanResultT]):
    """Takes the text "null", which models send for an optional string, for None."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        for tool in await super().list_tools() if "null" in arguments.values() else ():
            known = tool.input_schema["properties"] if tool.name == name else {}
            arguments = arguments | {k: None for k in known if arguments.get(k) == "null" and "anyOf" in known[k]}
        return await super().call_tool(name, arguments, context)


class PortedServer(
    ServesWithHttpOptions[LifespanResultT],
    NotesHttpAddress[LifespanResultT],
    BuildsOneApp[LifespanResultT],
    ServesTrailingSlash[LifespanResultT],
    RaisesValueErrors[LifespanResultT],
    ExplainsResourceErrors[LifespanResultT],
    ExplainsPromptErrors[LifespanResultT],
    ExplainsCompletionErrors[LifespanResultT],
    TracksContext[LifespanResultT],
    ReadsNullAsNone[LifespanResultT],
    ListsUnreadable[LifespanResultT],
    RunsOnEventLoop[LifespanResultT],
    ReadsOnEventLoop[LifespanResultT],
    QuotesPromptResults[LifespanResultT],
    SendsOnlyContent[LifespanResultT],
    StructuresContentBlocks[LifespanResultT],
    NestsDictResults[LifespanResultT],
    MatchesPlainTemplates[LifespanResultT],
    NormalisesUris[LifespanResultT],
    MCPServer[LifespanResultT],
):
    """An MCPServer that tells clients why a tool failed. The SDK would only log the reason."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if cause := error.__cause__:
                raise type(error)(f"Error executing tool {name}: {reason_for(cause)}") from cause
            raise
        except MCPError as error:
            raise ToolError(f"Error executing tool {name}: {reason_for(error)}") from error
