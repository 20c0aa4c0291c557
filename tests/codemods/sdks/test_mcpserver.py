import httpx
import pytest

from tests.codemods.harness import MODERN, findings, fix, fixed_script, fixed_server, lines, project
from tests.loopback import free_port, listening
from tests.warm import warm_python


def test_error_text_threads_and_result_shapes_stay_as_they_were(tmp_path):
    files = {
        "aisles.py": "def find(number):\n    raise LookupError(f'no aisle {number}')\n",
        "server.py": """
            import sqlite3
            import time
            from typing import Dict
            from mcp.server.fastmcp import FastMCP
            import aisles

            mcp = FastMCP("shop", "Ask at the till.")
            mcp._mcp_server.version = "3.1"
            db, total = sqlite3.connect(":memory:"), 0

            @mcp.tool()
            def find(number: int) -> str:
                return aisles.find(number)

            @mcp.tool()
            def bump() -> None:
                global total
                before = total
                time.sleep(0.02)
                total = before + 1

            @mcp.tool()
            def count() -> Dict[str, int]:
                return {"total": db.execute("select ?", (total,)).fetchone()[0]}

            @mcp.tool()
            async def whoami() -> bool:
                return mcp.get_context().request_context is not None

            @mcp.resource("shop://{aisle}")
            def shelf(aisle: str) -> str:
                return aisles.find(aisle)

            @mcp.prompt()
            def greet(name: str) -> str:
                return db.execute("select ?", (name,)).fetchone()[0]

            mcp.run()
            """,
    }
    calls = [
        {"tool": "find", "arguments": {"number": 9}},
        {"tool": "find", "arguments": {"number": "nine"}},
        {"tool": "bump", "times": 10},
        {"tool": "count"},
        {"tool": "whoami"},
        {"resource": "shop://nine"},
        {"prompt": "greet", "arguments": {"name": "Ann"}},
    ]
    text = fixed_server(tmp_path, files, calls)
    assert 'mcp = PortedServer("shop", instructions="Ask at the till.", version="3.1")\n' in text


@pytest.mark.parametrize(
    "making",
    [
        'mcp = FastMCP("x", "Hello.", port=PORT, streamable_http_path="/here", json_response=True)',
        'mcp = FastMCP("x", **{"port": PORT, "instructions": "Hello."}, streamable_http_path="/here", json_response=True)',  # noqa: E501
        'mcp = FastMCP("x", "Hello.", json_response=True)\nmcp.settings.port = PORT\n'
        'settings = mcp.settings\nsettings.streamable_http_path = "/here"',
        "class Mine(FastMCP):\n    def __init__(self, port):\n"
        '        super().__init__("x", "Hello.", port=port, streamable_http_path="/here", json_response=True)\n'
        "mcp = Mine(port=PORT)",
    ],
)
def test_http_settings_still_take_effect(tmp_path, making):
    port = free_port()
    source = f"from mcp.server.fastmcp import FastMCP\nPORT = {port}\n{making}\nmcp.run('streamable-http')\n"
    assert fix(project(tmp_path, source)) == []
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    with listening([warm_python("mcp2"), "-B", "server.py"], port, cwd=tmp_path):
        reply = httpx.post(
            f"http://127.0.0.1:{port}/here",
            json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello},
            headers={"Accept": "application/json, text/event-stream"},
            trust_env=False,
        )
    assert reply.json()["result"]["instructions"] == "Hello."


