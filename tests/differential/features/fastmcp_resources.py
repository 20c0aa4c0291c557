"""Standalone `fastmcp`: resources, templates and prompts."""

from tests.differential.feature import Feature, prompt, read
from tests.differential.features.fastmcp import FLAVOUR, ONLY_2, STDIO, UNKNOWN, WORDING

__all__ = ["FEATURES", "FLAVOUR"]


def serving(name, uri, parameters, value, *reads, options="", **more):
    code = f'@mcp.resource("{uri}"{options})\nasync def resource_{name}({parameters}):\n    return {value}\n'
    return Feature(f"resource-{name}", code, [*map(read, reads or [uri])], transports=STDIO, **more)


FEATURES = [
    Feature("unknown-component", "", [read("no://thing"), prompt("nothing")], transports=STDIO, harmless=UNKNOWN),
    serving("text", "text://a", "", "'a'"),
    serving("bytes", "bytes://a", "", "b'a'"),
    serving("dict", "dict://a", "", "{'a': 'é'}"),
    serving(
        "list",
        "list://a",
        "",
        "[1]",
        options=", mime_type='application/json', meta={'m': 1}",
    ),
    serving("none", "none://a", "", "None"),
    serving("failing", "failing://a", "", "1 / 0"),
    serving("host", "file://notes.txt", "", "'a'", "file://notes.txt", "file://notes.txt/"),
    serving("web", "https://Example.invalid", "", "'a'", "https://example.invalid/", "https://example.invalid"),
    serving("space", "docs://a/two words", "", "'a'", "docs://a/two words", "docs://a/two%20words"),
    serving("value", "value://{v}", "v: str", "v", *(f"value://{v}" for v in ("a,b", "a%2Fb", "a%20b", "é", "a?b=1"))),
    serving(
        "fragment",
        "fragment://x/{v}",
        "v: str",
        "v",
        "fragment://x/a#b",
        harmless={"ends at a `#`": "resource-fragment"},
    ),
    serving("dict_template", "dicts://{v}", "v: str", "{'v': v}", "dicts://a"),
    serving("bytes_template", "blobs://{v}", "v: str", "v.encode()", "blobs://a"),
    serving(
        "number",
        "number://n/{n}",
        "n: int",
        "str(n + 1)",
        "number://n/1",
        "number://n/x",
        harmless={WORDING: "resource-number 2: .*error.message"},
    ),
    serving("query", "query://{a}{?b,c}", "a: str, b: int = 1, c: str = 'c'", "f'{a}{b}{c}'", "query://a?b=2"),
    serving(
        "wildcard",
        "tree://{path*}",
        "path: str",
        "path",
        "tree://a/b",
        "tree:///etc/motd",
        "tree://a/..%2F..%2Fb",
        flagged="MCP518",
    ),
    serving("path", "dir://x/{file_path}", "file_path: str", "file_path", "dir://x/%2Ftmp%2Fa", flagged="MCP518"),
    Feature(
        "resource-classes",
        """
        from fastmcp.resources import TextResource

        mcp.add_resource(TextResource(uri="static://a", name="static", text="a"))
        """,
        [read("static://a")],
        transports=STDIO,
    ),
    Feature(
        "resource-error",
        '''
        @mcp.resource("refusing://{a}")
        def refusing(a: str) -> str:
            """Refuses.

            Args:
                a: Anything.
            """
            raise ResourceError("no")
        ''',
        [read("refusing://a")],
        transports=STDIO,
    ),
    Feature(
        "resource-lookup-error",
        """
        SHELVES = {"top": "jam"}

        @mcp.resource("shelf://{name}")
        def shelf(name: str) -> str:
            return SHELVES[name]

        @mcp.resource("shelf://bottom")
        def bottom() -> str:
            return SHELVES["bottom"]
        """,
        [read("shelf://top"), read("shelf://a%20b,c"), read("shelf://bottom")],
        transports=STDIO,
    ),
    Feature(
        "prompt-lookup-error",
        """
        @mcp.prompt
        def greet(language: str) -> str:
            return {"en": "Hello"}[language]
        """,
        [prompt("greet", language="secret")],
        transports=STDIO,
    ),
    Feature(
        "prompts",
        '''
        @mcp.prompt
        def plan(day: str, hours: int = 1, tags: list[str] | None = None) -> str:
            """Plans a day.

            Args:
                day: Which.
            """
            return f"{day} {hours + 1} {tags}"

        @mcp.prompt
        async def broken() -> str:
            raise ValueError("secret")
        ''',
        [
            prompt("plan", day="a", hours="2", tags='["x"]'),
            prompt("plan"),
            prompt("plan", day="a", hours="x"),
            prompt("broken"),
        ],
        harmless={WORDING: r"prompts [23]: .*error.message", "how to write JSON": "plan .*Provide as a JSON string"},
        transports=STDIO,
    ),
    Feature(
        "prompt-messages",
        """
        from fastmcp.prompts import Message

        @mcp.prompt
        async def talk():
            return ["a", Message("b", role="assistant")]
        """,
        [prompt("talk")],
        transports=STDIO,
    ),
    Feature(
        "prompt-values",
        """
        from mcp.types import PromptMessage, TextContent

        @mcp.prompt
        async def loose():
            return [{"role": "user"}, PromptMessage(role="assistant", content=TextContent(type="text", text="a"))]
        """,
        [prompt("loose")],
        lines=ONLY_2,
        transports=STDIO,
    ),
]
