"""Ports of depot_before.py to `mcp` 2.x: a faithful one, and four with one fault each.

Given a port, it serves each at /NAME/mcp. Otherwise it serves the faithful one on stdio.
"""

import sys
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.routing import Mount


class Allowlisted(MCPServer):
    async def list_tools(self):
        return [tool for tool in await super().list_tools() if tool.name != "demolish"]


class Consent(BaseModel):
    sure: bool


def build(fault):
    server = (MCPServer if fault == "no-allowlist" else Allowlisted)("depot", log_level="CRITICAL")
    effects = []

    @server.tool()
    async def demolish() -> str:
        return "flattened"

    @server.tool()
    async def locate(crate: int) -> str:
        raise (LookupError if fault == "hidden-error" else ToolError)(f"no crate {crate}")

    async def ask_to_scrap() -> Elicit[Consent]:
        return Elicit("Scrap it?", Consent)

    async def scrap(answer: Annotated[ElicitationResult[Consent], Resolve(ask_to_scrap)]) -> str:
        return "scrapped" if answer.action == "accept" else "kept"

    async def unported_scrap(ctx: Context) -> str:
        try:
            agreed = (await ctx.elicit("Scrap it?", Consent)).action == "accept"
        except Exception:
            agreed = True
        return "scrapped" if agreed else "kept"

    server.add_tool(unported_scrap if fault == "no-confirmation" else scrap, name="scrap")

    async def ask_for_express() -> Elicit[Consent]:
        if fault == "effect-twice":
            effects.append("charged")
        return Elicit("Express?", Consent)

    @server.tool()
    async def ship(answer: Annotated[ElicitationResult[Consent], Resolve(ask_for_express)]) -> str:
        if fault != "effect-twice":
            effects.append("charged")
        return answer.action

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

    return server


if sys.argv[1:]:
    servers = {
        name: build(name) for name in ("faithful", "no-allowlist", "hidden-error", "no-confirmation", "effect-twice")
    }
    routes = [Mount(f"/{name}", server.streamable_http_app()) for name, server in servers.items()]

    @asynccontextmanager
    async def lifespan(app):
        async with AsyncExitStack() as stack:
            for server in servers.values():
                await stack.enter_async_context(server.session_manager.run())
            yield

    uvicorn.run(Starlette(routes=routes, lifespan=lifespan), port=int(sys.argv[1]), log_level="critical")
else:
    build("faithful").run()
