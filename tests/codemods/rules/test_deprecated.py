import pytest

from tests.codemods.harness import LEGACY
from tests.codemods.marked import assert_marked

OLD = "from mcp.server.fastmcp import Context, FastMCP\nmcp = FastMCP('s')\nasync def work(ctx: Context):\n    "
NEW = "from mcp.server.mcpserver import *\nmcp = MCPServer('s')\nasync def work(ctx: Context):\n    "
STANDALONE = "from fastmcp import Context, FastMCP\nmcp = FastMCP('s')\nasync def work(ctx: Context):\n    "
AUTH = "from mcp.server.auth.settings import ClientRegistrationOptions\n"
CLIENT = "from mcp.client.auth import OAuthClientProvider\n"


@pytest.mark.parametrize(
    "source",
    [
        OLD + "await ctx.session.list_roots()  # MCP701 warning",
        NEW + "return ListRoots()  # MCP701 warning",
        STANDALONE + "await ctx.list_roots()  # MCP701 warning",
        "from mcp import ClientSession\nClientSession(a, b, list_roots_callback=f)  # MCP701 warning",
        OLD + "await ctx.session.create_message([], max_tokens=1)  # MCP702 warning",
        NEW + "return Sample([], max_tokens=1)  # MCP702 warning",
        STANDALONE + "await ctx.sample('Hi')  # MCP702 warning",
        OLD + "await ctx.info('a')  # MCP703 warning\n    await ctx.error('b')",
        NEW + "await ctx.session.send_log_message('info', 'a')  # MCP703 warning",
        OLD + "mcp.run('sse')  # MCP704 warning",
        NEW + "mcp.sse_app()  # MCP704 warning",
        STANDALONE + "mcp.http_app(transport='sse')  # MCP704 warning",
        STANDALONE + "mcp.run(os.getenv('MCP_TRANSPORT', 'sse'))  # MCP704 warning",
        "from mcp.server import sse\nsse.SseServerTransport('/m')  # MCP704 warning",
        "from mcp.client.sse import sse_client\nsse_client(url)  # MCP704 warning",
        AUTH + "ClientRegistrationOptions(enabled=True)  # MCP705 warning",
        CLIENT + "OAuthClientProvider(url, metadata, storage)  # MCP705 warning",
        OLD + "ask(include_context='thisServer')  # MCP706 warning",
        "send({'includeContext': 'allServers'})  # MCP706 warning",
    ],
)
def test_each_feature_is_reported_with_its_removal(tmp_path, source):
    (found,) = assert_marked(tmp_path, source, LEGACY)
    assert "2027-07-28" in found.message or "next revision" in found.message


@pytest.mark.parametrize(
    "source",
    [
        OLD + "tree.list_roots(), slack.create_message(), random.sample(a, 1), logger.info('a'), log.error('b')",
        OLD + "mcp.run('streamable-http'), other.run('sse'), ask(include_context='none'), print('thisServer')",
        AUTH + "ClientRegistrationOptions(enabled=False), ClientRegistrationOptions()",
        CLIENT + "OAuthClientProvider(url, metadata, storage, client_metadata_url=document)",
    ],
)
def test_look_alikes(tmp_path, source):
    assert assert_marked(tmp_path, source, LEGACY) == []
