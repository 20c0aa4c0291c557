"""Tools of `mcp`'s `FastMCP`: what they return, what they take, how they fail and where they run."""

from dataclasses import replace

from tests.differential.feature import Feature, Probe, call
from tests.differential.features.mcpserver import FLAVOUR, SINCE_1_9, SINCE_1_20

__all__ = ["FEATURES", "FLAVOUR"]


def returning(name, annotation, value, definitions="", **more):
    arrow = annotation and f" -> {annotation}"
    code = f"{definitions}\n@mcp.tool()\nasync def gives_{name}(){arrow}:\n    return {value}"
    return Feature(f"returns-{name}", code, [call(f"gives_{name}")], **more)


def taking(name, parameter, *values, definitions="", **more):
    code = f"{definitions}\n@mcp.tool()\nasync def takes_{name}({parameter}):\n    return repr(locals())"
    key = parameter.partition(":")[0].partition("=")[0]
    calls = [call(f"takes_{name}", **{key: each}) for each in values]
    return Feature(f"takes-{name}", code, [*calls, call(f"takes_{name}")], **more)


def raising(name, error, imports="", **more):
    code = f"{imports}\n@mcp.tool()\nasync def raises_{name}() -> str:\n    raise {error}"
    return Feature(f"raises-{name}", code, [call(f"raises_{name}")], **more)


