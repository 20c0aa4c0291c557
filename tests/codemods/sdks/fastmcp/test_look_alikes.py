"""Code that only resembles what has changed, and code that is written for `fastmcp` 4."""

import pytest

from tests.codemods.sdks.fastmcp import V2, V3, V4, found, with_head

OTHER_OBJECTS = """
    import asyncio
    import httpx
    import requests

    class Survey:
        settings = {}
        def sample(self, size): ...
        def get_state(self, key): ...
        def get_tools(self): ...
        def remove_tool(self, name): ...
        def tool(self, function, enabled=True): ...
        def disable(self): ...

    class Shop(FastMCP):
        def __init__(self, port, **kwargs):
            super().__init__(**kwargs)
            self.settings = Survey()
        def get_tools(self): ...

    ctx, shop = Survey(), Shop(port=1)
    ctx.sample(3), ctx.get_state("a"), ctx.get_tools(), ctx.remove_tool("a")
    ctx.disable(), ctx.tool(print, enabled=False)
    shop.get_tools(), shop.settings.port
    requests.Session().mount("https://", adapter)
    folders = {"_fastmcp": 1}

    @mcp.tool(description="Given")
    async def draw(frame):
        '''Draw.

        Returns:
            A row.
        '''
        try:
            await httpx.AsyncClient().get(URL)
        except httpx.ConnectError:
            print(frame.sample(1), draw.__name__)

    @mcp.tool
    def blocking():
        asyncio.run(draw(None))

    @mcp.resource("notes://{day}")
    async def notes(day: str) -> str:
        return day
"""

THE_OTHER_FASTMCP = """
    from mcp.server.fastmcp import Context, FastMCP

    mcp = FastMCP("shop", port=1)

    @mcp.tool()
    def count(ctx: Context):
        mcp.remove_tool("count")
        return ctx.elicit("Sure?", Answer), mcp.settings.port
"""

ON_3 = """
    @mcp.tool
    def count(size: int):
        '''Count.

        Args:
            size: How far.

        Returns:
            The count.
        '''
        mcp.add_tool(count)

    @mcp.resource("shop://stock")
    def stock():
        return {"flour": 1}

    mcp.mount(other, "a", tool_names={"b": "c"})
    mcp.run(transport="http", host="0.0.0.0")
"""

ON_4 = """
    import asyncio
    import os

    from fastmcp.exceptions import NotFoundError
    from fastmcp.prompts import Message
    from fastmcp.server.auth.providers.github import GitHubProvider
    from fastmcp_tasks import TasksExtension
    from mcp.types import ToolListChangedNotification

    mcp.add_extension(TasksExtension())
    auth = GitHubProvider(client_id=os.environ["FASTMCP_SERVER_AUTH_GITHUB_CLIENT_ID"], client_secret=KEY, base_url=URL)

    @mcp.tool(task=True)
    async def slow(): ...

    @mcp.tool
    def count():
        '''Count.

        Returns:
            The count.
        '''
        mcp.disable(names={"count"})

    @mcp.tool
    async def ask(ctx: Context):
        await asyncio.gather(ctx.set_state("a", 1, serializable=False), ctx.get_state("b"))
        await mcp.notify_tools_changed()
        await ctx.send_notification(ToolListChangedNotification())
        try:
            if await mcp.get_tool("count") is None:
                return (await ctx.read_resource("file://a")).contents[0]
        except NotFoundError:
            pass
        if ctx.request_context.protocol_version < "2026":
            return await ctx.elicit("Sure?", bool)

    @mcp.resource("file://{path*}")
    def read(path: str):
        return {"path": path}

    @mcp.prompt
    def greet():
        return [Message("Hello")]

    def tags(tool):
        return tool.meta.get("fastmcp") or tool.meta.get("_fastmcp")
"""


@pytest.mark.parametrize(
    ("code", "pin"),
    [(with_head(OTHER_OBJECTS), V2), (THE_OTHER_FASTMCP, "mcp<2"), (with_head(ON_3), V3), (with_head(ON_4), V4)],
    ids=["other objects", "the other FastMCP", "unchanged since 3", "written for 4"],
)
def test_left_alone(tmp_path, code, pin):
    assert [each for each in found(tmp_path, code, pin) if each[0] != "MCP516" or pin != V2] == []


def test_an_unguarded_question_is_an_error_on_4_too(tmp_path):
    code = with_head('@mcp.tool\nasync def ask(ctx: Context):\n    await ctx.elicit("Sure?", bool)\n')
    assert found(tmp_path, code, V4) == [("MCP501", 'await ctx.elicit("Sure?", bool)')]


@pytest.mark.parametrize(
    ("use", "may_fail"),
    [
        ("print(box.size)", False),
        ("print(Box(), Box(size=0))", False),
        ("print(Box(size=text))", True),
        ("print(Box(**box.extra))", True),
        ("print(Box.parse_raw(text))", True),
        ("load(Box, text)", True),
    ],
)
def test_a_model_that_takes_no_data_needs_no_middleware(tmp_path, use, may_fail):
    files = {
        "boxes.py": "from pydantic import BaseModel\n\nclass Box(BaseModel):\n    size: int = 1\n",
        "server.py": "from boxes import Box\n"
        + with_head(f"@mcp.tool\nasync def pack(box: Box | None, text: str) -> None:\n    {use}\n"),
    }
    assert bool(found(tmp_path, files, V3, "MCP522")) == may_fail


def test_other_things_render_and_have_parameters(tmp_path):
    code = """
        import inspect

        class Page:
            async def render(self): ...

        async def show(template):
            signature = inspect.signature((await mcp.get_tool("show")).fn)
            print(signature.parameters, await template.render(), await Page().render())

        @mcp.tool
        async def ping() -> None: ...
    """
    assert found(tmp_path, with_head(code), V2, "MCP509", "MCP512") == []
