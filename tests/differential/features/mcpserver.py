"""The `FastMCP` class of `mcp` 1.x: how a server is made and served."""

from tests.differential.feature import Feature, Flavour, call

FLAVOUR = Flavour(
    "mcpserver",
    ("mcp1.6", "mcp1.9", "mcp1.20", "mcp1"),
    "mcp2",
    """
    import dataclasses
    import datetime
    import enum
    import os
    from typing import Annotated, Any, Dict, List, Literal, Optional, Union

    from mcp import types
    from mcp.server.fastmcp import Context, FastMCP
    from pydantic import BaseModel, Field
    from typing_extensions import TypedDict

    $before

    mcp = FastMCP("subject"$options)

    $features

    if __name__ == "__main__":
        $serve
    """,
    {
        "stdio": "mcp.run()",
        "http": 'mcp.settings.port = int(os.environ["PORT"])\nmcp.run("streamable-http")',
        "sse": 'mcp.settings.port = int(os.environ["PORT"])\nmcp.run("sse")',
    },
)

ECHO = """
    @mcp.tool()
    def echo(text: str) -> str:
        return text
"""

FEATURES = [
    Feature("echo", ECHO, [call("echo", text="hi"), call("missing")], transports=("stdio", "http", "sse")),
]