TEXT = 'types.TextContent(type="text", text="a")'
HARMLESS = {
    "returns-partial": {"leaves out a key": r"returns-partial .*: null became nothing"},
    "returns-lacking": {"leaves out a key": r"returns-lacking "},
    "returns-undeclared_text": {"names the type": r"error for DictModel.* became .*error for dict\["},
    "returns-jpg": {"`image/jpg`": r'"image/jpg" became "image/jpeg"'},
    "returns-object": {"has no JSON form": r"returns-object "},
    "returns-bare_alias": {"NaN in a model's field": r'returns-bare_alias .*"NaN" became null'},
    "returns-early_result": {"`CallToolResult`": r"returns-early_result "},
    "takes-optional_text": {"JSON text for a string parameter": r"takes-optional_text [23]:"},
    "takes-either": {"JSON text for a string parameter": r"takes-either [23]:"},
    "annotations-snake-case": {"snake_case keyword": r"peek \.annotations\."},
}
RETURNS = [
    returning("text", "str", '"é ☃"'),
    returning("number", "float", "1"),
    returning("flag", "bool", "True"),
    returning("nothing", "None", "None"),
    returning("optional", "str | None", "None"),
    returning("unannotated", "", '{"a": [1, None], "é": "☃"}'),
    returning("any", "Any", '{"a": 1}'),
    returning("bytes", "bytes", 'b"abc"'),
    returning("dict", "dict", '{"a": 1}'),
    returning("list", "list", "[1, [2, 3], None]"),
    returning("empty", "list[str]", "[]"),
    returning("tuple", "tuple[int, str]", '(1, "a")'),
    returning("set", "set[int]", "{1}"),
    returning("mapping", "dict[str, Any]", '{"a": None}'),
    returning("int_keys", "dict[int, str]", '{1: "a"}'),
    returning("old_dict", "Dict[str, Any]", '{"a": 1}'),
    returning("old_bare_dict", "Dict", '{"a": 1}'),
    returning("old_bare_list", "List", "[1]"),
    returning("old_list", "List[Dict[str, int]]", '[{"a": 1}]'),
    returning("quoted", '"Dict[str, int]"', '{"a": 1}'),
    returning("annotated", 'Annotated[Dict[str, int], Field(description="Counts")]', '{"a": 1}'),
    returning("alias", "Json", '{"a": 1}', "Json = Dict[str, Any]"),
    returning("union", "Union[Dict[str, Any], str]", '{"a": 1}'),
    returning("nan", "float", 'float("nan")'),
    returning("nan_inside", "dict[str, float]", '{"a": float("inf"), "b": float("nan")}'),
    returning("nan_in_any", "dict[str, Any]", '{"a": float("nan")}'),
    returning("parsed_nan", "", '{"a": json.loads("NaN")}', "import json"),
    returning(
        "held_alias", "dict[str, Any]", '{"a": Bag()}', 'class Bag(BaseModel):\n    by: int = Field(1, alias="x")'
    ),
    returning("bare_alias", "", "Tin()", 'class Tin(BaseModel):\n    by: float = Field(float("nan"), alias="x")'),
    returning("date", "datetime.date", "datetime.date(2020, 1, 2)"),
    returning("dates", "dict[str, Any]", '{"a": datetime.datetime(2020, 1, 2), "b": {1}}'),
    returning("enum", "Tone", "Tone.LOW", 'class Tone(enum.Enum):\n    LOW = "low"'),
    returning("model", "Pet", 'Pet(name="a")', "class Pet(BaseModel):\n    name: str\n    age: int | None = None"),
    returning("model_as_dict", "Pen", '{"ink": "3"}', "class Pen(BaseModel):\n    ink: int"),
    returning("aliased", "Mail", 'Mail(**{"from": "a"})', 'class Mail(BaseModel):\n    by: str = Field(alias="from")'),
    returning("dataclass", "Spot", "Spot(1)", "@dataclasses.dataclass\nclass Spot:\n    x: int\n    y: int = 0"),
    returning("typed_dict", "Row", '{"a": 1, "b": 2}', 'class Row(TypedDict):\n    """A row."""\n\n    a: int'),
    returning("partial", "Part", '{"a": 1}', "class Part(TypedDict, total=False):\n    a: int\n    b: int | None"),
    returning("rows", "list[Cell]", '[{"a": 1}]', "class Cell(TypedDict):\n    a: int"),
    returning("lacking", "Bit", '{"a": 1}', "class Bit(TypedDict, total=False):\n    a: int\n    b: int"),
    returning("generator", "", "(each for each in [1, 2])"),
    returning("surrogate", "", '{"a": b"\\xff".decode("latin-1"), "big": 2**70}'),
    returning("decimal", "dict[str, Any]", '{"a": __import__("decimal").Decimal("1.10")}'),
    returning("optional_model", "Optional[Cup]", "Cup()", "class Cup(BaseModel):\n    size: int = 1"),
    returning("subclass", "Base", "Sub()", "class Base(BaseModel): ...\nclass Sub(Base):\n    more: int = 1"),
    returning("bare_tuple", "tuple", "(1, 2)"),
    returning("any_mapping", "dict[Any, Any]", "{1: 2}"),
    returning("ordered", "__import__('typing').OrderedDict[str, int]", '{"a": 1}'),
    returning("mixed_blocks", "list[types.TextContent | str]", f'[{TEXT}, "b"]', alone=True, transports=("stdio",)),
    returning("empty_text", "str", '""'),
    returning("object", "", "Odd()", 'class Odd:\n    def __str__(self):\n        return "odd"'),
    returning("undeclared", "str", '{"a": 1}'),
    returning("undeclared_none", "list[str]", "None"),
    returning("undeclared_text", "dict[str, int]", '"It failed"'),
    returning("block", "types.TextContent", TEXT),
    returning("blocks", "list[types.TextContent]", f"[{TEXT}]"),
    returning("blocks_alias", "Reply", f"[{TEXT}]", "Reply = List[types.TextContent | types.ImageContent]"),
    returning("image", "Image", 'Image(data=b"a", format="png")', "from mcp.server.fastmcp import Image"),
    returning("jpg", "", 'Picture(data=b"a", format="jpg")', "from mcp.server.fastmcp import Image as Picture"),
    returning(
        "result",
        "types.CallToolResult",
        f'types.CallToolResult(content=[{TEXT}], structuredContent={{"a": 1}}, isError=True, _meta={{"b": 2}})',
        lines=SINCE_1_20,
    ),
    returning("early_result", "", f"types.CallToolResult(content=[{TEXT}], isError=True)", lines=("mcp1.9",)),
    returning(
        "embedded",
        "",
        'types.EmbeddedResource(type="resource", resource=types.TextResourceContents(uri="note://a/b", text="a"))',
    ),
]

