"""Standalone `fastmcp`: functions that reach the server by a detour, or more than once."""

from tests.differential.feature import call, prompt, read
from tests.differential.features.fastmcp import FLAVOUR, ONLY_3
from tests.differential.features.fastmcp_forms import ON_LOOP, form

__all__ = ["FEATURES", "FLAVOUR"]

SHELF = '''
@register
def shelve(a: int) -> list:
    """Shelve it.

    Args:
        a: How many.
    """
    return [a]


@register
def miscount(a: int) -> str:
    return a
'''
SHELF_CALLS = (call("shelve", a=1), call("miscount", a=1))
TRACED = """
import functools

def traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

def register(function):
    return mcp.tool()(traced(function))
"""
REGISTRY = """
TOOLS = []

def register(function):
    TOOLS.append(function)
    return function
"""
AMENDS = """
@mcp.tool
async def share() -> float:
    return 1 / 3

async def amend():
    (await mcp.get_tool("share")).description = "A third."

asyncio.run(amend())
for tool in mcp._tool_manager._tools.values():
    tool.description = f"{tool.description} More."
"""


def detour(name, code, *probes, **options):
    return form(name, code, *probes, alone=True, **options)


FEATURES = [
    detour("traced-by-a-helper", TRACED + SHELF, *SHELF_CALLS),
    detour(
        "registry-without-the-sdk",
        """
        import registry, shelf

        for function in registry.TOOLS:
            mcp.tool(function)
        """,
        *SHELF_CALLS,
        files={"registry.py": REGISTRY, "shelf.py": f"from registry import register\n{SHELF}"},
    ),
    detour(
        "decorator-by-another-name",
        f"import functools\n\nregister = mcp.tool\nreading = functools.partial(mcp.tool, tags={{'reads'}})\n{SHELF}\n"
        f"@reading()\ndef where() -> bool:\n    return {ON_LOOP}",
        *SHELF_CALLS,
        call("where"),
    ),
    detour(
        "made-on-another-server",
        '''
        def make():
            scratch = FastMCP()

            @scratch.tool(name="made")
            def inner(a: int) -> dict[str, str]:
                """Make it.

                Args:
                    a: What of.
                """
                return {"a": a or str(threading.current_thread().name)}

            return inner

        made = make()
        mcp.add_tool(made)
        ''',
        call("made", a=0),
        call("made", a=2),
    ),
    detour(
        "registered-twice",
        """
        from fastmcp.tools import Tool

        async def look(a: int) -> int:
            return a

        mcp.tool(look, name="find", description="Finds", tags={"x"})
        mcp.add_tool(Tool.from_function(look))

        @mcp.tool(name="first", description="First")
        async def count(a: int) -> int:
            return a

        mcp.add_tool(Tool.from_function(count.fn))

        @mcp.resource("stock://all")
        def stock() -> dict:
            return {"day": datetime.date(2020, 1, 2)}

        mcp.tool(stock.fn)
        """,
        *(call(name, a=1) for name in ("find", "look", "first", "count")),
        call("stock"),
        read("stock://all"),
    ),
    detour(
        "tool-and-template",
        """
        @mcp.tool
        @mcp.resource("bins://{name}")
        def bins(name: str) -> dict:
            return {"name": name}
        """,
        call("bins", name="a"),
        read("bins://a"),
        lines=ONLY_3,
    ),
    detour(
        "resource-object",
        """
        from fastmcp.resources import FunctionResource

        def today() -> dict:
            return {"day": datetime.date(2020, 1, 2)}

        mcp.add_resource(FunctionResource(uri="day://today", name="today", fn=today))
        """,
        read("day://today"),
    ),
    detour(
        "plain-wrapper",
        TRACED.replace("return function(", f"seen.append({ON_LOOP})\n        return function(")
        + "seen = []\n\n@mcp.tool\n@traced\nasync def watched() -> list[bool]:\n    return seen",
        call("watched"),
    ),
    detour(
        "given-or-new",
        "",
        *SHELF_CALLS,
        template="from fastmcp import FastMCP\n\ngiven = None\nmcp = given or FastMCP('shop')\n"
        + SHELF.replace("@register", "@mcp.tool")
        + "\n$serve",
    ),
    detour(
        "result-from-middleware",
        """
        from fastmcp.tools.tool import ToolResult

        class Closed(Middleware):
            async def on_call_tool(self, context, call_next):
                return ToolResult(content="closed")

        mcp.add_middleware(Closed())

        @mcp.tool
        async def serve() -> str:
            return "served"
        """,
        call("serve"),
    ),
    detour(
        "private-lookup",
        """
        @mcp.tool
        async def describe() -> str:
            return (await mcp._tool_manager.get_tool("describe")).name
        """,
        call("describe"),
    ),
    detour(
        "probed-tables",
        """
        @mcp.tool
        async def census() -> list[int]:
            if hasattr(mcp, "get_tools") and hasattr(mcp, "_tool_manager"):
                return [len(await mcp.get_tools()), len(mcp._tool_manager._tools)]
            return []
        """,
        call("census"),
    ),
    detour(
        "decorator-replaced",
        "original = mcp.tool\nmcp.tool = lambda name=None: lambda function: original(function, name=name)\n"
        + SHELF.replace("@register", "@mcp.tool()")
        + f"\n@mcp.tool()\ndef where() -> bool:\n    return {ON_LOOP}",
        *SHELF_CALLS,
        call("where"),
    ),
    detour(
        "own-add-tool",
        "",
        template="""
        from fastmcp import FastMCP

        class Prefixing(FastMCP):
            def add_tool(self, tool):
                return super().add_tool(tool.model_copy(update={"name": f"shop_{tool.name}"}))

        mcp = Prefixing("shop")

        @mcp.tool
        async def ping() -> str:
            return "pong"

        $serve
        """,
        flagged="MCP506",
    ),
    detour(
        "rendered-prompt",
        """
        @mcp.prompt
        async def greeting() -> str:
            return "hello"

        @mcp.tool
        async def preview() -> list[str]:
            found, listed = await mcp.get_prompt("greeting"), (await mcp.get_prompts())["greeting"]
            texts = [each.content.text for each in await greeting.render()]
            messages = await listed.render({})
            return [*texts, (await found.render())[0].content.text, messages[-1].role]
        """,
        call("preview"),
    ),
    detour(
        "tool-object",
        f"""
        from fastmcp.tools import FunctionTool

        def raw(a: int) -> list:
            return [a, {ON_LOOP}]

        mcp.add_tool(FunctionTool(name="raw", fn=raw, parameters={{"type": "object"}}))
        """,
        call("raw", a=1),
    ),
    detour(
        "described-afterwards",
        SHELF.replace("@register", "@mcp.tool") + AMENDS,
        *SHELF_CALLS,
    ),
    detour(
        "options-from-the-first",
        """
        from fastmcp.tools import Tool

        def look(a: int) -> list:
            return [a]

        mcp.tool(look, name="find", description="Finds")
        mcp.add_tool(Tool.from_function(look))
        """,
        call("find", a=1),
        lines=ONLY_3,
    ),
    detour(
        "schema-as-a-result",
        """
        @mcp.tool
        async def weigh(a: int) -> int:
            return a

        @mcp.tool
        async def manual() -> list[dict]:
            listed = [each.to_mcp_tool().inputSchema for each in (await mcp.get_tools()).values()]
            return [*listed, weigh.parameters, (await mcp.get_tool("weigh")).parameters]
        """,
        call("manual"),
    ),
    detour(
        "model-refuses",
        """
        from pydantic import BaseModel

        class Crate(BaseModel):
            size: int

        @mcp.tool
        async def pack(size: str) -> int:
            return Crate(size=size).size
        """,
        call("pack", size="large"),
    ),
    form(
        "hints-on-a-resource",
        """
        @mcp.resource("hinted://a", annotations={"readOnlyHint": True, "idempotentHint": True}, meta={"shelf": 1})
        async def hinted() -> str:
            return "a"

        @mcp.prompt(meta={"shelf": 1})
        async def labelled() -> str:
            return "a"
        """,
        read("hinted://a"),
        prompt("labelled"),
    ),
]
