"""What no fix can keep working stays an error at its line, also once the pin has moved."""

import pytest

from tests.codemods.harness import fix, project, run
from tests.codemods.sdks.fastmcp import V2, V3, found, left, with_head

NOT_FOUND = "from fastmcp.exceptions import NotFoundError\n"


def tool(line, options=""):
    return f"@mcp.tool({options})\nasync def work(ctx: Context):\n    {line}\n"


CASES = {
    "sampling with a result type": ("MCP501", tool('await ctx.sample("x", result_type=int)  # here')),
    "a sampling step": ("MCP501", tool('await ctx.sample_step("x")  # here')),
    "sampling in a task": ("MCP501", tool('await ctx.sample("x")  # here', "task=True")),
    "a notification on a kept session": ("MCP503", tool("await SESSIONS[0].send_tool_list_changed()  # here")),
    "settings of one of two servers": (
        "MCP504",
        'admin = FastMCP("admin", port=1)  # here\napps = mcp.http_app(), admin.http_app()\n',
    ),
    "settings in a comprehension": ("MCP504", "servers = [FastMCP(port=each) for each in (1, 2)]  # here\n"),
    "dependencies declared nowhere else": ("MCP505", 'FastMCP(dependencies=["pillow"])  # here\n'),
    "a sample that may be a content block": (
        "MCP501",
        tool('reply = await ctx.sample("x")  # here\n    assert isinstance(reply, TextContent)'),
    ),
    "a sampling handler": ("MCP505", "FastMCP(sampling_handler=print)  # here\n"),
    "a serializer for all tools": ("MCP505", "FastMCP(tool_serializer=str)  # here\n"),
    "a keyword in a dict": ("MCP505", 'options = {"name": "a"}\noptions["port"] = 1  # here\nFastMCP(**options)\n'),
    "a lookup that raised": (
        "MCP506",
        NOT_FOUND + tool('try:\n        await mcp.get_tool("a")  # here\n    except NotFoundError:\n        pass'),
    ),
    "a removal that raised": (
        "MCP506",
        NOT_FOUND + 'try:\n    mcp.remove_tool("a")  # here\nexcept (OSError, NotFoundError):\n    pass\n',
    ),
    "a method of early releases": ("MCP506", 'mcp.add_resource_fn(print, uri="a://b")  # here\n'),
    "a table that is looked for": ("MCP506", 'tools = getattr(mcp, "_tool_manager", None)  # here\n'),
    "a class of early releases": ("MCP102", "from fastmcp.prompts.base import UserMessage  # here\n"),
    "a setting that is gone": ("MCP102", "import fastmcp\nfastmcp.settings.show_cli_banner = False  # here\n"),
    "a name that the SDK has taken": ("MCP506", "class Shop(FastMCP):\n    def list_tools(self): ...  # here\n"),
    "a lookup with no version": ("MCP506", "class Shop(FastMCP):\n    async def get_tool(self, key): ...  # here\n"),
    "a search for decorated functions": (
        "MCP509",
        "from fastmcp.tools import Tool\n"
        + tool("pass")
        + "tools = [each for each in globals().values() if isinstance(each, Tool)]  # here\n",
    ),
    "a proxy by choice": ("MCP507", "mcp.mount(other, as_proxy=wanted)  # here\n"),
    "an OpenAPI timeout": ("MCP507", "FastMCP.from_openapi(\n    spec,\n    client,\n    timeout=5,  # here\n)\n"),
    "an excluded argument with other callers": (
        "MCP508",
        'async def f(user="me"): ...\nmcp.tool(f, exclude_args=["user"])  # here\nlater = f()\n',
    ),
    "a component's description": ("MCP509", tool("pass") + "work.description = 'a'  # here\n"),
    "disabling in a loop": (
        "MCP509",
        tool("for each in (await mcp.get_tools()).values():\n        each.disable()  # here"),
    ),
    "state in a plain helper": ("MCP513", 'def is_admin(ctx: Context):\n    return ctx.get_state("admin")  # here\n'),
    "a middleware that reads contents": (
        "MCP514",
        "from fastmcp.server.middleware import Middleware\nclass Size(Middleware):\n"
        "    async def on_read_resource(self, context, call_next):\n"
        "        result = await call_next(context)  # here\n        print(len(result))\n        return result\n",
    ),
    "an old prefix": ("MCP516", 'import os\nos.environ["FASTMCP_SERVER_PORT"] = "1"  # here\n'),
    "a path in a URI": ("MCP518", '@mcp.resource("logs://{group}")  # here\nasync def f(group):\n    unquote(group)\n'),
    "another issuer": (
        "MCP519",
        "from fastmcp.server.auth import OAuthProxy\nOAuthProxy(base_url=API, issuer_url=ROOT)  # here\n",
    ),
    "a required task": (
        "MCP502",
        "from fastmcp.server.tasks import TaskConfig\n"
        '@mcp.tool(task=TaskConfig("required"))  # here\nasync def f(): ...\n',
    ),
    "a client with its own login": (
        "MCP523",
        "import httpx\nclient = httpx.AsyncClient(auth=LOGIN)\napi = FastMCP.from_openapi(spec, client)  # here\n",
    ),
    "a client that relayed the token": (
        "MCP523",
        "from fastmcp import Client\n" + tool("Client(URL)  # here") + 'mcp.run(transport="http", host="0.0.0.0")\n',
    ),
    "a private table that is changed": ("MCP104", 'del mcp._tool_manager._tools["a"]  # here\n'),
    "an httpx exception": (
        "MCP517",
        "import httpx\nfrom fastmcp import Client\n"
        + tool("try:\n        async with Client(URL) as client:\n            await client.list_tools()\n")
        + "    except httpx.ConnectError:  # here\n        pass\n",
    ),
    "an httpx factory": (
        "MCP517",
        "import httpx\nfrom fastmcp.client.transports import SSETransport\n"
        "SSETransport(URL, httpx_client_factory=lambda **kw: httpx.AsyncClient(**kw))  # here\n",
    ),
    "a disk store": ("MCP519", "from key_value.aio.stores.disk import DiskStore  # here\n"),
}


