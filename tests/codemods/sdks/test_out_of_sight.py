"""A tool whose function the source does not plainly show behaves as before, on either high-level server."""

import pytest

from tests.codemods.harness import LEGACY, fix, fixed_script, fixed_server, project

HEAD = """
import functools, inspect, threading
from typing import Any, Dict
from %s import FastMCP

mcp = FastMCP("x")

async def other():
    return 1

def place():
    return {"main": threading.current_thread() is threading.main_thread()}
"""
WHERE = "def where() -> Dict[str, Any]:\n    return place()\n"
WAYS = {
    "registry": f"""
TOOLS = []
TOOLS.append(other)

def register(function):
    TOOLS.append(function)
    return function

@register
{WHERE}
for each in TOOLS:
    mcp.tool()(each)
""",
    "list": f"""
{WHERE}
for each in [other, globals()["where"]]:
    mcp.tool()(each)
""",
    "method by name": f"""
mcp.tool()(other)
{WHERE}
for kind, each in [("tool", where)]:
    getattr(mcp, kind)()(each)
""",
    "override": """
class Base:
    async def where(self):
        return 1

    def register(self):
        mcp.tool()(self.where)

class Derived(Base):
    def where(self) -> Dict[str, Any]:
        return place()

Derived().register()
""",
    "plain wrapper": """
def blocking(function):
    @functools.wraps(function)
    def wrapper():
        return place()
    return wrapper

@mcp.tool()
@blocking
async def where():
    return 1
""",
    "signature": """
async def where():
    return place()

where.__signature__ = inspect.Signature(return_annotation=Dict[str, Any])
mcp.tool()(where)
""",
}
SDKS = {
    "mcp": ("mcp.server.fastmcp", {"pin": LEGACY}),
    "fastmcp": ("fastmcp", {"pin": "fastmcp>=2.14,<3", "old": "fastmcp2", "new": "fastmcp4"}),
}


@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize("way", WAYS)
def test_it_keeps_its_thread_and_its_schema(tmp_path, way, sdk):
    module, versions = SDKS[sdk]
    source = HEAD % module + WAYS[way] + "mcp.run()\n"
    if (way, sdk) == ("method by name", "fastmcp"):
        assert [each.code for each in fix(project(tmp_path, source, versions["pin"]))] == ["MCP510"]
    else:
        fixed_server(tmp_path, source, [{"tool": "where"}], **versions)


def test_a_server_that_a_module_without_the_sdk_hands_back(tmp_path):
    tools = """
        def register(app):
            @app.tool()
            def tea() -> str:
                return "green"

            return app

        def describe(app):
            return type("Plain", (), {"settings": type("Own", (), {"port": 2})})
        """
    server = """
        import asyncio
        from mcp.server.fastmcp import FastMCP
        import tools

        app = FastMCP("shop")
        app = tools.register(app)
        app.settings.port = 1
        print(asyncio.run(app.call_tool("tea", {}))[0][0].text, app.settings.port)
        app = tools.describe(app)
        print(app.settings.port)
        """
    assert "print(app.settings.port)" in fixed_script(tmp_path, {"server.py": server, "tools.py": tools})