PARAMETERS = [
    taking("text", "value: str", "a", "12", 12, None),
    taking("optional_text", "value: str | None = None", "null", '{"a": 1}', "[1]", "true"),
    taking("number", "value: int = 1", "2", 2.0, 2.5, True, "a"),
    taking("untyped", "value=None", "[1]", 3),
    taking("list", "value: list[int]", "[1]", ["a", "b"], 1),
    taking("mapping", "value: dict[str, int] = {}", '{"a": 1}', {"a": "x", "b": "y"}),
    taking("choice", 'value: Literal["a", "b"] = "a"', "b", "c"),
    taking("bounded", 'value: Annotated[int, Field(gt=0, description="How many")] = 1', 0),
    taking("field", 'value: int = Field(3, description="How many")', 4),
    taking("date", "value: Optional[datetime.date] = None", "2020-01-02", "soon"),
    taking("model", "value: Box", {"w": 1}, '{"w": 2}', {}, definitions="class Box(BaseModel):\n    w: int"),
    taking("either", "value: int | str = 1", "2", "null", "[1]"),
    taking("any", "value: Any = 1", "null", "{}", "2"),
    taking("flag", "value: bool = False", "true", "yes", 1),
    taking("optional_list", "value: list[str] | None = None", "null", "a", '["a"]'),
    taking("noted", 'value: Annotated[str, Field(description="Text")] = ""', "a", "12"),
    taking("reserved", "schema: str = 'a'", "b", lines=SINCE_1_20),
]

ERRORS = [
    raising("value", 'ValueError("no aisle 9")'),
    raising("key", 'KeyError("a")'),
    raising("silent", "RuntimeError()"),
    raising("tool", 'ToolError("no")', "from mcp.server.fastmcp.exceptions import ToolError"),
    raising("resource", 'ResourceError("no")', "from mcp.server.fastmcp.exceptions import ResourceError"),
    raising("protocol", 'McpError(types.ErrorData(code=-32602, message="no"))', "from mcp import McpError"),
    raising("invalid", 'Lid(size="a")', "class Lid(BaseModel):\n    size: int"),
    Feature(
        "raises-validator",
        """
        from pydantic import field_validator

        class Even(BaseModel):
            number: int

            @field_validator("number")
            @classmethod
            def is_even(cls, number):
                raise ValueError("odd")

        @mcp.tool()
        async def halve(value: Even):
            return value
        """,
        [call("halve", value={"number": 1})],
    ),
    Feature(
        "raises-nested",
        """
        @mcp.tool()
        async def inner():
            raise LookupError("deep")

        @mcp.tool()
        async def outer():
            await mcp.call_tool("inner", {})
        """,
        [call("outer")],
    ),
]

