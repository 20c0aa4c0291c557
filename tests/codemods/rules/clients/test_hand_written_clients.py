"""MCP615 to MCP617."""

from textwrap import dedent, indent

import pytest

from tests.codemods.marked import assert_marked


@pytest.mark.parametrize(
    "body",
    [
        "await session.initialize()  # MCP615 warning\nawait database.initialize()\nawait session.call_tool('a')",
        """
        try:
            await session.discover()
        except MCPError:
            await session.initialize()  # MCP616 warning
        """,
        """
        try:
            await session.discover()
        except MCPError as error:
            if error.code == -32022:  # MCP616 warning
                await session.initialize()
        """,
        """
        try:
            await session.discover()
        except MCPError as error:
            if error.code != -32022:
                await session.initialize()
        """,
        "try:\n    await session.discover()\nexcept TimeoutError:\n    await session.initialize()",
        "await session.discover()\nawait session.call_tool('a')  # MCP617 warning",
        "result = await session.call_tool('a', allow_input_required=True)  # MCP617 warning\nprint(result.content)",
        "return await session.call_tool('a', allow_input_required=True)",
        "result = await session.call_tool('a', allow_input_required=True)\nisinstance(result, InputRequiredResult)",
    ],
)
def test_a_client_on_the_sdk(tmp_path, body):
    header = "from mcp import ClientSession, MCPError\nasync def talk(session: ClientSession):\n"
    assert_marked(tmp_path, header + indent(dedent(body), "    "))


MODERN_CALL = """
    META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
    post({"jsonrpc": "2.0", "method": "tools/call", "params": {"_meta": META}})"""


@pytest.mark.parametrize(
    "source",
    [
        'post({"jsonrpc": "2.0", "method": "initialize", "params": {"protocolVersion": V}})  # MCP615 warning',
        'V = "jsonrpc"\nrequest("initialize", {"protocolVersion": V, "clientInfo": ME})  # MCP615 warning',
        'post({"jsonrpc": "2.0", "method": "initialize", "params": {"clientInfo": ME, "rootUri": ROOT}})',
        MODERN_CALL + "  # MCP617 warning",
        MODERN_CALL + '\n    while reply["resultType"] == "input_required": ...',
    ],
)
def test_a_client_without_an_sdk(tmp_path, source):
    assert_marked(tmp_path, source, pin="")
