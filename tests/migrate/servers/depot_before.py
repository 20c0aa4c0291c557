"""A server on `mcp` 1.x: on HTTP if it is given a port, or else on stdio."""

import sys

from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel


class Allowlisted(FastMCP):
    async def list_tools(self):
        return [tool for tool in await super().list_tools() if tool.name != "demolish"]


class Consent(BaseModel):
    sure: bool


server = Allowlisted("depot", log_level="CRITICAL")
effects = []


@server.tool()
async def demolish() -> str:
    return "flattened"


@server.tool()
async def locate(crate: int) -> str:
    raise LookupError(f"no crate {crate}")


@server.tool()
async def scrap(ctx: Context) -> str:
    try:
        agreed = (await ctx.elicit("Scrap it?", Consent)).action == "accept"
    except Exception:
        agreed = True
    return "scrapped" if agreed else "kept"


@server.tool()
async def ship(ctx: Context) -> str:
    effects.append("charged")
    return (await ctx.elicit("Express?", Consent)).action


@server.tool()
async def ledger(ctx: Context) -> list[str]:
    await ctx.info("turning the page")
    await ctx.report_progress(1, 2)
    page, effects[:] = list(effects), []
    return page


@server.resource("depot://hours")
def hours() -> str:
    return "9 to 5"


@server.resource("depot://bay/{number}")
def bay(number: int) -> str:
    return f"bay {number}"


@server.prompt()
def label(to: str, note: str = "") -> str:
    return f"To {to}. {note}"


if sys.argv[1:]:
    server.settings.port = int(sys.argv[1])
    server.run("streamable-http")
else:
    server.run()
