"""The low-level `Server` of `mcp` 1.x. It has one handler for each method, so each feature stands alone."""

from tests.differential.feature import Feature, Flavour, call

FLAVOUR = Flavour(
    "lowlevel",
    ("mcp1.6", "mcp1.9", "mcp1.20", "mcp1"),
    "mcp2",
    """
    import os

    import anyio
    from mcp import types
    from mcp.server import Server

    $before

    server = Server("subject"$options)

    $features

    if __name__ == "__main__":
        $serve
    """,
    {
        "stdio": """
            from mcp.server.stdio import stdio_server

            async def main():
                async with stdio_server() as (reading, writing):
                    await server.run(reading, writing, server.create_initialization_options())

            anyio.run(main)
        """,
        "http": """
            import uvicorn
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
            from starlette.applications import Starlette
            from starlette.routing import Mount

            manager = StreamableHTTPSessionManager(app=server)
            app = Starlette(routes=[Mount("/mcp", app=manager.handle_request)], lifespan=lambda app: manager.run())
            uvicorn.run(app, port=int(os.environ["PORT"]))
        """,
    },
)

FEATURES = [
    Feature(
        "echo",
        """
        @server.list_tools()
        async def list_tools():
            return [types.Tool(name="echo", inputSchema={"type": "object"})]

        @server.call_tool()
        async def call_tool(name, arguments):
            return [types.TextContent(type="text", text=arguments["text"])]
        """,
        [call("echo", text="hi"), call("echo")],
        alone=True,
    ),
]
