"""Standalone `fastmcp` 2 and 3."""

from tests.differential.feature import Feature, Flavour, call

FLAVOUR = Flavour(
    "fastmcp",
    ("fastmcp2", "fastmcp3"),
    "fastmcp4",
    """
    import os

    from fastmcp import Context, FastMCP

    $before

    mcp = FastMCP("subject"$options)

    $features

    if __name__ == "__main__":
        $serve
    """,
    {
        "stdio": "mcp.run(show_banner=False)",
        "http": 'mcp.run("http", port=int(os.environ["PORT"]), show_banner=False)',
        "sse": 'mcp.run("sse", port=int(os.environ["PORT"]), show_banner=False)',
    },
)

FEATURES = [
    Feature(
        "echo",
        """
        @mcp.tool
        async def echo(text: str, ctx: Context) -> str:
            await ctx.info("echoing")
            return text
        """,
        [call("echo", text="hi").but(hears=1)],
    ),
]