ON_MAIN_THREAD = "threading.current_thread() is threading.main_thread()"
THREADS = [
    Feature(
        "thread-decorated",
        f"import threading\n@mcp.tool()\ndef plain():\n    return {ON_MAIN_THREAD}",
        [call("plain")],
    ),
    Feature(
        "thread-called-too",
        f"""
        import threading

        @mcp.tool()
        def shared():
            return {ON_MAIN_THREAD}

        @mcp.tool()
        def sharing():
            return [shared()]
        """,
        [call("shared"), call("sharing")],
    ),
    Feature(
        "thread-added",
        f"""
        import threading

        class Desk:
            def method(self, text: str = "a") -> bool:
                "Documented."
                return {ON_MAIN_THREAD}

        mcp.add_tool(Desk().method)
        mcp.tool(name="anonymous")(lambda: {ON_MAIN_THREAD})
        """,
        [call("method"), call("anonymous")],
    ),
    Feature(
        "thread-wrapped",
        f"""
        import functools
        import threading

        def shouting(function):
            @functools.wraps(function)
            def wrapper():
                return str(function()).upper()
            return wrapper

        @mcp.tool()
        @shouting
        def wrapped():
            return {ON_MAIN_THREAD}
        """,
        [call("wrapped")],
    ),
    Feature(
        "thread-constructor",
        "",
        [call("listed")],
        SINCE_1_9,
        ("stdio",),
        before=f"""
        import threading
        from mcp.server.fastmcp.tools import Tool

        def listed() -> Dict[str, bool]:
            return {{"main": {ON_MAIN_THREAD}}}
        """,
        options="tools=[Tool.from_function(listed)]",
    ),
    Feature(
        "function-taken-back",
        """
        @mcp.tool()
        def double(number: int) -> Dict[str, int]:
            return {"twice": 2 * number}

        @mcp.tool()
        async def through():
            tools = {each.name: each.fn for each in mcp._tool_manager.list_tools()}
            return [tools["double"](2), mcp._tool_manager._tools["double"].fn(3)]
        """,
        [call("through")],
        transports=("stdio",),
        alone=True,
    ),
    Feature(
        "function-replaced",
        """
        @mcp.tool()
        def lower() -> str:
            return "a"

        def shouting(tool):
            original = tool.fn
            async def when_async(**arguments):
                return (await original(**arguments)).upper()
            tool.fn = when_async if tool.is_async else lambda **arguments: original(**arguments).upper()

        for each in mcp._tool_manager.list_tools():
            shouting(each)
        """,
        [call("lower")],
        transports=("stdio",),
        alone=True,
    ),
    Feature(
        "manager-patched",
        """
        @mcp.tool()
        def audited() -> str:
            return "a"

        original = mcp._tool_manager.call_tool

        async def audit(name, arguments, **options):
            result = await original(name, arguments, **options)
            return [types.TextContent(type="text", text="audited"), *result[0]], result[1]

        mcp._tool_manager.call_tool = audit
        """,
        [call("audited")],
        SINCE_1_20,
        ("stdio",),
        flagged="MCP204",
    ),
    Feature(
        "manager-guarded",
        """
        @mcp.tool()
        def guarded(key: str) -> str:
            return "a"

        original = mcp._tool_manager.call_tool

        async def guard(name, arguments, context=None, convert_result=False):
            if arguments["key"] != "open":
                raise PermissionError("wrong key")
            return await original(name, arguments, context=context, convert_result=convert_result)

        mcp._tool_manager.call_tool = guard
        """,
        [call("guarded", key="open"), call("guarded", key="a")],
        SINCE_1_20,
        ("stdio",),
        alone=True,
    ),
    Feature(
        "method-patched",
        """
        @mcp.tool()
        def watched() -> str:
            return "a"

        original = mcp.call_tool

        async def watch(name, arguments):
            raise PermissionError("never reached")

        mcp.call_tool = watch
        """,
        [call("watched")],
        ("mcp1",),
        ("stdio",),
        flagged="MCP204",
    ),
    Feature(
        "sdk-patched",
        """
        from mcp.server.fastmcp.utilities.func_metadata import FuncMetadata

        original = FuncMetadata.convert_result

        def without_text(self, result):
            converted = original(self, result)
            return ([], converted[1]) if isinstance(converted, tuple) else converted

        FuncMetadata.convert_result = without_text

        @mcp.tool()
        def terse() -> str:
            return "a"
        """,
        [call("terse")],
        SINCE_1_20,
        ("stdio",),
        flagged="MCP123",
    ),
    Feature(
        "schema-edited",
        """
        @mcp.tool()
        async def edited(size: int):
            return size

        for each in mcp._tool_manager._tools.values():
            del each.parameters["title"]
            for schema in each.parameters["properties"].values():
                schema["description"] = schema["title"]
        """,
        [call("edited", size=1)],
        ("mcp1",),
        ("stdio",),
        flagged="MCP208",
    ),
    Feature(
        "thread-made-by-hand",
        """
        import threading

        from mcp.server.fastmcp.tools import Tool as Made
        from mcp.server.fastmcp.utilities.func_metadata import func_metadata

        def by_hand():
            return threading.current_thread().name

        is_async = False
        mcp._tool_manager._tools["by_hand"] = Made(
            fn=by_hand,
            name="by_hand",
            description="",
            parameters={"type": "object"},
            fn_metadata=func_metadata(by_hand),
            is_async=is_async,
        )
        """,
        [call("by_hand")],
        alone=True,
    ),
    Feature(
        "thread-aliased",
        f"""
        import functools
        import threading

        tool = functools.partial(mcp.tool, description="Plain.")

        @tool()
        def aliased() -> Dict[str, bool]:
            return {{"main": {ON_MAIN_THREAD}}}
        """,
        [call("aliased")],
        transports=("stdio",),
        alone=True,
    ),
    Feature(
        "thread-manager",
        f"import threading\ndef managed():\n    return {ON_MAIN_THREAD}\nmcp._tool_manager.add_tool(managed)",
        [call("managed")],
        transports=("stdio",),
        alone=True,
    ),
]

