"""The low-level `Server` of `mcp` 1.x. It has one handler for each method, so each feature stands alone."""

from tests.differential.feature import Feature, Flavour, Probe, call, prompt, read

FLAVOUR = Flavour(
    "lowlevel",
    ("mcp1.6", "mcp1.9", "mcp1.20", "mcp1"),
    "mcp2",
    """
    import os

    import anyio
    from mcp import types
    from mcp.server import Server

    $before

    server = Server("subject"$options)

    $features

    if __name__ == "__main__":
        $serve
    """,
    {
        "stdio": """
            from mcp.server.stdio import stdio_server

            async def main():
                async with stdio_server() as (reading, writing):
                    await server.run(reading, writing, server.create_initialization_options())

            anyio.run(main)
        """,
        "http": """
            import uvicorn
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
            from starlette.applications import Starlette
            from starlette.routing import Mount

            manager = StreamableHTTPSessionManager(app=server)
            app = Starlette(routes=[Mount("/mcp", app=manager.handle_request)], lifespan=lambda app: manager.run())
            uvicorn.run(app, port=int(os.environ["PORT"]))
        """,
    },
)

VALIDATING = ("mcp1.20", "mcp1")
STDIO = ("stdio",)
TEXT = """
        def text(value):
            return [types.TextContent(type="text", text=str(value))]
"""


def listing(*names, schema='{"type": "object"}'):
    return f"""{TEXT}
        @server.list_tools()
        async def list_tools():
            return [types.Tool(name=name, inputSchema={schema}) for name in {names!r}]
"""


def alone(name, code, probes, transports=STDIO, **more):
    return Feature(name, code, probes, alone=True, transports=transports, **more)


COUNT = '{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}'
COUNTS = [call("halve", n=2), call("halve", n=0), call("halve", n="4"), call("halve"), call("other", n=5)]