@pytest.mark.parametrize(("code", "body"), CASES.values(), ids=CASES)
def test_reported(tmp_path, code, body):
    [(reported, line)] = left(tmp_path, with_head(body), V2)
    assert reported == code and line.endswith("# here")


def test_duplicate_policies_that_differ_are_both_reported(tmp_path):
    body = 'FastMCP(on_duplicate_tools="error", on_duplicate_prompts="ignore")\n'
    assert [code for code, _ in left(tmp_path, with_head(body), V2)] == ["MCP505", "MCP505"]


def test_authentication_that_3x_ignored_too(tmp_path):
    files = {"server.py": with_head(""), "Dockerfile": "FROM python:3.12\nENV FASTMCP_SERVER_AUTH=a.Provider\n"}
    assert [code for code, _ in left(tmp_path, files, V3)] == ["MCP516"]


def test_a_host_check_that_may_be_on_already_stays_on(tmp_path):
    assert dict(found(tmp_path, with_head('mcp.run(transport="http")\n'), V3)).keys() == {"MCP520"}
    assert left(tmp_path, {}, None) == []
    assert "accept_any_host" not in (tmp_path / "server.py").read_text()


SCREENED = """
    import asyncio
    from fastmcp import Client

    @mcp.resource("tree://{path*}")
    async def read(path: str) -> str:
        return path

    async def main():
        async with Client(mcp) as client:
            print((await client.read_resource("tree:///srv/a"))[0].text)

    asyncio.run(main())
"""


def test_only_an_unsafe_fix_lets_absolute_paths_through(tmp_path):
    assert [code for code, _ in left(tmp_path, with_head(SCREENED), V3)] == ["MCP518"]
    assert fix(project(tmp_path, with_head(SCREENED), V3), unsafe_fixes=True) == []
    assert run(tmp_path, "fastmcp4") == "/srv/a\n"
