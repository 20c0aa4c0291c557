"""A shelf of books, served on stdio with `mcp` 1.x."""

import anyio
from mcp import McpError, types
from mcp.server.lowlevel import Server
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.stdio import stdio_server

RESOURCE_NOT_FOUND = -32002
LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]

server = Server("bookshelf", version="1.0.0", instructions="Look after a shelf of books.")
server.experimental.enable_tasks()

shelf = {
    "emma": "A matchmaker misreads every heart, her own included.",
    "frankenstein": "A student builds a man and will not raise him.",
    "walden": "Two years in a cabin beside a pond.",
}
log_level = "info"


async def log(level: types.LoggingLevel, message: str) -> None:
    if LEVELS.index(level) >= LEVELS.index(log_level):
        await server.request_context.session.send_log_message(level=level, data=message, logger="bookshelf")


def text(message: str) -> list[types.TextContent]:
    return [types.TextContent(type="text", text=message)]


@server.set_logging_level()
async def set_logging_level(level: types.LoggingLevel) -> None:
    global log_level
    log_level = level


@server.list_resources()
async def list_resources() -> list[types.Resource]:
    return [types.Resource(uri=f"book://{title}", name=title, mimeType="text/plain") for title in shelf]


@server.read_resource()
async def read_resource(uri) -> list[ReadResourceContents]:
    title = str(uri).removeprefix("book://")
    if title not in shelf:
        raise McpError(types.ErrorData(code=RESOURCE_NOT_FOUND, message=f"Resource not found: {uri}"))
    return [ReadResourceContents(shelf[title], "text/plain")]


@server.list_tools()
async def list_tools() -> list[types.Tool]:
    return [
        types.Tool(
            name="give_away",
            description="Take a book off the shelf for good, once the user agrees.",
            inputSchema={"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]},
        ),
        types.Tool(
            name="take_stock",
            description="Count the books, in the background.",
            inputSchema={"type": "object"},
            execution=types.ToolExecution(taskSupport="required"),
        ),
    ]


@server.call_tool()
async def call_tool(name: str, arguments: dict):
    if name == "give_away":
        return await give_away(arguments["title"])
    if name == "take_stock":
        return await server.request_context.experimental.run_task(take_stock)
    raise ValueError(f"Unknown tool: {name}")


async def give_away(title: str) -> list[types.TextContent]:
    await log("debug", f"Looking for {title}")
    if title not in shelf:
        raise LookupError(f"{title} is not on the shelf")
    answer = await server.request_context.session.elicit(
        f"Give away {title}?",
        {"type": "object", "properties": {"to": {"type": "string", "description": "Who gets it"}}, "required": ["to"]},
    )
    if answer.action != "accept":
        return text(f"Kept {title}.")
    del shelf[title]
    await log("info", f"{title} has left the shelf")
    return text(f"Gave {title} to {answer.content['to']}.")


async def take_stock(task) -> types.CallToolResult:
    for title in list(shelf):
        await task.update_status(f"Dusting {title}")
        await anyio.sleep(0.05)
    return types.CallToolResult(content=text(f"There are {len(shelf)} books."))


async def main() -> None:
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