FEATURES = [
    alone(
        "input",
        listing("halve", schema=COUNT)
        + """
        @server.call_tool()
        async def call_tool(name, arguments):
            params = int(arguments["n"])
            return [types.TextContent(type="text", text=f"{name} {10 // params}")]
        """,
        COUNTS,
        ("stdio", "http"),
    ),
    alone(
        "input-unchecked",
        listing("halve", schema=COUNT)
        + """
        @server.call_tool(validate_input=False)
        async def call_tool(name: str, arguments: dict) -> list:
            return text(10 // int(arguments["n"]))
        """,
        COUNTS,
        lines=VALIDATING,
    ),
    alone(
        "called-directly",
        listing("halve", schema=COUNT)
        + """
        @server.call_tool()
        async def call_tool(name, arguments, depth=0):
            if arguments["n"] == 2 and not depth:
                return await call_tool(name, {"n": len(await list_tools())}, depth + 1)
            if name == "halve":
                return text(10 // arguments["n"])
        """,
        COUNTS,
        lines=VALIDATING,
    ),
    alone(
        "result-shapes",
        listing("shape")
        + """
        from mcp import McpError

        @server.call_tool()
        async def call_tool(name, arguments):
            match arguments["kind"]:
                case "dict":
                    return {"a": [1]}
                case "pair":
                    return text("a"), {"a": 1}
                case "generator":
                    return (each for each in text("a"))
                case "whole":
                    return types.CallToolResult(content=text("no"), isError=True)
                case "number":
                    return 4
                case _:
                    raise McpError(types.ErrorData(code=-32602, message="no such kind"))
        """,
        [call("shape", kind=kind) for kind in ("dict", "pair", "generator", "whole", "number", "other")],
        lines=VALIDATING,
    ),
    alone(
        "output-schema",
        f"""{TEXT}
        @server.list_tools()
        async def list_tools():
            return [types.Tool(name="give", inputSchema={{"type": "object"}}, outputSchema={COUNT})]

        @server.call_tool()
        async def call_tool(name, arguments):
            if "whole" in arguments:
                return types.CallToolResult(content=text("as it is"))
            return arguments or text("bare")
        """,
        [call("give", n=1), call("give", n="one"), call("give"), call("give", whole=True)],
        lines=VALIDATING,
    ),
    alone(
        "changing-schema",
        f"""{TEXT}
        colours, listings = ["red", "blue"], []

        @server.list_tools()
        async def list_tools():
            listings.append(1)
            schema = {{"type": "object", "properties": {{"c": {{"enum": [*colours]}}}}}}
            return [types.Tool(name="use", inputSchema=schema)]

        @server.call_tool()
        async def call_tool(name, arguments):
            colours.remove(arguments["c"])
            return text(len(listings))
        """,
        [call("use", c="red"), call("use", c="red"), Probe("tools/list"), call("use", c="red"), call("use", c="blue")],
        lines=VALIDATING,
    ),
    alone(
        "resources",
        """
        from mcp.server.lowlevel.helper_types import ReadResourceContents

        @server.list_resources()
        async def resources():
            return [types.Resource(uri="note://text", name="text")]

        @server.list_resource_templates()
        async def templates():
            return [
                types.ResourceTemplate(uriTemplate="note://{name}", name="note"),
            ]

        @server.read_resource()
        async def read_resource(uri):
            if uri.host == "parts":
                return [ReadResourceContents("{}", "application/json"), ReadResourceContents(b"\\xff", None)]
            return {"text": "words", "bytes": b"\\x00\\xfe", "example.org": str(uri), "none": None}[uri.host]
        """,
        [*(read(f"note://{name}") for name in ("text", "bytes", "parts", "none", "gone")), read("https://EXAMPLE.org")],
        ("stdio", "http"),
    ),
    alone(
        "prompts",
        """
        @server.list_prompts()
        async def prompts():
            raise RuntimeError("the shelf is locked")

        @server.get_prompt()
        async def get_prompt(name, arguments):
            content = types.TextContent(type="text", text=f"{name} {arguments['who']}")
            return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])
        """,
        [prompt("hello", who="you"), prompt("hello"), Probe("prompts/get", {"name": "hello"})],
    ),
    alone(
        "pages-and-completions",
        """
        @server.list_prompts()
        async def prompts(request: types.ListPromptsRequest) -> types.ListPromptsResult:
            cursor = request.params and request.params.cursor
            page = [types.Prompt(name=cursor or "a")]
            return types.ListPromptsResult(prompts=page, nextCursor=None if cursor else "b")

        @server.completion()
        async def complete(ref, argument, context):
            if argument.value:
                return types.Completion(values=[ref.name + argument.value])
            return None
        """,
        [
            Probe("prompts/list", {"cursor": "b"}),
            *(
                Probe("completion/complete", {"ref": {"type": "ref/prompt", "name": "a"}, "argument": argument})
                for argument in ({"name": "x", "value": "y"}, {"name": "x", "value": ""})
            ),
        ],
        lines=VALIDATING,
    ),
    alone(
        "passed-functions",
        f"""{TEXT}
        import functools

        def traced(function):
            @functools.wraps(function)
            async def inner(*args):
                return [*await function(*args), *text("traced")]
            return inner

        class Shop:
            def __init__(self, app):
                app.list_tools()(self.tools)
                app.list_prompts()(functools.partial(self.nothing, 1))

            async def tools(self):
                return (types.Tool(name="t", inputSchema={{"type": "object"}}),)

            async def nothing(self, number):
                return []

        Shop(server)

        @server.call_tool()
        @traced
        async def _(name, arguments):
            return text(server.request_context.lifespan_context)
        """,
        [call("t")],
        lines=("mcp1.6", "mcp1"),
    ),
    alone(
        "two-servers",
        f"""{TEXT}
        other = Server("other")

        @server.list_tools()
        async def _():
            return [types.Tool(name="t", inputSchema={{"type": "object"}})]

        @other.call_tool()
        async def second(name, arguments, extra="other"):
            return text(extra)

        @server.call_tool()
        async def first(name, arguments, extra="own"):
            return text(extra)

        @other.list_tools()
        async def _():
            return []
        """,
        [call("t")],
        lines=("mcp1",),
    ),
    alone(
        "changes",
        listing("grow")
        + """
        import asyncio

        @server.call_tool()
        async def call_tool(name, arguments):
            ctx = server.request_context
            await ctx.session.send_tool_list_changed()
            if tell := getattr(ctx.session, "send_prompt_list_changed", None):
                await (lambda: asyncio.create_task(tell()))()
            note = types.ResourceListChangedNotification(method="notifications/resources/list_changed")
            await ctx.session.send_notification(types.ServerNotification(note))
            await ctx.session.send_progress_notification(ctx.meta.progressToken, 1, 2)
            return text("grown")
        """,
        [call("grow").but(hears=4)],
        ("stdio", "http"),
        lines=("mcp1.9", "mcp1"),
    ),
    alone(
        "session-object",
        listing("add")
        + """
        baskets = {}

        @server.call_tool()
        async def call_tool(name, arguments):
            basket = baskets.setdefault(server.request_context.session, [])
            basket.append(arguments["item"])
            return text(basket)
        """,
        [call("add", item="tea"), call("add", item="jam")],
        lines=("mcp1.6", "mcp1"),
    ),
]
