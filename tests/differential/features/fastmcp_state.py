"""What a `fastmcp` server keeps for a session."""

from tests.differential.feature import Feature, call
from tests.differential.features.fastmcp import FLAVOUR

__all__ = ["FEATURES", "FLAVOUR"]

PUTS = [call("put", item="tea"), call("put", item="jam").but(caller="second"), call("put", item="egg")]
TOOL = """
    from fastmcp import Context

    baskets = {{}}

    async def basket_with(ctx, item):
        {}

    @mcp.tool
    async def put(item: str, ctx: Context) -> list[str]:
        return await basket_with(ctx, item)
"""
KEYED = "basket = baskets.setdefault({}, []); basket.append(item); return basket"
IN_CONTEXT = 'basket = [*(await ctx.get_state("b") or []), item]; await ctx.set_state("b", basket); return basket'
KINDS = {
    "id": (KEYED.format("ctx.session_id"), "MCP601", ()),
    "object": (KEYED.format("ctx.session"), "MCP601", ()),
    "context": (IN_CONTEXT, "MCP603", ("fastmcp3",)),
}

FEATURES = [
    *(
        Feature(f"state-by-{name}", TOOL.format(code), PUTS, lines, ("stdio",), alone=True)
        for name, (code, _, lines) in KINDS.items()
    ),
    *(
        Feature(f"state-by-{name}-http", TOOL.format(code), PUTS, lines, ("http",), flagged=flag)
        for name, (code, flag, lines) in KINDS.items()
    ),
    Feature("state-id-only-logged", TOOL.format("await ctx.debug(ctx.session_id); return [item]"), PUTS, alone=True),
]
