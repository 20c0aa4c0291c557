"""A server on `mcp` 1.x. Arguments: a port, and one of stream, json, stateless, resumable, sse."""

import sys

import anyio
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import BaseModel


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        stream = self.events[int(last_event_id) - 1][0]
        for number, (stream_id, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and stream_id == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


class Name(BaseModel):
    name: str


port, mode = sys.argv[1:]
server = FastMCP(
    "sdk",
    port=int(port),
    log_level="CRITICAL",
    json_response=mode == "json",
    stateless_http=mode == "stateless",
    event_store=Events() if mode == "resumable" else None,
    retry_interval=50,
)


@server.tool()
async def echo(text: str) -> str:
    return text


@server.tool()
async def greet(ctx: Context) -> str:
    return f"hello {(await ctx.elicit('Who?', Name)).data.name}"


@server.tool()
async def change(ctx: Context) -> None:
    await ctx.session.send_tool_list_changed()


@server.tool()
async def hang_up(ctx: Context) -> str:
    await ctx.info("before")
    await ctx.close_sse_stream()
    await ctx.info("after")
    await anyio.sleep(0.3)
    return "done"


server.run("sse" if mode == "sse" else "streamable-http")
