from typing import Any

from mcp import types
from mcp.server import InitializationOptions, Server, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS


def announce(server: Server[Any], options: InitializationOptions) -> InitializationOptions:
    """Give `server` the identity in `options`. Clients of 2026-07-28 skip the handshake, where `options` is sent."""
    server.name, server.version = options.server_name, options.server_version
    server.instructions, server.website_url, server.icons = options.instructions, options.website_url, options.icons
    return options


def advertise_experimental(server: Server[Any], options: InitializationOptions) -> InitializationOptions:
    """List the experimental capabilities of `options` in `server/discover` too."""

    async def discover(ctx: ServerRequestContext[Any], params: types.RequestParams) -> types.DiscoverResult:
        experimental = options.capabilities.experimental
        return types.DiscoverResult(
            supported_versions=list(MODERN_PROTOCOL_VERSIONS),
            capabilities=server.get_capabilities(None, experimental, protocol_version=ctx.protocol_version),
            instructions=server.instructions,
        )

    server.add_request_handler("server/discover", types.RequestParams, discover)
    return options