def test_direct_calls_and_the_default_name(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import asyncio
        from mcp.server.fastmcp import FastMCP

        from mcp.types import TextContent

        mcp = FastMCP()

        @mcp.tool()
        def add(a: int) -> list[TextContent]:
            return [TextContent(type="text", text=str(a + 1))]

        blocks, structured = asyncio.run(mcp.call_tool("add", {"a": 1}))
        print(asyncio.run(mcp._tool_manager.call_tool("add", {"a": 2}))[0].text)
        print(asyncio.run(mcp._tool_manager.get_tool("add").run({"a": 3}))[0].text)
        print(mcp._mcp_server.name, blocks[0].text, structured["result"][0]["text"])
        """,
    )
    assert 'PortedServer(name="FastMCP")' in text


def test_handlers_on_the_inner_server(tmp_path):
    source = """
        from mcp.server.fastmcp import Context, FastMCP

        mcp = FastMCP("chatty")
        quiet = {"on": False}

        @mcp._mcp_server.set_logging_level()
        async def set_level(level):
            quiet["on"] = level == "error"

        @mcp.tool()
        async def talk(ctx: Context) -> str:
            if not quiet["on"]:
                await ctx.error("chatter")
            return "done"

        mcp.run()
        """
    text = fixed_server(tmp_path, source, [{"tool": "talk", "log_level": level} for level in ("error", "debug")])
    assert "_mcp_server" not in text


def test_the_inner_server_on_streams_of_the_projects_own(tmp_path):
    source = """
        import anyio
        from mcp import types
        from mcp.server.fastmcp import FastMCP
        from mcp.server.stdio import stdio_server

        mcp = FastMCP("own")

        @mcp.tool()
        def version() -> str:
            return f"{types.CallToolRequest in mcp._mcp_server.request_handlers}"

        async def main(number):
            inner = mcp._mcp_server
            inner.version = number
            async with stdio_server() as (read, write):
                await inner.run(read, write, inner.create_initialization_options())

        anyio.run(main, "7")
        """
    assert "inner = inner_server(mcp)" in fixed_server(tmp_path, source, [{"tool": "version"}])


def test_what_cannot_be_ported_is_reported(tmp_path):
    source = """
        from mcp.server.fastmcp import FastMCP

        class Allowing(FastMCP):
            async def call_tool(self, name, arguments):
                return (await super().call_tool(name, arguments))[0]

        app = Allowing("x").sse_app(mount_path="/a")
        """
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP204", "MCP201"]


def test_look_alikes_and_ported_code_are_left_alone(tmp_path):
    ported = "from mcp.server import MCPServer\nmcp = MCPServer('x', 'Title')\nresult = mcp.call_tool('a', {})\n"
    assert findings(project(tmp_path / "ported", ported, MODERN)) == []
    others = """
        import multiprocessing
        from django.conf import settings
        from mcp.server.fastmcp import FastMCP
        import config

        mcp = FastMCP("x")
        multiprocessing.get_context(), settings.port, config.server.settings.port, mcp.settings.debug
        """
    assert lines(project(tmp_path / "others", others), "MCP202", "MCP203") == []


@pytest.mark.parametrize("define", ["def", "async def"])
def test_template_values_are_decoded_only_by_the_handler(tmp_path, define):
    source = f"""
        from urllib.parse import unquote
        from mcp.server.fastmcp import FastMCP

        mcp = FastMCP("wiki")

        @mcp.resource("wiki://page/{{title}}/{{number}}")
        {define} page(title: str, number: int) -> str:
            return repr([title, unquote(title), number])

        @mcp.resource("wiki://front%20page")
        {define} front() -> str:
            return "Welcome."

        mcp.run()
        """
    titles = ["tea", "green%20tea", "100%2541", "a%2Fb", "caf%C3%A9", "a@b", "%FF"]
    uris = [*(f"wiki://page/{title}/2" for title in titles), "wiki://front%20page", "wiki://no%20page"]
    fixed_server(tmp_path, source, [{"resource": uri} for uri in uris])


def test_a_file_that_was_a_blob_stays_one(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import asyncio
        from pathlib import Path
        from mcp.server.fastmcp.resources import FileResource

        here = {"uri": "file:///a", "name": "a", "path": Path(__file__).resolve()}
        for resource in (
            FileResource(**here, is_binary=True),
            FileResource(**here, is_binary=False),
            FileResource(**here, mime_type="application/json"),
            FileResource(**here, mime_type="text/x-python"),
        ):
            print(type(asyncio.run(resource.read())))
        """,
    )
    assert text.count("encoding=None") == 2


def test_stricter_resources_and_forms_are_reported(tmp_path):
    source = """
        from typing import Literal
        from mcp.server.elicitation import ElicitationResult
        from mcp.server.fastmcp import Context, FastMCP
        from pydantic import BaseModel

        mcp = FastMCP("x")

        class Form(BaseModel):
            tags: list[str]
            sizes: list[Literal["s", "m"]]

        @mcp.resource("file://{path}")
        def file(path: str): ...

        @mcp.resource("user://{name}")
        def user(name: str, ctx: Context): ...

        @mcp.resource("user://me")
        async def me(ctx: Context) -> ElicitationResult:
            return isinstance(await ctx.elicit("?", Form), ElicitationResult)
        """
    assert fix(project(tmp_path, source))
    assert lines(tmp_path, "MCP206") == ['@mcp.resource("user://me")']
    assert [each.split()[0] for each in lines(tmp_path, "MCP207")] == ["tags:", "return"]


def test_state_under_the_session_object_lasts_on_stdio_and_is_reported_for_http(tmp_path):
    source = """
        from weakref import WeakKeyDictionary
        from mcp.server.fastmcp import Context, FastMCP
        from pydantic import BaseModel

        mcp = FastMCP("carts")
        carts = WeakKeyDictionary()

        class Sure(BaseModel):
            sure: bool

        @mcp.tool()
        async def add(ctx: Context) -> list[str]:
            await ctx.info("adding")
            carts.setdefault(ctx.session, []).append((await ctx.elicit("Tea?", Sure)).action)
            return carts[ctx.session]

        mcp.run({})
        """
    calls = [{"tool": "add", "answers": [{"action": action}]} for action in ("decline", "cancel")]
    assert "keep_sessions(mcp)" in fixed_server(tmp_path, source.format(""), calls)
    remaining = fix(project(tmp_path / "http", source.format("'streamable-http'")))
    assert [each.code for each in remaining] == ["MCP601"]


def test_an_override_that_guards_tools_still_guards_them(tmp_path):
    source = """
        from mcp.server.fastmcp import Context, FastMCP

        class Allowing(FastMCP):
            async def call_tool(self, name, arguments) -> list:
                if name != "read":
                    raise PermissionError(f"{name} is not allowed")
                result = await super().call_tool(name, arguments)
                return result

        mcp = Allowing("files")

        @mcp.tool()
        async def read(ctx: Context) -> str:
            await ctx.info("reading")
            return "text"

        @mcp.tool()
        def erase() -> str:
            return "erased"

        mcp.run()
        """
    assert "context=context" in fixed_server(tmp_path, source, [{"tool": "read"}, {"tool": "erase"}])
