import pytest

from tests.codemods.harness import MODERN, findings, fix, fixed_script, lines, project, run


def test_moved_names_are_imported_and_used_by_their_new_names(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        import mcp.server.fastmcp
        import mcp.shared.exceptions as errors
        from mcp import McpError, types
        from mcp.server import fastmcp as high
        from mcp.server.fastmcp import Image as Picture
        from mcp.server.fastmcp.exceptions import ToolError
        from mcp.types import TASK_REQUIRED, Content

        def caught(error: "McpError") -> list[Content]:
            return [isinstance(error, (McpError, errors.McpError))]

        print(caught(ToolError("x")), Picture is high.Image is mcp.server.fastmcp.Image)
        print(TASK_REQUIRED, types.TASK_STATUS_FAILED)
        """,
    )
    assert 'def caught(error: "MCPError") -> list[ContentBlock]:' in text
    assert "from mcp.server.mcpserver import Image as Picture" in text
    assert 'print("required", "failed")' in text


def test_a_name_that_another_module_takes_keeps_its_spelling(tmp_path):
    files = {
        "compat.py": "from mcp import McpError\n",
        "server.py": "from compat import McpError\nprint(issubclass(McpError, Exception))\n",
    }
    assert fixed_script(tmp_path, files) == files["server.py"]
    assert (tmp_path / "compat.py").read_text() == "from mcp import MCPError as McpError\n"


def test_a_star_import(tmp_path):
    text = fixed_script(tmp_path, "from mcp.shared.exceptions import *\nprint(issubclass(McpError, Exception))\n")
    assert "issubclass(MCPError" in text


def test_a_choice_between_both_sdks_is_left_alone(tmp_path):
    source = """
        try:
            from mcp.server import MCPServer as Server
        except ImportError:
            from mcp.server.fastmcp import FastMCP as Server
        from mcp.types import Tool

        Server("both"), Tool(name="t", inputSchema={})
        """
    assert findings(project(tmp_path, source, MODERN)) == []


def test_look_alike_names_are_left_alone(tmp_path):
    source = """
        from mcp.types import Tool
        from vendor import McpError
        from vendor.fastmcp import FastMCP

        app = FastMCP("x", port=1)
        raise McpError(Tool)
        """
    assert findings(project(tmp_path, source, MODERN)) == []


def test_a_name_without_a_successor_gets_a_todo_and_stays_an_error(tmp_path):
    project(tmp_path, "from mcp.server.websocket import websocket_server\n")
    assert [each.code for each in fix(tmp_path)] == ["MCP102"]
    assert (tmp_path / "server.py").read_text().startswith("# TODO(migrate): MCP102 ")
    assert lines(tmp_path, "MCP102") == ["from mcp.server.websocket import websocket_server"]


def test_patch_targets_follow_the_rename(tmp_path):
    files = {
        "shop.py": "from mcp.server.fastmcp import FastMCP\n\ndef build():\n    return FastMCP('shop')\n",
        "test_shop.py": """
            from unittest.mock import patch
            import shop

            with patch("shop.FastMCP") as made, patch("mcp.server.fastmcp.Context"), patch("shop.build.__doc__"):
                shop.build()
            print(made.call_count)
            """,
    }
    assert run(project(tmp_path, files), "mcp1", "test_shop.py") == "1\n"
    assert fix(tmp_path) == []
    assert run(tmp_path, "mcp2", "test_shop.py") == "1\n"


def test_an_override_that_the_new_sdk_never_calls_is_an_error(tmp_path):
    source = """
        from mcp.server.lowlevel import Server

        class Guarded(Server):
            async def _handle_request(self, message, *rest):
                return await self._check(message)

            async def _check(self, message):
                return self._tool_cache

        class Unrelated:
            def _handle_request(self):
                return self._tool_cache
        """
    remaining = fix(project(tmp_path, source))
    assert [each.code for each in remaining] == ["MCP104", "MCP104"]
    assert lines(tmp_path, "MCP104") == ["async def _handle_request(self, message, *rest):", "return self._tool_cache"]


def test_a_parameter_that_is_gone_is_an_error(tmp_path):
    source = "from mcp.client.auth import OAuthClientProvider\nOAuthClientProvider('u', None, None, timeout=3)\n"
    (finding,) = findings(project(tmp_path, source), "MCP104")
    assert finding.message == "`OAuthClientProvider()` no longer takes `timeout`"


def test_errors_keep_their_code_message_and_data(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        from mcp import McpError
        from mcp.types import ErrorData

        class Missing(McpError):
            def __init__(self, what):
                super().__init__(ErrorData(code=7, message=what))

        class Plain(McpError):
            pass

        data = ErrorData(code=1, message="one", data={"a": 1})
        errors = [
            McpError(data),
            McpError(error=ErrorData(code=2, message="two")),
            McpError(
                ErrorData(
                    code=3,  # three
                    message='''a
                    b''',
                )
            ),
            Missing("seven"),
            Plain(data),
        ]
        print([(each.error.code, each.error.message, each.error.data, str(each)) for each in errors])
        """,
    )
    assert "MCPError.from_error_data(data)" in text
    assert 'MCPError(code=2, message="two")' in text
    assert "    MCPError(\n        code=3,  # three\n" in text


