"""Standalone `fastmcp`: the ways of writing a server that the rewrites have to follow."""

from tests.differential.feature import Feature, call, prompt, read
from tests.differential.features.fastmcp import FLAVOUR, ONLY_2, ONLY_3, STDIO

__all__ = ["FEATURES", "FLAVOUR"]

YES, NO = {"action": "accept", "content": {"value": True}}, {"action": "decline"}
SUBSCRIBED = {"the id of its subscription": r"notifications\[\d\]\.params: nothing became \{\}"}
ASKS = """
    @mcp.tool
    async def ask(ctx: Context) -> str:
        return (await ctx.elicit("Sure?", bool)).action
"""
ON_LOOP = "threading.current_thread() is threading.main_thread()"
PANTRY = '''
    from fastmcp import Context, FastMCP
    from fastmcp.exceptions import McpError
    from fastmcp.server.middleware import Middleware
    from mcp.types import ErrorData, ToolListChangedNotification

    import counter

    ledger = []


    class Audit(Middleware):
        async def on_call_tool(self, context, call_next):
            ledger.append(context.message.name)
            await context.fastmcp_context.set_state("keeper", "Cy", serializable=False)
            return await call_next(context)


    mcp = FastMCP("pantry", middleware=[Audit()])
    cellar = FastMCP("cellar")


    @mcp.tool
    async def clear(shelves: list[str], ctx: Context) -> list[str]:
        """Clear shelves.

        Returns:
            The ledger.
        """
        for shelf in shelves:
            ledger.append(f"looked at {shelf}")
            if await counter.confirm(ctx, shelf):
                ledger.append(f"cleared {shelf}")
        return ledger


    @mcp.tool
    async def label(item: str, ctx: Context) -> str:
        """Write a label.

        Args:
            item: What it is for.

        Returns:
            The label.
        """
        roots = await ctx.list_roots()
        reply = await ctx.sample(
            f"a label for {item}",
            max_tokens=20,
        )
        return f"{reply.text} in {[str(root.uri) for root in roots]}"


    @cellar.tool
    async def uncork(ctx: Context) -> str:
        ledger.append("fetched")
        await ctx.set_state("bottle", "red")
        answer = await ctx.elicit("Uncork?")
        state = [await ctx.get_state(key) for key in ("keeper", "bottle")]
        return f"{answer.action} {ledger.count('fetched')} {state}"


    @mcp.tool
    async def raw(ctx: Context) -> str:
        return (await ctx.session.elicit("Raw?", {"type": "object", "properties": {}})).action


    @mcp.prompt
    async def greeting(ctx: Context) -> str:
        return f"Hello {(await ctx.elicit('Name?', str)).data}"


    @mcp.tool
    async def restock(ctx: Context) -> str:
        await ctx.send_notification(ToolListChangedNotification())
        await ctx.session.send_resource_list_changed()
        return "restocked"


    @mcp.tool
    def refuse() -> str:
        return str(McpError(ErrorData(code=-32000, message="closed")).error.code)


    mcp.mount(cellar, prefix="cellar")
    $serve
'''
EXTRAS = f"""
import threading

def register(app):
    @app.tool
    def extra():
        return {ON_LOOP}
"""
COUNTER = """
async def confirm(ctx, shelf):
    answer = await ctx.elicit(f"Clear {shelf}?", response_type=bool)
    return answer.action == "accept" and answer.data
"""
MILL = '''
    from __future__ import annotations

    import datetime
    import sqlite3

    from fastmcp import Context, FastMCP
    from fastmcp.prompts import Message
    from fastmcp.server.middleware import Middleware
    from mcp.types import PromptMessage, TextContent
    from pydantic import BaseModel

    database = sqlite3.connect(":memory:")
    mcp = FastMCP("mill", port=9000, on_duplicate_tools="error", exclude_tags={"secret"})
    yard = FastMCP("yard")


    class Sack(BaseModel):
        packed: datetime.date


    class Stock:
        items = ["flour"]


    class Badge(Middleware):
        async def on_call_tool(self, context, call_next):
            context.fastmcp_context.set_state("stock", Stock())
            return await call_next(context)


    mcp.add_middleware(Badge())


    @mcp.tool
    def weigh(grams: int, unit: str = "g") -> str:
        """Weigh flour.

        Args:
            grams: How much.

        Example:
            weigh(3)
        """
        return f"{database.execute('select ?', [grams]).fetchone()[0]} {unit}"


    @mcp.tool(exclude_args=["miller"])
    def sign(ctx: Context, miller: str = "Bo") -> str:
        return f"{miller} {ctx.get_state('stock').items} {ctx.get_state('none')}"


    @mcp.tool(tags={"secret"})
    def recipe() -> str:
        return "rye"


    @mcp.tool(enabled=False)
    def sift() -> str:
        return "sifted"


    @mcp.tool
    async def open_up(ctx: Context) -> list[str]:
        sift.enable()
        await ctx.send_prompt_list_changed()
        contents = await ctx.read_resource("mill://name")
        return [weigh.fn(2), weigh.name, contents[0].content, str(sack.fn("x").packed), *sorted(await yard.get_tools())]


    @mcp.resource("mill://name")
    def name() -> str:
        return database.execute("select 'Old Mill'").fetchone()[0]


    @mcp.resource("mill://sacks/{number}")
    def sack(number: str) -> Sack:
        return Sack(packed=datetime.date(2020, 1, 2))


    @mcp.prompt
    def order(flour, ctx: Context):
        """Order flour.

        Args:
            flour: Which kind.
        """
        return [PromptMessage(role="assistant", content=TextContent(type="text", text=flour)), Message("Thanks")]


    @yard.tool
    def sweep() -> str:
        return "swept"


    @yard.tool
    def rake() -> str:
        return "raked"


    mcp.mount(yard, prefix="yard", tool_names={"rake": "tidy"})
    $serve
'''


