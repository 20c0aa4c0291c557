from typing import Any

from mcp import types
from mcp.server import InitializationOptions, Server, ServerRequestContext


def announce(server: Server[Any], options: InitializationOptions) -> InitializationOptions:
    """Give `server` the identity in `options`. Clients of 2026-07-28 skip the handshake, where `options` is sent."""
    server.name, server.version = options.server_name, options.server_version
    server.instructions, server.website_url, server.icons = options.instructions, options.website_url, options.icons
    return options


def advertise_experimental(server: Server[Any], options: InitializationOptions) -> InitializationOptions:
    """List the experimental capabilities of `options` in `server/discover` too."""
    usual = server.get_request_handler("server/discover")

    async def discover(ctx: ServerRequestContext[Any], params: types.RequestParams) -> Any:
        result: Any = usual and await usual.handler(ctx, params)
        result.capabilities.experimental = options.capabilities.experimental
        return result

    server.add_request_handler("server/discover", types.RequestParams, discover)
    return options
