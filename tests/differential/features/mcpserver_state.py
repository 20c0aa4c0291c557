"""What an `MCPServer` keeps for a session."""

from tests.differential.feature import Feature, call
from tests.differential.features.mcpserver import FLAVOUR

__all__ = ["FEATURES", "FLAVOUR"]

LIFESPAN = """
    from contextlib import asynccontextmanager

    class Basket:
        def __init__(self):
            self.items = []

        def put(self, item):
            self.items.append(item)
            return ", ".join(self.items)

    @asynccontextmanager
    async def lifespan(server):
        yield {"basket": Basket(), "shop": "corner"}
"""
FOREIGN = """
    import io
    from contextlib import asynccontextmanager

    LAST = []

    @asynccontextmanager
    async def lifespan(server):
        basket = io.StringIO()
        LAST.append(basket)
        yield {"basket": basket}
"""
PUT = """
    @mcp.tool()
    async def put(item: str, ctx: Context) -> str:
        return ctx.request_context.lifespan_context["basket"].put(item)
"""
PUTS = [call("put", item="tea"), call("put", item="jam").but(caller="second"), call("put", item="egg")]
ON_SESSION = """
    @mcp.tool()
    async def put(item: str, ctx: Context) -> str:
        ctx.session.items = getattr(ctx.session, "items", "") + item
        return ctx.session.items
"""
OWN = {"before": LIFESPAN, "options": "lifespan=lifespan", "lines": ("mcp1.20", "mcp1")}

FEATURES = [
    Feature(
        "state-on-the-session", ON_SESSION, PUTS, alone=True, transports=("stdio", "sse"), lines=("mcp1.20", "mcp1")
    ),
    Feature("state-on-the-session-http", ON_SESSION, PUTS, transports=("http",), lines=("mcp1",), flagged="MCP601"),
    Feature("state-in-the-lifespan", PUT, PUTS, transports=("stdio", "sse"), **OWN),
    Feature("state-in-the-lifespan-http", PUT, PUTS, transports=("http",), flagged="MCP604", **OWN),
    Feature(
        "state-in-a-stateless-lifespan",
        PUT,
        PUTS,
        transports=("http",),
        **OWN | {"options": "lifespan=lifespan, stateless_http=True"},
    ),
    Feature(
        "state-in-a-foreign-object",
        PUT.replace('["basket"].put(item)', '["basket"].write(item) * "x" + str(LAST[-1].tell())'),
        PUTS,
        transports=("http",),
        **OWN | {"before": FOREIGN, "options": "lifespan=lifespan, stateless_http=True"},
    ),
    Feature(
        "state-only-read",
        PUT.replace('["basket"].put(item)', '["shop"].title()'),
        PUTS,
        transports=("http",),
        **OWN,
    ),
]
