"""Resources, templates, prompts and completions of `mcp`'s `FastMCP`."""

from tests.differential.feature import Feature, Probe, call, prompt, read
from tests.differential.features.mcpserver import FLAVOUR, SINCE_1_20

__all__ = ["FEATURES", "FLAVOUR"]


def resource(name, uri, body, *others, options="", **more):
    code = f'@mcp.resource("{uri}"{options})\ndef {name}_resource():\n    {body}'
    return Feature(f"resource-{name}", code, [read(each) for each in (uri, *others)], **more)


def template(name, uri, parameters, *uris, body="return repr(locals())", **more):
    code = f'@mcp.resource("{uri}")\nasync def {name}_template({parameters}):\n    {body}'
    return Feature(f"template-{name}", code, [read(each) for each in uris], **more)


def prompting(name, body, imports="", **more):
    code = f'{imports}\n@mcp.prompt()\ndef {name}_prompt(topic: str, size: int = 1):\n    "Ask."\n    {body}'
    return Feature(f"prompt-{name}", code, [prompt(f"{name}_prompt", topic="tea", size="2")], **more)


RESOURCES = [
    resource("text", "note://text", 'return "é"', "note://none", "note://text/"),
    resource("bytes", "note://bytes", r'return b"\xff"', options=', mime_type="image/png"'),
    resource("json", "note://json", 'return {"a": [1]}'),
    resource("failing", "note://failing", 'raise LookupError("gone")'),
    resource("thread", "note://thread", "import threading; return threading.current_thread().name"),
    resource("host_only", "file://notes.txt", 'return "a"', "file://notes.txt/"),
    resource("web", "https://Example.com", 'return "a"', "https://example.com/"),
    resource("spaced", "note://a/b c/é", 'return "a"', "note://a/b%20c/%C3%A9"),
    resource("scheme_only", "bare://", 'return "a"'),
    Feature(
        "resource-with-context",
        '@mcp.resource("note://asker", title="Asker")\ndef asker(ctx: Context):\n    "Who."\n    return "a"',
        [read("note://asker")],
        SINCE_1_20,
    ),
    Feature(
        "resource-objects",
        """
        from pathlib import Path

        from mcp.server.fastmcp.resources import FileResource, FunctionResource, TextResource
        from pydantic import AnyUrl

        NEEDS = Path("notes.txt").resolve()
        NEEDS.write_text("a")
        mcp.add_resource(TextResource(uri=AnyUrl("made://text"), name="text", text="a", mimeType="text/x"))
        mcp.add_resource(FileResource(uri="made://file", name="file", path=NEEDS, mime_type="application/json"))
        mcp.add_resource(FunctionResource(uri="file://made.txt", name="function", fn=lambda: "a"))
        """,
        [read("made://text"), read("made://file"), read("file://made.txt")],
    ),
    Feature(
        "resource-caught",
        """
        @mcp.tool()
        async def recipe(ctx: Context):
            try:
                return await ctx.read_resource("recipe://none")
            except ValueError as error:
                return f"Caught: {error}"
        """,
        [call("recipe")],
    ),
    Feature(
        "resource-read-by-a-tool",
        """
        @mcp.resource("shelf://top/{item}")
        async def shelf(item: str):
            return {"jam": "sweet"}[item]

        @mcp.tool()
        async def reach(item: str, ctx: Context):
            return [each.content for each in await ctx.read_resource(f"shelf://top/{item}")]
        """,
        [call("reach", item="jam"), call("reach", item="tea")],
    ),
]

VALUES = ("a", "a,b", "a&b", "a?b=1", "a:b", "a;b=1", "a@b", "a+b", "a%20b", "a b", "é", "a%2Fb", "a#b", "", "a/b")
TEMPLATES = [
    template("values", "value://x/{value}", "value: str", *(f"value://x/{each}" for each in VALUES)),
    template("typed", "typed://{size}/x", "size: int", "typed://1/x", "typed://a/x"),
    template("pair", "pair://x/{left}.{right}", "left, right", "pair://x/a.b.c", "pair://x/a"),
    template("query", "find://x/all?q={q}&n={n}", "q, n", "find://x/all?q=a&n=1", "find://x/allq=a&n=1"),
    template("tail", "tail://{kind}?limit={size}", "kind, size", "tail://a?limit=1", "tail://a"),
    template(
        "adjacent", "both://x/{left}{right}", "left, right", "both://x/abc", flagged="MCP206", transports=("stdio",)
    ),
    template("rooted", "file:///data/{name}", "name", "file:///data/a.txt", "file:///data/../a", "file:///data/a/b"),
    template("hostless", "file://{name}", "name", "file://a.txt"),
    template("failing", "failing://{value}", "value", "failing://a", body='raise LookupError("gone")'),
    template("web", "https://wiki.test/{page}", "page", "https://WIKI.test/a", "https://wiki.test:443/a"),
    template("context", "asked://{value}", "value, ctx: Context", "asked://a", body="return value", lines=SINCE_1_20),
    template(
        "screened",
        "logs://groups/{group}",
        "group",
        "logs://groups/%2Fapp",
        "logs://groups/..%2Fa",
        body="from urllib.parse import unquote; return unquote(group)",
        transports=("stdio",),
    ),
    template("undecoded", "raw://x/{value}", "value", "raw://x/%2Fapp", "raw://x/..%2Fa", "raw://x/c:a"),
]

BASE = "from mcp.server.fastmcp.prompts import base"
PROMPTS = [
    prompting("text", 'return f"{topic} {size!r}"'),
    prompting("messages", 'return [base.UserMessage("a"), base.AssistantMessage("b")]', BASE),
    prompting("dict", 'return {"role": "assistant", "content": {"type": "text", "text": "a"}}'),
    prompting("short_dict", 'return [{"role": "user", "content": "a"}]'),
    prompting("number", "return 3"),
    prompting("failing", 'raise LookupError("gone")'),
    prompting("thread", "import threading; return threading.current_thread().name"),
    prompting("sdk_message", 'return types.PromptMessage(role="user", content={"type": "text", "text": "a"})'),
    prompting("block", 'return [types.TextContent(type="text", text="a"), "b"]'),
    prompting("whole_dict", 'return {"messages": [{"role": "user", "content": "a"}]}'),
    prompting("constant", 'return f"About {topic}"'),
    prompting("sdk_result", 'return types.GetPromptResult(description="a", messages=[])'),
    Feature(
        "prompt-arguments",
        "@mcp.prompt()\nasync def sized(size: int):\n    return 'a'",
        [prompt("sized"), prompt("sized", size="a"), prompt("sized", size="1", more="2"), prompt("none")],
    ),
    Feature(
        "completion",
        """
        @mcp.completion()
        async def complete(ref, argument, context):
            if argument.value == "!":
                raise LookupError("no such shelf")
            return types.Completion(values=[argument.value], hasMore=False) if argument.value else None
        """,
        [
            Probe(
                "completion/complete",
                {"ref": {"type": "ref/prompt", "name": "a"}, "argument": {"name": "a", "value": value}},
            )
            for value in ("a", "", "!")
        ],
        SINCE_1_20,
    ),
]

FEATURES = [*RESOURCES, *TEMPLATES, *PROMPTS]
