"""Standalone `fastmcp`: middleware, mounting, proxies and lifespans."""

from tests.differential.feature import Feature, Probe, call, prompt, read
from tests.differential.features.fastmcp import FLAVOUR, ONLY_2, STDIO, WORDING

__all__ = ["FEATURES", "FLAVOUR"]

PARTS = """
    @mcp.tool
    async def add(n: int) -> int:
        return 1 // n

    @mcp.resource("public://hours")
    async def hours() -> str:
        return "9 to 5"

    @mcp.prompt
    async def hello() -> str:
        return "hello"
"""
LIFESPAN = """
    from contextlib import asynccontextmanager

    def opens(name):
        @asynccontextmanager
        async def lifespan(server):
            yield {"database": name}

        return lifespan
"""


def hooked(name, body, *probes, **options):
    """A server with a middleware that has this body."""
    code = f"{PARTS}\n    class Hook(Middleware):{body}\n    mcp.add_middleware(Hook())"
    return Feature(f"middleware-{name}", code, [*probes], **{"transports": STDIO, "alone": True} | options)


FEATURES = [
    hooked(
        "uri",
        """
        async def on_read_resource(self, context, call_next):
            uri = context.message.uri
            if uri.scheme != "public" or not context.message.uri.host:
                raise ResourceError("not for you")
            return await call_next(context)
        """,
        read("public://hours"),
        read("private://hours"),
    ),
    hooked(
        "refusal",
        """
        async def on_call_tool(self, context, call_next):
            if context.message.arguments["n"] == 1:
                raise PermissionError("not for you")
            if context.message.arguments["n"] == 2:
                raise ToolError("not for you")
            return await call_next(context)
        """,
        *(call("add", n=n) for n in (1, 2, 3)),
    ),
    hooked(
        "exception-type",
        """
        async def on_call_tool(self, context, call_next):
            from pydantic import ValidationError

            try:
                return await call_next(context)
            except ValidationError as error:
                raise ToolError(f"{error.error_count()} bad arguments") from error
            except ToolError as error:
                raise ToolError(f"caused by {type(error.__cause__).__name__}") from error
        """,
        call("add", n="x"),
        call("add", n=0),
    ),
    hooked(
        "request-gate",
        """
        async def on_request(self, context, call_next):
            if context.method not in ("initialize", "tools/list", "tools/call", "prompts/get"):
                raise PermissionError("not for you")
            return await call_next(context)
        """,
        call("add", n=1),
        prompt("hello"),
        read("public://hours"),
    ),
    hooked(
        "result",
        """
        async def on_call_tool(self, context, call_next):
            result = await call_next(context)
            result.content[0].text += "!"
            return result

        async def on_list_tools(self, context, call_next):
            return [tool for tool in await call_next(context) if tool.key != "add"]
        """,
        call("add", n=1),
    ),
    hooked(
        "prompt-result",
        """
        async def on_get_prompt(self, context, call_next):
            result = await call_next(context)
            result.messages[0].content.text += "!"
            return result
        """,
        prompt("hello"),
    ),
    Feature(
        "middleware-stock",
        PARTS
        + """
    from fastmcp.server.middleware.error_handling import ErrorHandlingMiddleware
    from fastmcp.server.middleware.logging import LoggingMiddleware
    from fastmcp.server.middleware.timing import TimingMiddleware

    for each in (ErrorHandlingMiddleware(), TimingMiddleware(), LoggingMiddleware(include_payloads=True)):
        mcp.add_middleware(each)
        """,
        [call("add", n=1), call("add", n=0), call("add", n="x"), call("nothing"), read("no://thing")],
        harmless={WORDING: r"stock [34]: .*\.text: |stock 5: .*error.code"},
        transports=STDIO,
        alone=True,
    ),
    Feature(
        "mount-order",
        """
        standard, regional = FastMCP("standard"), FastMCP("regional")

        @mcp.tool(name="rate", description="own")
        async def own_rate() -> str:
            return "own"

        @standard.tool(name="rate", description="standard")
        async def standard_rate() -> str:
            return "standard"

        @regional.tool(name="rate", description="regional")
        async def regional_rate() -> str:
            return "regional"

        mcp.mount(standard)
        mcp.mount(regional)
        """,
        [call("rate")],
        transports=STDIO,
        alone=True,
    ),
    Feature(
        "mount-prefix",
        '''
        part = FastMCP("part")

        @part.tool
        def inner(n: int) -> list:
            """Counts.

            Returns:
                Numbers.
            """
            return [1 // n]

        @part.resource("data://a/{b}")
        async def inner_template(b: str) -> str:
            return b

        @part.resource("data://c")
        async def inner_resource() -> str:
            return "c"

        @part.prompt
        async def inner_prompt() -> str:
            return "p"

        mcp.mount(part, "part")
        ''',
        [
            call("part_inner", n=1),
            call("part_inner", n=0),
            read("data://part/a/b"),
            read("data://part/c"),
            prompt("part_inner_prompt"),
        ],
        transports=STDIO,
        alone=True,
    ),
    *(
        Feature(
            f"mounted-lifespan{suffix}",
            f"""
            part = FastMCP("part"{own})

            @part.tool
            async def wipe(ctx: Context) -> str:
                return str(ctx.request_context.lifespan_context)

            mcp.mount(part, "part")
            """,
            [call("part_wipe")],
            before=LIFESPAN,
            options='lifespan=opens("orders")',
        )
        for suffix, own in (("", ', lifespan=opens("scratch")'), ("-inherited", ""))
    ),
    Feature(
        "mount-masked",
        """
        part = FastMCP("part")

        class Counts(Middleware):
            async def on_call_tool(self, context, call_next):
                seen.append(context.message.name)
                return await call_next(context)

        @part.tool
        async def divide(n: int, ctx: Context) -> str:
            return f"{1 // n} {seen}"

        seen = []
        part.add_middleware(Counts())
        mcp.add_middleware(Counts())
        mcp.mount(part, "part")
        """,
        [call("part_divide", n=1), call("part_divide", n=0)],
        options="mask_error_details=True",
        transports=STDIO,
    ),
    Feature(
        "mounted-context",
        """
        part = FastMCP("part")

        @part.tool
        async def where(ctx: Context) -> str:
            return ctx.fastmcp.name

        mcp.mount(part, "part")
        """,
        [call("part_where")],
        lines=ONLY_2,
        transports=STDIO,
        flagged="MCP514",
    ),
    Feature(
        "mounted-routes",
        """
        from starlette.responses import PlainTextResponse

        part = FastMCP("part")

        @part.custom_route("/part", methods=["GET"])
        async def route(request):
            return PlainTextResponse("ok")

        mcp.mount(part, "part")
        """,
        [Probe("GET /part")],
        transports=("http",),
        alone=True,
    ),
    hooked(
        "lookup",
        """
        async def on_call_tool(self, context, call_next):
            tool = await context.fastmcp_context.fastmcp.get_tool(context.message.name)
            if not tool.enabled or "private" in tool.tags:
                raise ToolError("not for you")
            context.message.arguments["n"] = 1
            return await call_next(context)
        """,
        call("add", n=0),
        lines=ONLY_2,
    ),
    Feature(
        "proxy",
        """
        behind = FastMCP("behind")

        @behind.tool
        async def far(n: int) -> list:
            return [1 // n]

        mcp.mount(FastMCP.as_proxy(behind), "proxied")
        """,
        [call("proxied_far", n=1), call("proxied_far", n=0)],
        harmless={"a `title` from their name": r"proxied_far \.title: nothing"},
        transports=STDIO,
        alone=True,
    ),
    Feature(
        "duplicate",
        """
        @mcp.tool(name="same")
        async def earlier() -> int:
            return 1

        @mcp.tool(name="same")
        async def later() -> int:
            return 2
        """,
        [call("same")],
        transports=STDIO,
    ),
    Feature(
        "transformed-tool",
        """
        from fastmcp.tools import Tool
        from fastmcp.tools.tool_transform import ArgTransform

        @mcp.tool(tags={"base"}, description="Searches")
        def search(q: str, limit: int = 5) -> str:
            return f"{q} {limit} {threading.current_thread() is threading.main_thread()}"

        mcp.add_tool(Tool.from_tool(search, name="find", transform_args={"q": ArgTransform(name="query")}))
        """,
        [call("find", query="a")],
        lines=ONLY_2,
        transports=STDIO,
    ),
]
