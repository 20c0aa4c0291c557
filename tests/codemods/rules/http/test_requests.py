"""MCP610 to MCP614, and MCP619: what a stateless request asks of a server."""

from textwrap import dedent

import pytest

from tests.codemods.marked import assert_marked

NEW = "from mcp.server.mcpserver import Context, MCPServer\nmcp = MCPServer('s')\n"
HTTP = "mcp.run(transport='streamable-http')\n"


@pytest.mark.parametrize(
    ("hints", "parameters", "run", "mark"),
    [
        ("ToolAnnotations(idempotent_hint=False)", "", HTTP, "# MCP610 info"),
        ("{'idempotentHint': False}", "", HTTP, "# MCP610 info"),
        ("{'idempotentHint': False}", "", "mcp.run()", ""),
        ("{'idempotentHint': False}", "idempotency_key: str", HTTP, ""),
        ("{'idempotentHint': False, 'readOnlyHint': True}", "", HTTP, ""),
        ("{'idempotentHint': True}", "", HTTP, ""),
    ],
)
def test_a_tool_that_must_not_run_twice(tmp_path, hints, parameters, run, mark):
    assert_marked(tmp_path, f"{NEW}@mcp.tool(annotations={hints})  {mark}\ndef pay({parameters}): ...\n{run}")


@pytest.mark.parametrize(
    ("state", "more"),
    [
        ("json.dumps(order))  # MCP611 warning", ""),
        ("'asked')", ""),
        ("json.dumps(order))", "server.middleware.append(RequestStateBoundary(security))"),
        ("hmac.sign(order))", ""),
    ],
)
def test_request_state_of_a_low_level_server(tmp_path, state, more):
    source = "from mcp.server import Server\nfrom mcp.types import InputRequiredResult\nserver = Server('s')\n"
    assert_marked(tmp_path, f"{source}InputRequiredResult(request_state={state}\n{more}")


@pytest.mark.parametrize(
    ("server", "run"),
    [
        ("MCPServer('s')  # MCP612 warning", HTTP),
        ("MCPServer('s')", "mcp.run()"),
        ("MCPServer('s', request_state_security=RequestStateSecurity.ephemeral())  # MCP612 warning", HTTP),
        ("MCPServer('s', request_state_security=RequestStateSecurity(keys=[os.environ['KEY']]))", HTTP),
        ("MCPServer('s', request_state_security=RequestStateSecurity(keys=['0123']))  # MCP611 warning", HTTP),
    ],
)
def test_the_key_that_seals_request_state(tmp_path, server, run):
    imports = "from mcp.server.mcpserver import Elicit, MCPServer, Resolve\n"
    imports += "from mcp.server.request_state import RequestStateSecurity\n"
    assert_marked(tmp_path, f"{imports}mcp = {server}\ndef ask(): return Elicit('Sure?', Answer)\n{run}")


def test_secrets_in_a_form(tmp_path):
    source = """
        from forms import Login, Options
        SCHEMA = {"properties": {"openai_api_key": {"type": "string"}}}

        async def ask(ctx: Context):
            await ctx.elicit("Sign in", schema=Login)  # MCP613 warning
            await ctx.session.elicit_form("Key?", SCHEMA)  # MCP613 warning
            await ctx.session.elicit_form("Sign in", Login.model_json_schema())  # MCP613 warning
            await ctx.elicit("Please enter your database password:", response_type=str)  # MCP613 warning
            await ctx.elicit("Enter the secret name", response_type=str)
            await ctx.elicit("Enter your password policy", Options)
            await ctx.elicit_url("Enter your password", "https://example.invalid/password", "1")
    """
    forms = """
        class Login(BaseModel):
            name: str
            password: str

        class Options(BaseModel):
            max_tokens: int
            secret_name: str
            reset_password: bool
    """
    found = assert_marked(tmp_path, {"server.py": NEW + dedent(source), "forms.py": forms})
    assert "`openai_api_key`" in found[1].message


def test_references_in_a_schema(tmp_path):
    tools = """
        TOOL = {"inputSchema": {"properties": {
            "to": {"$ref": "https://example.invalid/address.json"},  # MCP614 warning
            "from": {"$ref": "#/$defs/Address"},
            "shape": {"$ref": "https://json-schema.org/draft/2020-12/schema"},
        }}}
    """
    other = 'OPENAPI = {"$ref": "https://example.invalid/address.json"}'
    assert_marked(tmp_path, {"server.py": NEW, "tools.py": tools, "api.py": other})


@pytest.mark.parametrize(
    ("parameter", "run", "mark"),
    [
        ("image_base64: str", HTTP, "# MCP619 info"),
        ("content: bytes", HTTP, "# MCP619 info"),
        ("content: bytes", "mcp.run()", ""),
        ("content: bytes", "mcp.run('streamable-http', max_request_body_size=1 << 26)", ""),
        ("as_base64: bool, max_bytes: int", HTTP, ""),
    ],
)
def test_a_tool_that_takes_a_file(tmp_path, parameter, run, mark):
    assert_marked(tmp_path, f"{NEW}@mcp.tool()\ndef upload({parameter}): ...  {mark}\n{run}")


def test_each_of_several_servers_is_judged_by_its_own_transport(tmp_path):
    upload = NEW + "@mcp.tool()\ndef upload(content: bytes): ...  "
    files = {
        "local.py": upload,
        "remote.py": upload + "# MCP619 info",
        "main.py": f"from remote import mcp\n{HTTP}",
        "other.py": NEW + HTTP,
    }
    assert_marked(tmp_path, files)
