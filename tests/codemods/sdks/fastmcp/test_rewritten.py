"""What each fix writes."""

import pytest

from tests.codemods.sdks.fastmcp import V2, V3, rewritten, with_head

ASKS = '\n@mcp.tool\nasync def ask(ctx: Context):\n    return await ctx.elicit("Sure?", bool)\n'

CASES = {
    "a question beside computed middleware": (
        V3,
        'from fastmcp import Context, FastMCP\nmcp = FastMCP("shop", middleware=chosen())\n' + ASKS,
        ["mcp.middleware.insert(0, SuspendOnQuestions())", 'await elicit(ctx, "Sure?", bool)'],
    ),
    "a question on a subclass with its own constructor": (
        V3,
        "from fastmcp import Context, FastMCP\nclass Shop(FastMCP):\n    def __init__(self):\n"
        '        super().__init__("shop")\nmcp = Shop()\n' + ASKS,
        ["mcp = Shop()\nmcp.middleware.insert(0, SuspendOnQuestions())"],
    ),
    "a question on a server made from OpenAPI": (
        V3,
        "from fastmcp import Context, FastMCP\nmcp = FastMCP.from_openapi(spec)\n" + ASKS,
        ["from_openapi(spec, middleware=[SuspendOnQuestions()])"],
    ),
    "a question beside a function called elicit": (
        V3,
        with_head("def elicit(): ...\n" + ASKS),
        ["elicit as mcp_elicit", 'await mcp_elicit(ctx, "Sure?", bool)'],
    ),
    "a question that is handed on, or probed for": (
        V3,
        with_head('@mcp.tool\nasync def f(ctx: Context):\n    if hasattr(ctx, "sample"):\n        run(ctx.sample)\n'),
        ['if hasattr(ctx, "session"):', "run(partial(sample, ctx))", "middleware=[SuspendOnQuestions()]"],
    ),
    "docstrings of early 3.x": (
        "fastmcp==3.1.0",
        with_head('@mcp.tool\ndef f(a):\n    """Do.\n\n    :param a: What.\n    """\n'),
        ["mcp.add_middleware(WholeDocstrings())"],
    ),
    "a mixin": (
        V2,
        "from fastmcp.contrib.mcp_mixin import MCPMixin, mcp_tool\nclass Tools(MCPMixin):\n"
        "    @mcp_tool(enabled=False)\n    def f(self): ...\n",
        ["@mcp_tool(enabled=False, run_in_thread=False)"],
    ),
    "a resource that is also called": (
        V2,
        with_head('@mcp.resource("a://b")\ndef f() -> str: ...\nprint(f())\n'),
        ["@plain_resource\ndef f()", "print(f.__wrapped__())"],
    ),
    "sampling that returned a content block": (
        "fastmcp==2.12.0",
        with_head('@mcp.tool\nasync def f(ctx: Context):\n    reply = await ctx.sample("x")\n    return reply.type\n'),
        ['reply = (await sample(ctx, "x")).content\n'],
    ),
    "dependencies that the manifest declares": (
        f"{V2}\nPillow>=10",
        'from fastmcp import FastMCP\nFastMCP("shop", dependencies=["pillow>=9"])\n',
        ['FastMCP("shop")'],
    ),
    "tasks by default": (
        V3,
        'from fastmcp import FastMCP\nmcp = FastMCP("shop", tasks=True)\n@mcp.tool\nasync def slow(): ...\n',
        ["mcp.add_extension(TasksExtension())"],
    ),
    "a resource update": (
        V3,
        with_head("@mcp.tool\nasync def save(ctx: Context):\n    await ctx.session.send_resource_updated(uri=URI)\n"),
        ["await announce_resource_updated(ctx, URI)"],
    ),
    "settings in a subclass": (
        V2,
        "from fastmcp import FastMCP\nclass Shop(FastMCP):\n    def __init__(self, port):\n"
        '        super().__init__("shop", port=port, include_tags={"a"})\nmcp = Shop(port=1)\n',
        ['update_settings(port=port)\n        super().__init__("shop")\n        self.enable(', "Shop(port=1)"],
    ),
    "settings of a server that is only mounted": (
        V2,
        with_head('part = FastMCP("part", stateless_http=True)\nmcp.mount("a", part)\n'),
        ['\n\n\npart = FastMCP("part")\nmcp.mount(part, "a")\n'],
    ),
    "keywords that agree or do nothing": (
        V2,
        'from fastmcp import FastMCP\nFastMCP(on_duplicate_tools="error", on_duplicate_prompts="error", '
        "include_fastmcp_meta=False, tool_serializer=None)\n",
        ['FastMCP(on_duplicate="error")'],
    ),
    "methods of early 2.x": (
        V2,
        with_head(
            'async def f(): ...\nmcp.add_tool(f, name="g")\napp = mcp.sse_app()\nmcp.streamable_http_app(path="/")\n'
        ),
        ['mcp.tool(f, name="g")', 'mcp.http_app(transport="sse")', 'mcp.http_app(path="/")'],
    ),
    "classes that became functions": (
        V2,
        "from fastmcp.server.openapi import FastMCPOpenAPI\nfrom fastmcp.server.proxy import FastMCPProxy\n"
        "api = FastMCPOpenAPI(spec, client)\nproxy = FastMCPProxy(client=backend)\n",
        ['FastMCP.from_openapi(spec, client, name="OpenAPI FastMCP")', "create_proxy(target=backend)"],
    ),
    "moved names": (
        V2,
        "from fastmcp import Image\nfrom fastmcp.dependencies import CurrentDocket\n"
        "from fastmcp.server.auth import BearerAuthProvider\n"
        "from fastmcp.server.middleware.caching import CachableToolResult\n"
        "print(Image, CurrentDocket, BearerAuthProvider, CachableToolResult)\n",
        [
            "from fastmcp.utilities.types import Image",
            "from fastmcp_tasks.dependencies import CurrentDocket",
            "print(Image, CurrentDocket, JWTVerifier, CacheableToolResult)",
        ],
    ),
    "a condition for being enabled, and a name that needs quoting": (
        V2,
        with_head("""NAME = 'a"b'\n@mcp.tool(NAME, enabled=a or b, output_schema=False)\nasync def f(): ...\n"""),
        [
            "@mcp.tool(NAME, output_schema=None)",
            'if not (a or b):\n    mcp.disable(names={"a\\"b"}, components={"tool"})',
        ],
    ),
    "a subclass that passes options on": (
        V2,
        "from fastmcp import FastMCP\nclass Shop(FastMCP):\n    def tool(self, *args, **kwargs):\n"
        "        return super().tool(*args, **kwargs)\nmcp = Shop()\n@mcp.tool()\ndef f(): ...\n",
        ["super().tool(*args, **kwargs)\n", "@mcp.tool(run_in_thread=False)"],
    ),
    "a subclass that takes no options": (
        V2,
        "from fastmcp import FastMCP\nclass Shop(FastMCP):\n    def tool(self, f):\n"
        "        return super().tool(f)\nmcp = Shop()\n@mcp.tool\ndef f(): ...\n",
        ["super().tool(f, run_in_thread=False)", "@mcp.tool\n"],
    ),
    "resources that are cached or registered by a call": (
        V2,
        with_head(
            '@mcp.resource("a://b")\n@cache\ndef f() -> str: ...\ndef g(): return {}\nmcp.resource("a://c")(g)\n'
        ),
        ["@plain_resource\n@cache\ndef f()", 'mcp.resource("a://c")(plain_resource(g))'],
    ),
    "a prompt that no version after 2 accepts": (
        "fastmcp",
        with_head('@mcp.prompt\nasync def f():\n    return [{"role": "user"}]\n'),
        ["@mcp.prompt\n@plain_prompt\n"],
    ),
    "the request of early 2.x": (
        V2,
        with_head("@mcp.tool\nasync def f(ctx: Context):\n    return ctx.get_http_request().url\n"),
        ["from fastmcp.server.dependencies import get_http_request", "return get_http_request().url"],
    ),
}


@pytest.mark.parametrize(("pin", "code", "expected"), CASES.values(), ids=CASES)
def test_rewritten(tmp_path, pin, code, expected):
    text = rewritten(tmp_path, code, pin)
    assert [each for each in expected if each not in text] == [], text


def test_modules_that_import_no_sdk_are_rewritten_too(tmp_path):
    files = {
        "server.py": with_head("import extras\nextras.register(mcp)\n@mcp.tool\nasync def total(): ...\n"),
        "extras.py": "def register(app):\n    @app.tool\n    def count(): ...\n",
        "tests/test_total.py": "from server import total\nasync def test_it():\n    await total.fn()\n",
    }
    rewritten(tmp_path, files, V2)
    assert "@app.tool(run_in_thread=False)" in (tmp_path / "extras.py").read_text()
    assert "await total()" in (tmp_path / "tests/test_total.py").read_text()