def test_an_error_from_the_first_releases(tmp_path):
    source = """
        from mcp.server import McpError, stdio_server

        try:
            raise McpError(f"no {stdio_server.__name__}")
        except McpError as error:
            print(error)
    """
    assert fix(project(tmp_path, source, "mcp==1.0.0")) == []
    assert run(tmp_path, "mcp2") == "no stdio_server\n"


def test_type_parameters(tmp_path):
    text = fixed_script(
        tmp_path,
        """
        from typing import Any
        from mcp import ClientSession, ServerSession
        from mcp.server import Server
        from mcp.server.fastmcp import Context
        from mcp.shared.context import RequestContext

        def f(a: Context[ServerSession, dict], b: Server[dict, Any], c: RequestContext[ClientSession, Any]): ...
        def g(d: RequestContext[ServerSession, dict, Any]): ...
        print("defined")
        """,
    )
    assert "(a: Context[dict], b: Server[dict], c: ClientRequestContext)" in text
    assert "(d: ServerRequestContext[dict, Any])" in text
    assert "ServerSession" not in text


def test_the_latest_version_stays_one_that_shakes_hands(tmp_path):
    text = fixed_script(tmp_path, "from mcp.types import LATEST_PROTOCOL_VERSION\nprint(LATEST_PROTOCOL_VERSION)\n")
    assert text == "from mcp.types.version import LATEST_HANDSHAKE_VERSION\nprint(LATEST_HANDSHAKE_VERSION)\n"


def test_names_for_annotations_move_too(tmp_path):
    source = """
        from mcp.shared.context import LifespanContextT, RequestT
        from mcp.shared.session import ProgressFnT

        print(LifespanContextT.__name__, RequestT.__name__, ProgressFnT.__name__)
        """
    assert "from mcp.server.context import LifespanContextT, RequestT" in fixed_script(tmp_path, source)


def test_a_name_in_a_comparison_keeps_no_import(tmp_path):
    source = 'from mcp.server.fastmcp import FastMCP\n\nserver = FastMCP("x")\nprint("FastMCP" in server.name)\n'
    assert "MCPServer" not in fixed_script(tmp_path, source + "@server.tool()\ndef f(): ...\n")


@pytest.mark.parametrize("sibling", ["from . import stock", "from shop import stock"])
def test_a_patch_of_the_sdks_class_reaches_the_server_that_is_made_now(tmp_path, sibling):
    files = {
        "shop/__init__.py": "",
        "shop/stock.py": "",
        "shop/app.py": f"""
            {sibling}

            def build():
                from mcp.server.fastmcp import FastMCP

                server = FastMCP("shop")
                server.tool()(lambda: stock)
            """,
        "test_shop.py": """
            from unittest.mock import patch
            from shop import app

            with patch("mcp.server.fastmcp.FastMCP") as made:
                app.build()
            print(made.call_count)
            """,
    }
    assert run(project(tmp_path, files), "mcp1", "test_shop.py") == "1\n"
    assert fix(tmp_path) == []
    assert "PortedServer" in (tmp_path / "shop/app.py").read_text()
    assert run(tmp_path, "mcp2", "test_shop.py") == "1\n"
