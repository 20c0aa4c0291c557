"""Standalone `fastmcp` 2 and 3: what tools take and return."""

from textwrap import dedent

from tests.differential.feature import Feature, Flavour, Probe, call

FLAVOUR = Flavour(
    "fastmcp",
    ("fastmcp2", "fastmcp3"),
    "fastmcp4",
    """
    import asyncio
    import dataclasses
    import datetime
    import enum
    import os
    import threading
    from typing import Annotated, Any, Literal, Optional

    from fastmcp import Context, FastMCP
    from fastmcp.exceptions import ResourceError, ToolError
    from fastmcp.server.middleware import Middleware, MiddlewareContext
    from pydantic import BaseModel, ConfigDict, Field

    $before

    mcp = FastMCP("subject"$options)

    $features

    if __name__ == "__main__":
        $serve
    """,
    {
        "stdio": "mcp.run(show_banner=False)",
        "http": 'mcp.run("http", port=int(os.environ["PORT"]), show_banner=False)',
        "sse": 'mcp.run("sse", port=int(os.environ["PORT"]), show_banner=False)',
    },
)

ONLY_2, ONLY_3, STDIO, HTTP = ("fastmcp2",), ("fastmcp3",), ("stdio",), ("http",)
WORDING = "own words for refusing"
UNKNOWN = {WORDING: r"Unknown (tool|prompt|resource): "}


def returning(name, annotation, value, classes="", **options):
    """A tool that has this return annotation, and returns this expression."""
    arrow = f" -> {annotation}" if annotation else ""
    code = f"{dedent(classes)}\n\n@mcp.tool\nasync def returns_{name}(){arrow}:\n    return {value}\n"
    return Feature(f"returns-{name}", code, [call(f"returns_{name}")], transports=STDIO, **options)


