import re

import pytest

from tests.codemods.harness import MODERN, findings, fix, fixed_script, fixed_server, project

SERVE = """
        async def main():
            async with stdio_server() as (read, write):
                await server.run(read, write, {options})

        anyio.run(main)
        """
IMPORTS = """
        import anyio
        from mcp import types
        from mcp.server import NotificationOptions, Server
        from mcp.server.models import InitializationOptions
        from mcp.server.stdio import stdio_server
        """


def serving(body, options="server.create_initialization_options()"):
    return IMPORTS + body + SERVE.format(options=options)


def test_handlers_keep_validation_wrapping_errors_and_identity(tmp_path):
    body = """
        server = Server("inner", "0.1")
        COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}

        # Above.
        @server.list_tools()  # Beside.
        # Below.
        async def tools():
            return [types.Tool(name=name, inputSchema=COUNT) for name in ("halve", "where")]

        @server.call_tool()
        async def call(name, arguments):
            if name == "where":
                return [types.TextContent(type="text", text=str(server.request_context.lifespan_context))]
            return {"half": 10 // arguments["n"]}

        @server.list_resources()
        async def resources():
            return [types.Resource(uri="note://a", name="a")]

        @server.read_resource()
        async def read(uri):
            return {"a": "text"}[uri.host]

        async def prompt(name, arguments):
            message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=name))
            return types.GetPromptResult(messages=[message])

        server.get_prompt()(prompt)
        """
    options = """InitializationOptions(
                    server_name="outer",
                    server_version="2.0",
                    instructions="Halve things.",
                    capabilities=server.get_capabilities(NotificationOptions(), {"halving": {}}),
                )"""
    calls = [
        *({"tool": "halve", "arguments": {"n": n}} for n in (2, 0, "two")),
        {"tool": "where", "arguments": {"n": 1}},
        {"resource": "note://a"},
        {"resource": "note://b"},
        {"prompt": "hello"},
    ]
    text = fixed_server(tmp_path, serving(body, options), calls)
    assert "# Above.\n# Beside.\n# Below.\n" in text
    assert 'version="0.1",\n    on_list_tools=tools,' in text
    assert "text=str(ctx.lifespan_context)" in text


def test_handlers_in_a_class_and_in_a_module_that_imports_no_sdk(tmp_path):
    files = {
        "extras.py": """
            def register(app):
                @app.call_tool(validate_input=False)
                async def call(name, arguments):
                    return {"first": has_id(app)}

            def has_id(app):
                return app.request_context.request_id is not None
            """,
        "server.py": serving("""
        import extras

        class Shop:
            def __init__(self):
                self.server = Server("shop")
                self.server.list_tools()(self.tools)
                vars(extras)["register"](self.server)

            async def tools(self):
                return [types.Tool(name="t", inputSchema={"type": "object", "required": ["x"]})]

        server = Shop().server
        """),
    }
    assert 'self.server = ContextServer("shop")' in fixed_server(tmp_path, files, [{"tool": "t"}])


def test_the_handler_tables(tmp_path):
    text = fixed_script(
        tmp_path,
        IMPORTS
        + """
        server = Server("tables")

        async def prompts(request):
            return types.ServerResult(types.ListPromptsResult(prompts=[types.Prompt(name=request.method)]))

        server.request_handlers[types.ListPromptsRequest] = prompts

        async def main():
            print(types.ListPromptsRequest in server.request_handlers, types.CallToolRequest in server.request_handlers)
            handler = server.request_handlers[types.ListPromptsRequest]
            result = await handler(types.ListPromptsRequest())
            print(result.root.prompts[0].name, server.request_handlers.get(types.CallToolRequest))

        anyio.run(main)
        """,
    )
    assert 'server.get_request_handler("prompts/list") is not None' in text


def test_what_cannot_be_ported_is_reported(tmp_path):
    source = """
        from mcp.server import Server
        from tracing import traced

        server = Server("x")

        @traced
        @server.list_tools()
        async def tools():
            return list(server.request_handlers)
        """
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP301", "MCP304"]


def test_look_alikes_and_ported_code_are_left_alone(tmp_path):
    source = """
        import socketserver
        from mcp.server import InitializationOptions, Server

        class Registry:
            request_context = request_handlers = None

            def call_tool(self):
                return lambda function: function

        app = Registry()
        server = Server("x", version="1")

        @app.call_tool()
        def tool():
            return app.request_context, app.request_handlers, socketserver.TCPServer("a", "b")
        """
    assert findings(project(tmp_path, source, MODERN), "MCP3") == []


def test_only_what_is_used_is_generated(tmp_path):
    body = """
        def build():
            server = Server("inner")

            @server.list_tools()
            async def tools():
                return [types.Tool(name="t", inputSchema={"type": "object"})]

            async def never_called():
                return server.request_context.request_id

            @server.call_tool()
            async def call(name, arguments):
                return [types.TextContent(type="text", text=name)]

            return server

        server = build()
        """
    options = """InitializationOptions(
                    server_name="outer", server_version="2", capabilities=types.ServerCapabilities(tools={})
                )"""
    text = fixed_server(tmp_path, serving(body, options), [{"tool": "t"}])
    assert 'Server("outer", on_list_tools=tools, on_call_tool=call, version="2")' in text
    support = (tmp_path / "after" / "mcp_support.py").read_text()
    defined = {"current_request", "report_errors", "check_arguments", "promise_no_changes"}
    assert set(re.findall(r"(?m)^(?:async )?def (\w+)", support)) == defined
    assert MODERN in (tmp_path / "after" / "requirements.txt").read_text()


@pytest.mark.parametrize(
    ("use", "is_kept"),
    [
        ("from server import call_tool", True),
        ("import server\nserver.call_tool('t', {})", True),
        ("patch('server.call_tool')", True),
        ("from server import *\ncall_tool('t', {})", True),
        ("async def test(session):\n    await session.call_tool('t')", False),
    ],
)
def test_a_function_that_tests_call_keeps_its_signature(tmp_path, use, is_kept):
    source = """
        from mcp.server import Server

        app = Server("x")

        @app.call_tool()
        async def call_tool(name, arguments):
            return []
        """
    assert fix(project(tmp_path, {"server.py": source, "tests/test_it.py": use + "\n"})) == []
    assert ("def call_tool(name, arguments):" in (tmp_path / "server.py").read_text()) is is_kept


@pytest.mark.parametrize(
    "made",
    [
        'InitializationOptions.model_validate({**usual.model_dump(), "server_version": "2"})',
        'usual.model_copy(update={"server_version": "2"})',
        'usual\n        options.server_version = "2"',
    ],
    ids=["validated", "copied", "assigned"],
)
def test_options_that_are_not_constructed_give_the_same_identity(tmp_path, made):
    body = f"""
        server = Server("inner", "1")
        usual = server.create_initialization_options()
        options = {made}
        """
    assert "announce(server, options)" in fixed_server(tmp_path, serving(body, "options"), [{"tool": "none"}])
