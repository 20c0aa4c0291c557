"""`verify` finds nothing to say about a `fastmcp` server that `fix` has upgraded."""

import pytest

from tests.codemods.harness import fixed_server

SOURCE = '''
    from fastmcp import Context, FastMCP

    mcp = FastMCP("garage")

    @mcp.tool
    async def change_tyre(wheel: int, ctx: Context) -> str:
        """Change a tyre.

        Returns:
            What happened.
        """
        return (await ctx.elicit(f"Wheel {wheel}?", response_type=bool)).action

    @mcp.resource("garage://bays")
    def bays() -> dict:
        return {"free": 2}

    mcp.run(show_banner=False)
    '''


@pytest.mark.parametrize("major", [2, 3])
def test_an_upgrade_of_fastmcp_verifies(tmp_path, major):
    answers = [{"action": "accept", "content": {"value": True}}]
    calls = [{"tool": "change_tyre", "arguments": {"wheel": 1}, "answers": answers}, {"resource": "garage://bays"}]
    pin = f"fastmcp>={major}.0,<{major + 1}"
    assert "elicit(ctx" in fixed_server(tmp_path, SOURCE, calls, old=f"fastmcp{major}", new="fastmcp4", pin=pin)