FEATURES = [
    Feature(
        "echo",
        """
        @mcp.tool
        async def echo(text: str, ctx: Context) -> str:
            await ctx.info("echoing", extra={"length": len(text)})
            await ctx.report_progress(1, 2, "half")
            return text
        """,
        [call("echo", text="hi").but(hears=2), call("echo"), call("echo", text=1), call("echo", text="a", more=1)],
    ),
    Feature("unknown-tool", "", [call("nothing")], harmless=UNKNOWN),
    returning("int", "int", "1"),
    returning("float", "float", "1"),
    returning("null", "None", "None"),
    returning("optional", "Optional[str]", "None"),
    returning("unannotated", "", "[1, 'a']"),
    returning("any", "Any", "{'a': (1, 2)}"),
    returning("dict", "dict", "{1: datetime.date(2020, 1, 2)}"),
    returning("bare_list", "list", "[{'a': 1}]"),
    returning("empty_list", "list", "[]"),
    returning("any_list", "list[Any]", "[1, 'a']"),
    returning("bare_tuple", "tuple", "(1, 2)"),
    returning("aliased_list", "Rows", "[1]", "from typing import List\nRows = List[Any]"),
    returning("typed_list", "list[str]", "['a']"),
    returning("set", "set[int]", "{1}"),
    returning("bytes", "bytes", "b'abc'", lines=ONLY_3),
    returning("quoted_bytes", "bytes", "b'abc'", lines=ONLY_2, flagged="MCP521"),
    returning("date", "datetime.date", "datetime.date(2020, 1, 2)"),
    returning("bare_date", "", "datetime.date(2020, 1, 2)"),
    returning("enum", "Colour", "Colour.RED", "class Colour(enum.Enum):\n    RED = 'red'"),
    returning("dataclass", "Point", "Point(1)", "@dataclasses.dataclass\nclass Point:\n    x: int"),
    returning("nan", "dict", "{'mean': float('nan')}"),
    returning("parsed_nan", "dict", "{'mean': json.loads('NaN')}", "import json", alone=True),
    returning("overflow", "float", "1e308 * len('two')", alone=True),
    returning(
        "foreign_alias",
        "dict",
        "{'made': made()}",
        "made = __import__('pydantic').create_model('Made', by=(str, Field('a', **{'alias': 'from'})))",
        alone=True,
    ),
    returning("infinity", "", "[float('inf')]"),
    returning("object", "", "{'a': Opaque()}", "class Opaque:\n    def __str__(self):\n        return 'opaque'"),
    returning("image", "Image", "Image(data=b'1', format='png')", "from fastmcp.utilities.types import Image"),
    returning(
        "mixed",
        "",
        "['a', File(data=b'1', format='txt')]",
        "from fastmcp.utilities.types import File",
        harmless={"`resource.txt`": r"resource\.plain"},
    ),
    returning(
        "blocks", "list[TextContent]", "[TextContent(type='text', text='a')]", "from mcp.types import TextContent"
    ),
    returning(
        "bare_blocks",
        "list",
        "[mcp_types.TextContent(type='text', text='a')]",
        "from mcp import types as mcp_types",
        harmless={"Python names of their fields": r"returns_bare_blocks .*structuredContent.*meta: "},
    ),
    returning(
        "tool_result",
        "ToolResult",
        "ToolResult('a', {'b': 1}, meta={'c': 2})",
        "from fastmcp.tools.tool import ToolResult",
    ),
    returning("broken_schema", "dict[str, int]", "{'error': 'no such row'}"),
    returning("text_for_dict", "dict", "'no such row'"),
    returning("none_for_text", "str", "None"),
    returning(
        "none_for_dict", "dict", "None", harmless={WORDING: "none_for_dict .*Output validation.* became .Output"}
    ),
    returning("dict_for_text", "str", "{'a': 1}"),
    returning("error_for_list", "list[dict]", "{'error': 'no'}"),
    returning("error_for_model", "Row", "{'error': 'no'}", "class Row(BaseModel):\n    id: int"),
    returning(
        "alias", "Letter", "Letter(**{'from': 'a'})", "class Letter(BaseModel):\n    sender: str = Field(alias='from')"
    ),
    returning(
        "alias_in_dict",
        "dict",
        "{'rows': [Parcel(tracking_id='a')]}",
        """
        from pydantic.alias_generators import to_camel

        class Parcel(BaseModel):
            model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
            tracking_id: str
        """,
    ),
    returning(
        "subclass",
        "Animal",
        "Dog(name='Rex', breed='pug')",
        """
        class Animal(BaseModel):
            name: str

        class Dog(Animal):
            breed: str
        """,
    ),
    returning(
        "nested",
        "list[Tree]",
        "[Tree(children=[])]",
        "class Tree(BaseModel):\n    children: 'list[Tree]'",
        lines=ONLY_3,
    ),
    Feature(
        "parameters",
        """
        class Size(enum.Enum):
            BIG = "big"

        class Box(BaseModel):
            \"""A box.\"""
            size: Size = Size.BIG

        @mcp.tool
        async def pack(
            box: Box,
            count: Annotated[int, Field(ge=1, description="How many", title="Boxes")] = 1,
            mode: Literal["a", "b"] = "a",
            note: Annotated[str | None, "A note"] = None,
            when: datetime.date = Field(datetime.date(2020, 1, 2), description="When"),
            untyped=None,
        ) -> str:
            return f"{box} {count!r} {mode} {note} {when!r}"
        """,
        [call("pack", box={}, count="2"), call("pack", box="{}"), call("pack", box={}, count=0, mode="c")],
        transports=STDIO,
    ),
    Feature(
        "errors",
        """
        class Strict(BaseModel):
            id: int

        @mcp.tool
        async def fail(how: str) -> str:
            if how == "model":
                Strict(id=how)
            raise {"tool": ToolError("no"), "timeout": TimeoutError("slow")}.get(how, KeyError(how))
        """,
        [call("fail", how=how) for how in ("tool", "key", "model", "timeout")],
        transports=STDIO,
    ),
    Feature(
        "upstream-errors",
        """
        import httpx

        @mcp.tool
        async def upstream(status: int) -> str:
            if not status:
                raise httpx.ReadTimeout("slow")
            httpx.Response(status, request=httpx.Request("GET", "http://api.invalid")).raise_for_status()
        """,
        [call("upstream", status=status) for status in (0, 429, 500)],
        harmless={"Upstream request timed out": r"upstream-errors [12]: .*\.text: "},
        transports=STDIO,
    ),
    Feature(
        "protocol-error",
        """
        from mcp import McpError
        from mcp.types import ErrorData

        @mcp.tool
        async def refuse() -> str:
            raise McpError(ErrorData(code=-32001, message="closed"))
        """,
        [call("refuse")],
        transports=STDIO,
    ),
    Feature(
        "masked-errors",
        """
        @mcp.tool
        async def leak(n: int) -> str:
            raise ValueError("secret")
        """,
        [call("leak", n=1), call("leak", n="x")],
        options="mask_error_details=True",
        transports=STDIO,
    ),
    Feature(
        "strict-input",
        """
        @mcp.tool
        async def exact(n: int) -> int:
            return n
        """,
        [call("exact", n=1), call("exact", n="1"), call("exact", n=1.0)],
        options="strict_input_validation=True",
        transports=STDIO,
    ),
    Feature(
        "docstrings",
        '''
        @mcp.tool
        async def described(a: int, b: int = 1) -> int:
            """Adds.

            More on adding.

            Args:
                a: The first.
                b: The second.

            Returns:
                The sum.
            """
            return a + b

        @mcp.tool
        async def exemplified() -> int:
            """Counts.

            Example:
                exemplified()
            """
            return 1
        ''',
        transports=STDIO,
    ),
    Feature(
        "schema-as-result",
        '''
        from fastmcp.tools import Tool

        async def planned(day: str) -> str:
            """Plans.

            Args:
                day: Which day.

            Returns:
                The plan.
            """
            return day

        @mcp.tool
        async def describe() -> dict:
            tool = Tool.from_function(planned)
            return {"parameters": tool.parameters, "description": tool.description}
        ''',
        [call("describe")],
        transports=STDIO,
    ),
    Feature(
        "options",
        """
        @mcp.tool(
            "renamed",
            title="Other",
            tags={"a"},
            meta={"b": 1},
            annotations={"readOnlyHint": True, "title": "Annotated"},
            output_schema={"type": "object", "properties": {"n": {"type": "integer"}}},
        )
        async def original(n: Any) -> dict:
            return {"n": n}
        """,
        [call("renamed", n=1), call("renamed", n="x")],
        transports=STDIO,
    ),
    Feature(
        "extra-annotation",
        """
        @mcp.tool(annotations={"readOnlyHint": True, "needsApproval": True})
        async def gated() -> str:
            return "a"
        """,
        transports=STDIO,
        flagged="MCP108",
    ),
    Feature(
        "snake-annotation",
        """
        @mcp.tool(annotations={"read_only_hint": True})
        async def misspelled() -> str:
            return "a"
        """,
        harmless={"snake_case keyword": r"misspelled \.annotations"},
        transports=STDIO,
    ),
    Feature(
        "thread",
        """
        @mcp.tool
        def where() -> bool:
            return threading.current_thread() is threading.main_thread()
        """,
        [call("where")],
        transports=STDIO,
    ),
    Feature(
        "tool-objects",
        """
        @mcp.tool
        async def twice(x: int) -> int:
            \"""Doubles.\"""
            return 2 * x

        STEPS = {"twice": twice}

        @mcp.tool
        async def chain(x: int) -> list[str]:
            step = STEPS["twice"]
            return [str(await step.fn(x)), step.name, twice.description, *(each.name for each in [twice])]
        """,
        [call("chain", x=2)],
        lines=ONLY_2,
        transports=STDIO,
    ),
    Feature(
        "disabled-tool",
        """
        @mcp.tool(enabled=False)
        async def dormant() -> str:
            return "a"

        @mcp.tool
        async def inventory() -> dict[str, bool]:
            return {name: tool.enabled for name, tool in (await mcp.get_tools()).items()}
        """,
        [call("inventory"), call("dormant")],
        harmless=UNKNOWN,
        lines=ONLY_2,
        transports=STDIO,
        alone=True,
    ),
    Feature(
        "optional-context",
        """
        from fastmcp.server.dependencies import get_context

        @mcp.tool
        def defaulted(a: int = None, ctx: Context = None) -> str:
            return f"{a} {ctx is not None} {get_context().fastmcp.name}"

        @mcp.tool
        async def optional(ctx: Optional[Context] = None) -> bool:
            await ctx.log("a", level="warning", logger_name="shop")
            await ctx.debug("b")
            await ctx.error({"c": 1})
            return ctx is not None
        """,
        [call("defaulted"), call("defaulted", a=None), call("optional").but(hears=3)],
        transports=STDIO,
    ),
    Feature(
        "callables",
        '''
        class Till:
            """Counts."""

            def __call__(self, n: int) -> int:
                return n

            def ring(self, n: int) -> bool:
                return threading.current_thread() is threading.main_thread()

        def yields():
            yield 1

        mcp.tool(Till().__call__, name="Till")
        mcp.tool(Till().ring)
        mcp.tool(yields)
        mcp.tool(lambda n: n, name="anonymous")
        ''',
        [call("Till", n=1), call("ring", n=1), call("yields"), call("anonymous", n=1)],
        transports=STDIO,
    ),
    Feature(
        "parameter-kinds",
        """
        import pathlib
        import uuid

        @dataclasses.dataclass
        class Range:
            low: int = 0

        @mcp.tool
        async def kinds(
            session_id: str = "a",
            title: str = "b",
            path: pathlib.Path = pathlib.Path("a"),
            key: uuid.UUID | None = None,
            data: bytes = b"",
            pair: tuple[int, str] = (1, "a"),
            bounds: Range | None = None,
            rows: list[dict[str, Any]] | str = "",
            sender: Annotated[str, Field(alias="from")] = "",
            ratio: float = float("inf"),
        ) -> str:
            return repr((session_id, title, path, key, data, pair, bounds, rows, sender))
        """,
        [call("kinds"), call("kinds", data="aGk=", pair=[2, "b"], bounds={"low": "1"}, rows="[]", **{"from": "x"})],
        transports=STDIO,
    ),
    Feature(
        "calls-itself",
        """
        from fastmcp import Client

        @mcp.tool
        async def counted() -> list[int]:
            return [1]

        @mcp.tool
        async def through_client() -> str:
            async with Client(mcp) as client:
                result = await client.call_tool("counted")
                [listed] = [each for each in await client.list_tools() if each.name == "counted"]
            return f"{result.data} {result.content[0].text} {result.is_error} {listed.inputSchema['type']}"

        @mcp.tool
        async def through_object() -> str:
            result = await (await mcp.get_tool("counted")).run({})
            return f"{result.structured_content}"
        """,
        [call("through_client"), call("through_object")],
        transports=STDIO,
    ),
    Feature(
        "context",
        """
        @mcp.tool
        async def about(ctx: Context) -> list[Any]:
            meta = ctx.request_context.meta
            return [ctx.fastmcp.name, ctx.client_id, type(ctx.request_id).__name__, meta and meta.trace]
        """,
        [Probe("tools/call", {"name": "about", "_meta": {"trace": "t", "client_id": "c"}})],
        transports=STDIO,
    ),
]
