"""What is written, and what is left out. tests/differential runs the results."""

import re

import pytest

from codemods import Options, plan_fix
from tests.codemods.harness import MODERN, findings, fix, fixed_script, lines, project, run

HEAD = 'from mcp.server.fastmcp import FastMCP\nmcp = FastMCP("x")\n'
ASYNC_TOOL = "@mcp.tool()\nasync def look(name: str) -> str: ...\n"
PLAIN_TOOL = "@mcp.tool()\ndef look(name: str) -> str: ...\n"
LOCK = 'version = 1\n\n[[package]]\nname = "mcp"\nversion = "1.9.4"\n'
APPLICATION = '[project]\nname = "x"\nversion = "1"\ndependencies = ["mcp>=1.6"]\n'


def classes(folder):
    return set(re.findall(r"(?m)^class (\w+)", (folder / "mcp_support.py").read_text())) - {"PortedServer"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (ASYNC_TOOL, set()),
        (PLAIN_TOOL, set()),
        (PLAIN_TOOL + "look('a')", {"RunsOnEventLoop"}),
        (PLAIN_TOOL + "__all__ = ['look']", {"RunsOnEventLoop"}),
        (ASYNC_TOOL.replace("name: str", "name: str | None"), {"ReadsNullAsNone"}),
        (ASYNC_TOOL.replace("name: str", "name: list[str] | None"), set()),
        (
            "import typing as t\nJson = t.Dict[str, int]\n" + ASYNC_TOOL.replace("-> str", "-> Json"),
            {"NestsDictResults"},
        ),
        ("from typing import Dict\n" + ASYNC_TOOL.replace("-> str", "-> list[Dict[str, int]]"), set()),
        ('@mcp.resource("note://a")\nasync def note(): ...', {"ExplainsResourceErrors"}),
        ('@mcp.resource("file://a")\nasync def note(): ...', {"ExplainsResourceErrors", "NormalisesUris"}),
    ],
)
def test_only_the_bases_that_are_needed(tmp_path, code, expected):
    assert fix(project(tmp_path, HEAD + code)) == []
    assert classes(tmp_path) == expected
    assert ("\ndef look" in (tmp_path / "server.py").read_text()) == ("RunsOnEventLoop" in expected)


def test_a_handler_stays_plain_where_a_linter_would_object(tmp_path):
    files = {"server.py": HEAD + PLAIN_TOOL, "pyproject.toml": '[tool.ruff]\nlint.select = ["ASYNC"]\n'}
    assert fix(project(tmp_path, files)) == []
    assert classes(tmp_path) == {"RunsOnEventLoop"}


def test_an_early_release_brings_no_http_options_to_a_stdio_server(tmp_path):
    assert fix(project(tmp_path, f"{HEAD}{ASYNC_TOOL}mcp.run()", "mcp==1.9.4")) == []
    assert classes(tmp_path) == {"SendsOnlyContent"}


@pytest.mark.parametrize("is_package", [False, True])
def test_a_lock_decides_for_an_application_and_not_for_a_package(tmp_path, is_package):
    manifest = APPLICATION + '[build-system]\nrequires = ["hatchling"]\n' * is_package
    files = {"server.py": f"{HEAD}{ASYNC_TOOL}mcp.run('sse')", "pyproject.toml": manifest, "uv.lock": LOCK}
    outcome = plan_fix([project(tmp_path, files, pin=None)], Options(root=tmp_path))
    written = b"".join(each.after for each in outcome.changes if each.path.name == "server.py")
    assert (b"enable_dns_rebinding_protection=False" in written) is not is_package
    assert any("Host header" in each for each in outcome.deployment) is is_package


@pytest.mark.parametrize(("pin", "lifted"), [("mcp==1.20.0", 3), ("mcp==1.29.0", 2), ("mcp>=1.20,<2", 0)])
def test_limits_are_lifted_only_for_releases_that_had_none(tmp_path, pin, lifted):
    source = """
        from mcp.server import Server
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        manager = StreamableHTTPSessionManager(app=Server("x"))
        """
    assert len(findings(project(tmp_path, source, pin), "MCP619")) == lifted
    assert fix(tmp_path) == []
    assert len(re.findall("=None|=sys.maxsize", (tmp_path / "server.py").read_text())) == lifted


def test_only_a_url_that_may_lack_a_path_is_parsed(tmp_path):
    source = """
        import os
        from mcp.server.auth.settings import AuthSettings
        from pydantic import AnyHttpUrl

        AuthSettings(issuer_url=os.environ["ISSUER"], resource_server_url=None)
        AuthSettings(issuer_url=AnyHttpUrl("https://a.invalid"), resource_server_url=f"{os.sep}/mcp")
        AuthSettings(issuer_url="https://a.invalid/realm", resource_server_url=None)
        """
    assert len(findings(project(tmp_path / "old", source), "MCP119")) == 1
    assert findings(project(tmp_path / "new", source, MODERN), "MCP119") == []