def form(name, code, *probes, lines=ONLY_2, **options):
    return Feature(f"form-{name}", code, [*probes], lines=lines, transports=STDIO, **options)


def asking(name, code, **options):
    return form(name, f"{code}\n{ASKS}", call("ask").but(answers=(YES,)), lines=ONLY_3, alone=True, **options)


FEATURES = [
    form(
        "pantry",
        "",
        call("clear", shelves=["top", "low"]).but(answers=(YES, NO)),
        call("label", item="jam"),
        call("cellar_uncork").but(answers=({"action": "accept", "content": {}},)),
        call("raw"),
        call("refuse"),
        call("restock").but(hears=2),
        prompt("greeting").but(answers=({"action": "accept", "content": {"value": "Ann"}},)),
        lines=ONLY_3,
        template=PANTRY,
        harmless=SUBSCRIBED,
        files={"counter.py": COUNTER},
    ),
    form(
        "mill",
        "",
        call("weigh", grams=3),
        call("sign"),
        call("open_up").but(hears=2),
        *map(call, ("sift", "tidy", "yard_sweep")),
        *map(read, ("mill://name", "mill://sacks/1")),
        prompt("order", flour="rye"),
        template=MILL,
        harmless=SUBSCRIBED,
    ),
    asking("computed-middleware", "", options="middleware=list([Middleware()])"),
    asking(
        "own-constructor",
        """
    class Shop(FastMCP):
        def __init__(self):
            super().__init__("subject")

    mcp = Shop()
        """,
    ),
    asking("taken-name", "    def elicit(): ..."),
    form(
        "handed-on",
        """
        async def relay(sample):
            return (await sample("x")).text

        @mcp.tool
        async def handed(ctx: Context) -> str:
            return await relay(ctx.sample) if hasattr(ctx, "sample") else "none"
        """,
        call("handed"),
        lines=ONLY_3,
    ),
    form(
        "mixin",
        f"""
        from fastmcp.contrib.mcp_mixin import MCPMixin, mcp_tool

        class Tools(MCPMixin):
            @mcp_tool()
            def mixed(self) -> list:
                return [{ON_LOOP}]

            @mcp_tool(enabled=False)
            def unmixed(self): ...

        Tools().register_all(mcp)
        """,
        call("mixed"),
    ),
    form(
        "called-resources",
        f"""
        import functools

        @mcp.resource("cached://a")
        @functools.wraps(lambda: None, assigned=())
        def cached() -> str:
            return str({ON_LOOP})

        def passed():
            return {{"day": datetime.date(2020, 1, 2)}}

        mcp.resource("passed://a")(passed)

        @mcp.tool
        async def calls_resources() -> str:
            return f"{{cached.fn()}} {{passed()}}"
        """,
        read("cached://a"),
        read("passed://a"),
        call("calls_resources"),
    ),
    form(
        "listed-resources",
        f"""
        @mcp.resource("listed://a")
        def listed() -> dict:
            return {{"on the loop": {ON_LOOP}, "day": datetime.date(2020, 1, 2)}}

        @mcp.resource("listed://b/{{n}}")
        def listed_template(n: int):
            return [n, {ON_LOOP}]

        @mcp.tool
        async def peek() -> dict:
            return (await mcp.get_resources())["listed://a"].fn()
        """,
        read("listed://a"),
        read("listed://b/1"),
        call("peek"),
        alone=True,
    ),
    form(
        "enabled-by-condition",
        """
        QUOTED = "a.b"
        WANTED = False

        @mcp.tool(QUOTED, enabled=WANTED or not QUOTED)
        async def conditional(): ...
        """,
    ),
    form(
        "registered-in-a-loop",
        f'''
        def first_looped(a: int) -> list:
            """First.

            Args:
                a: A number.
            """
            return [a, {ON_LOOP}]

        def second_looped() -> str:
            return "b"

        for looped in (first_looped, second_looped):
            mcp.tool(description="Given")(looped)
        ''',
        call("first_looped", a=1),
        call("second_looped"),
    ),
    form(
        "given-to-the-constructor",
        "",
        call("given"),
        lines=FLAVOUR.lines,
        before=f'''
        def given() -> list:
            """Lists.

            Returns:
                A list.
            """
            return [{ON_LOOP}]
        ''',
        options="tools=[given]",
    ),
    form(
        "added",
        """
        async def added() -> list:
            return [1]

        mcp.add_tool(added)
        """,
        call("added"),
        lines=ONLY_3,
    ),
    form(
        "own-decorator",
        """
        def exposed(**options):
            return mcp.tool(tags={"exposed"}, **options)

        @exposed(title="Rows")
        async def rows() -> list:
            return [1]

        @exposed()
        async def count() -> int:
            return 1
        """,
        call("rows"),
        call("count"),
        lines=FLAVOUR.lines,
        alone=True,
    ),
    form(
        "described-twice",
        '''
        @mcp.tool
        async def twice_described(a: Annotated[int, Field(description="A number.")], b: int) -> int:
            """Adds.

            Args:
                a: A number.
                b: Another.
            """
            return a + b
        ''',
    ),
    form(
        "guarded",
        """
        import functools

        def guarded(function):
            @functools.wraps(function)
            async def guard(*args, **kwargs):
                return {"error": "read-only"}

            return guard

        @mcp.tool
        @guarded
        async def erase() -> str:
            return "erased"
        """,
        call("erase"),
        alone=True,
    ),
    form(
        "private-tables",
        """
        @mcp.tool
        def census() -> str:
            tools = mcp._tool_manager._tools
            return f"{len(tools)} {tools['census'].name} {[*mcp._prompt_manager._prompts]}"

        assert "census" in mcp._tool_manager._tools
        """,
        call("census"),
        alone=True,
    ),
    form(
        "subclass",
        f"""
        class Shop(FastMCP):
            def __init__(self, port):
                super().__init__("subject", port=port, include_tags={{"a"}}, on_duplicate_tools="error")

            def tool(self, *args, **kwargs):
                return super().tool(*args, **kwargs)

        mcp = Shop(port=1)

        @mcp.tool(tags={{"a"}})
        def shown() -> bool:
            return {ON_LOOP}

        @mcp.tool()
        def hidden(): ...
        """,
        call("shown"),
        alone=True,
    ),
    form(
        "subclass-without-options",
        f"""
        class Stall(FastMCP):
            def tool(self, function):
                return super().tool(function)

        mcp = Stall("subject", include_fastmcp_meta=True, tool_serializer=None)

        @mcp.tool
        def plain() -> bool:
            return {ON_LOOP}
        """,
        call("plain"),
        alone=True,
    ),
    form(
        "other-module",
        """
        import extras

        extras.register(mcp)
        """,
        call("extra"),
        files={"extras.py": EXTRAS},
    ),
    form(
        "proxy-class",
        """
        from fastmcp import Client
        from fastmcp.server.proxy import FastMCPProxy

        @mcp.tool
        async def behind() -> str:
            return "a"

        mcp = FastMCPProxy(client_factory=Client(mcp).new, name="subject")
        """,
        call("behind"),
        alone=True,
    ),
    form(
        "openapi-class",
        """
        import httpx
        from fastmcp.server.openapi import FastMCPOpenAPI

        paths = {"/a": {"get": {"operationId": "a", "responses": {}}}}
        spec = {"openapi": "3.1.0", "info": {"title": "api", "version": "1"}, "paths": paths}
        transport = httpx.MockTransport(lambda request: httpx.Response(200, json={"a": 1}))
        mcp = FastMCPOpenAPI(spec, httpx.AsyncClient(base_url="http://api.invalid", transport=transport))
        """,
        call("a"),
        alone=True,
    ),
]