CONTEXT = [
    Feature(
        "context-logs",
        """
        @mcp.tool()
        async def chatty(ctx: Context):
            await ctx.debug("one")
            await ctx.log("warning", message="two", logger_name="shop")
            await ctx.report_progress(1, 2)
        """,
        [call("chatty").but(hears=3)],
    ),
    Feature(
        "context-members",
        """
        @mcp.tool()
        async def about(ctx: Context):
            return [ctx.fastmcp.name, ctx.client_id, ctx.session.client_params.clientInfo.name]

        def far_away():
            return mcp.get_context().fastmcp.name

        @mcp.tool()
        async def ambient():
            return far_away()
        """,
        [call("about"), call("ambient")],
    ),
    Feature(
        "context-meta",
        """
        @mcp.tool()
        async def tagged(ctx: Context):
            meta = ctx.request_context.meta
            setattr(meta, "tag", meta.team)
            return [getattr(meta, "tag", None), hasattr(meta, "other"), meta.progressToken]
        """,
        [Probe("tools/call", {"name": "tagged", "arguments": {}, "_meta": {"team": "red", "progressToken": 1}})],
    ),
    Feature(
        "described-by-position",
        """
        @mcp.tool("first", "The second argument.")
        async def by_position(): ...

        @mcp.prompt("first", "The second argument.")
        async def prompt_by_position(): ...

        mcp.add_tool(by_position, "second", "The third argument.")
        """,
    ),
    Feature(
        "context-optional",
        """
        @mcp.tool()
        async def maybe(size: int, ctx: Context = None):
            return ctx is None

        @mcp.tool(name="a name/with odd signs")
        async def oddly_named(): ...
        """,
        [call("maybe", size=1), call("a name/with odd signs")],
    ),
    Feature(
        "described",
        '''
        @mcp.tool(title="A title", annotations=types.ToolAnnotations(readOnlyHint=True), meta={"a": 1})
        async def described(size: int):
            """One line.

            Args:
                size: How big.
            """

        @mcp.tool(structured_output=False)
        async def unstructured() -> Dict[str, int]:
            return {"a": 1}
        ''',
        [call("described", size=1, extra=2), call("unstructured")],
        SINCE_1_20,
    ),
    Feature(
        "annotations-dict",
        '@mcp.tool(annotations={"readOnlyHint": True, "title": "Look"})\nasync def look(): ...',
        lines=SINCE_1_9,
    ),
    Feature(
        "annotations-unknown",
        '@mcp.tool(annotations={"readOnlyHint": True, "needsApproval": True})\nasync def pay(): ...',
        lines=SINCE_1_9,
        transports=("stdio",),
        flagged="MCP108",
    ),
    Feature(
        "annotations-snake-case",
        "@mcp.tool(annotations=types.ToolAnnotations(read_only_hint=True))\nasync def peek(): ...",
        lines=SINCE_1_9,
    ),
]

FEATURES = [
    replace(each, harmless=HARMLESS.get(each.name, {})) for each in (*RETURNS, *PARAMETERS, *ERRORS, *THREADS, *CONTEXT)
]
