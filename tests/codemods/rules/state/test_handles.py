"""Session state on a rewritten HTTP server: who reads what, with and without `--unsafe-fixes`."""

import os
import subprocess
from contextlib import ExitStack, closing, contextmanager
from textwrap import dedent

import pytest

from tests.codemods.harness import LEGACY, fix, project
from tests.codemods.rules.questions.asking import eventually
from tests.differential.client import Client
from tests.differential.feature import Probe, call
from tests.differential.recording import _await_port
from tests.differential.wire import Http
from tests.loopback import free_port
from tests.warm import warm_python

LIFESPAN = """
    import gc, os
    from contextlib import asynccontextmanager

    left, by_key = [], {}

    @asynccontextmanager
    async def lifespan(server):
        own = {"basket": []}
        yield own
        left.extend(own["basket"])

    def put(basket, item):
        basket.append(item)
        return " ".join(basket)
"""
TOOLS = """
    @mcp.tool()
    async def in_lifespan(item: str, ctx: Context) -> str:
        return put(ctx.request_context.lifespan_context["basket"], item)

    @mcp.tool(name="by_object")
    async def other_name(item: str, ctx: Context) -> str:
        return put(by_key.setdefault(ctx.session, []), item)

    @mcp.tool()
    async def by_header(item: str, ctx: Context) -> str:
        return put(by_key.setdefault(ctx.request_context.request.headers["mcp-session-id"], []), item)

    @mcp.tool()
    async def abandoned() -> str:
        gc.collect()
        return " ".join(left)
"""
SERVERS = {
    "MCPServer": f"""
    from mcp.server.fastmcp import Context, FastMCP
    {LIFESPAN}
    mcp = FastMCP("shop", lifespan=lifespan, port=int(os.environ["PORT"]))
    {TOOLS}
    mcp.run(transport="streamable-http")
    """,
    "fastmcp": f"""
    from fastmcp import Context, FastMCP
    {LIFESPAN}
    mcp = FastMCP("shop", lifespan=lifespan)
    {TOOLS}
    mcp.run(transport="http", port=int(os.environ["PORT"]), show_banner=False)
    """,
    "low-level": f"""
    import uvicorn
    from mcp import types
    from mcp.server import Server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
    from starlette.applications import Starlette
    from starlette.routing import Mount
    {LIFESPAN}
    server = Server("shop", lifespan=lifespan)

    @server.list_tools()
    async def tools():
        names = ("in_lifespan", "by_object", "by_header", "abandoned")
        return [types.Tool(name=name, inputSchema={{"type": "object", "maxProperties": 1}}) for name in names]

    @server.call_tool()
    async def dispatch(name, arguments):
        gc.collect()
        ctx, said = server.request_context, " ".join(left)
        if name == "in_lifespan":
            said = put(ctx.lifespan_context["basket"], arguments["item"])
        elif name == "by_object":
            said = put(by_key.setdefault(ctx.session, []), arguments["item"])
        elif name == "by_header":
            said = put(by_key.setdefault(ctx.request.headers["mcp-session-id"], []), arguments["item"])
        return [types.TextContent(type="text", text=said)]

    manager = StreamableHTTPSessionManager(app=server)
    app = Starlette(routes=[Mount("/", app=manager.handle_request)], lifespan=lambda app: manager.run())
    uvicorn.run(app, port=int(os.environ["PORT"]))
    """,
}
STATEFUL = ("in_lifespan", "by_object", "by_header")


@contextmanager
def callers(folder, flavour):
    port, python = free_port(), warm_python("fastmcp4" if flavour == "fastmcp" else "mcp2")
    with ExitStack() as stack:
        env = os.environ | {"PORT": str(port)}
        process = stack.enter_context(subprocess.Popen([python, "-B", "server.py"], cwd=folder, env=env))
        stack.callback(process.kill)
        _await_port(process, port)

        def connect(modern):
            client = Client(stack.enter_context(closing(Http(port, "/mcp"))), modern)
            client.open({})
            return client

        yield connect


def said(client, tool, **arguments):
    return client.play(call(tool, **arguments))["result"]["content"][0]["text"]


def required(client):
    tools = client.play(Probe("tools/list"))["result"]["tools"]
    return {each["name"] for each in tools if "session" in each["inputSchema"].get("required", ())}


@pytest.mark.parametrize("flavour", SERVERS)
def test_state_stays_private_and_then_moves_under_handles(tmp_path, flavour):
    project(tmp_path, dedent(SERVERS[flavour]), "fastmcp==2.12.5" if flavour == "fastmcp" else LEGACY)
    assert [(each.code, each.fix) for each in fix(tmp_path)] == [(f"MCP60{n}", "unsafe") for n in "412"]
    with callers(tmp_path, flavour) as connect:
        mine, yours, modern = connect(False), connect(False), connect(True)
        turns = ((mine, "tea"), (yours, "jam"), (modern, "ham"), (modern, "oil"), (mine, "egg"))
        for tool in STATEFUL[:2]:
            assert [said(who, tool, item=item) for who, item in turns] == ["tea", "jam", "ham", "oil", "tea egg"]

    assert fix(tmp_path, unsafe_fixes=True) == []
    with callers(tmp_path, flavour) as connect:
        old, new = connect(False), connect(True)
        assert (required(old), required(new)) == (set(), {*STATEFUL, "close_session"})
        mine, yours = (new.play(call("open_session"))["result"]["structuredContent"] for _ in "ab")
        for tool in STATEFUL:
            turns = ((mine, "tea"), (yours, "jam"), (mine, "egg"))
            assert [said(new, tool, item=item, **who) for who, item in turns] == ["tea", "jam", "tea egg"]
            assert [said(old, tool, item=item) for item in "ab"] == ["a", "a b"]
            assert "Call open_session" in said(new, tool, item="x")
        assert "closed" in said(new, "close_session", **yours)
        assert "Call open_session" in said(new, "in_lifespan", item="x", **yours)
        eventually(lambda: said(new, "abandoned") == "jam")
        if flavour != "fastmcp":  # It holds on to a session's objects for longer.
            said(brief := connect(False), "in_lifespan", item="oat")
            brief.wire.request("DELETE", "/mcp", {})
            eventually(lambda: said(new, "abandoned") == "jam oat")


def test_a_tool_that_asks_keeps_its_handle(tmp_path):
    source = f"""
    from mcp.server.fastmcp import Context, FastMCP
    from pydantic import BaseModel
    {LIFESPAN}
    mcp = FastMCP("shop", lifespan=lifespan, port=int(os.environ["PORT"]))

    class Choice(BaseModel):
        item: str

    @mcp.tool()
    async def choose(ctx: Context) -> str:
        reply = await ctx.elicit("Which?", Choice)
        if reply.action == "accept":
            reply = await ctx.elicit("And?", Choice)
        return put(ctx.request_context.lifespan_context["basket"], reply.data.item)

    mcp.run(transport="streamable-http")
    """
    assert fix(project(tmp_path, source), unsafe_fixes=True) == []
    with callers(tmp_path, "MCPServer") as connect:
        client = connect(True)
        choose = call("choose", **client.play(call("open_session"))["result"]["structuredContent"])
        for item, basket in (("tea", "tea"), ("jam", "tea jam")):
            reply = client.play(choose.but(answers=[{"action": "accept", "content": {"item": item}}] * 2))
            assert reply["result"]["content"][0]["text"] == basket