def test_a_hand_made_oauth_client_needs_a_method_that_fits(tmp_path):
    source = """
        from mcp.server.fastmcp import FastMCP
        from mcp.shared.auth import OAuthClientInformationFull as Client

        class Provider:
            async def get_client(self, name):
                a = Client(client_id=name)
                b = Client(client_id=name, token_endpoint_auth_method="client_secret_post")
                c = Client(client_id=name, token_endpoint_auth_method="none")
                d = Client(client_id=name, token_endpoint_auth_method="client_secret_post", client_secret=name)

        mcp = FastMCP("x", auth_server_provider=Provider())
        """
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP122"] * 2
    assert [each[0] for each in lines(tmp_path, "MCP122")] == ["a", "b"]


def test_errors_of_httpx_around_a_transport_are_reported(tmp_path):
    source = """
        import httpx
        from mcp.client.sse import sse_client

        async def visit(url):
            try:
                async with sse_client(url): ...
            except httpx.ConnectError: ...
            try:
                httpx.get(url)
            except httpx.HTTPError: ...
        """
    assert lines(project(tmp_path, source), "MCP117") == ["except httpx.ConnectError: ..."]


def test_a_shared_helper_keeps_the_names_of_the_projects_own_models(tmp_path):
    helper = "def encode(value):\n    return value.model_dump()\n\ndef other(value):\n    return value.model_dump()\n"
    source = """
        from mcp import types
        from pydantic import BaseModel, Field
        from helper import encode, other

        class Own(BaseModel):
            size: int = Field(1, alias="Size")

        print(list(map(encode, [Own(), types.CallToolResult(content=[])])), other(Own()))
        """
    assert fix(project(tmp_path, {"server.py": source, "helper.py": helper})) == []
    assert re.findall(r"model_dump\((.*)\)", (tmp_path / "helper.py").read_text()) == [
        "by_alias=is_protocol_model(value) or None",
        "",
    ]


OUTSIDE = """
    import asyncio
    import threading
    from typing import Dict

    import server

    def where() -> Dict[str, bool]:
        return {"main": threading.current_thread() is threading.main_thread()}

    def register(mcp):
        mcp.tool()(where)

    if __name__ == "__main__":
        result = asyncio.run(server.START.call_tool("where", {}))
        print(result[1] if isinstance(result, tuple) else result.structured_content)
"""
WRAPS = """
import functools
def add(function, is_logged=False):
    @functools.wraps(function)
    async def logged(**arguments):
        return function(**arguments)
    mcp.tool()(%s)
    return mcp
Row = "Dict[str, bool]"
"""
LIBRARY = """
from mcp.server.fastmcp import FastMCP
def make(register):
    mcp = FastMCP("x")
    register(mcp)
    return mcp
"""
PLUGINS = """
import importlib
def load(name):
    importlib.import_module(name).register(mcp)
    return mcp
"""


@pytest.mark.parametrize(
    ("source", "start"),
    [
        (HEAD + WRAPS % "logged", "add(where)"),
        (HEAD + WRAPS % "logged if is_logged else function", "add(where)"),
        (LIBRARY, "make(register)"),
        (HEAD + ASYNC_TOOL + PLUGINS, "load('outside')"),
    ],
    ids=["wrapped", "sometimes wrapped", "library", "plugin"],
)
def test_a_tool_that_is_out_of_sight_stays_as_it_was(tmp_path, source, start):
    assert fix(project(tmp_path, source)) == []
    project(tmp_path, {"outside.py": OUTSIDE.replace("START", start)}, pin=None)
    assert run(tmp_path, "mcp2", "outside.py") == "{'result': {'main': True}}\n"


@pytest.mark.parametrize("made", ["Settings(port=1)", "Settings.model_validate({'port': 1})"])
def test_settings_that_are_made_by_hand_stay_reported(tmp_path, made):
    source = f"from mcp.server.fastmcp.server import Settings\n{HEAD}{ASYNC_TOOL}given: Settings = {made}\n"
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP202"]


def test_an_import_in_a_function_goes_with_its_last_use(tmp_path):
    source = """
        def make():
            from mcp.server import FastMCP

            return FastMCP("x")

        def is_server(value):
            from mcp.server import FastMCP

            return isinstance(value, FastMCP)

        print(is_server(make()))
    """
    assert fixed_script(tmp_path, source).count("import MCPServer") == 1


def test_a_tool_stays_plain_where_its_module_is_loaded_by_name(tmp_path):
    files = {"shop.py": HEAD + "@mcp.tool()\ndef price():\n    return 4\n"}
    fixed_script(tmp_path, files | {"server.py": 'import importlib\nprint(importlib.import_module("shop").price())\n'})


def test_a_wrapper_of_the_sse_app_stops_passing_a_mount_path(tmp_path):
    source = """
original = mcp.sse_app

def guarded_sse_app(mount_path=None):
    return original(mount_path)

mcp.sse_app = guarded_sse_app
print([route.path for route in mcp.sse_app().routes])
"""
    fixed_script(tmp_path, HEAD + source)
