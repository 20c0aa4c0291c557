"""Questions on `fastmcp`, with code of the project's around the handler."""

from tests.differential.feature import Feature, call, prompt, read
from tests.differential.features.fastmcp import FLAVOUR

__all__ = ["FEATURES", "FLAVOUR"]

YES, NO = {"action": "accept", "content": {"value": True}}, {"action": "decline"}


def asking(name, code, *probes):
    twice = [probe.but(answers=answers) for probe in probes for answers in ((YES, NO), (NO, YES))]
    return Feature(f"ask-{name}", code, twice, lines=("fastmcp3",), alone=True)


FEATURES = [
    asking(
        "in-every-component",
        """
        import asyncio

        from fastmcp.server.dependencies import get_context

        child, lock = FastMCP("child"), asyncio.Lock()

        async def agreed(text):
            return (await get_context().elicit(text, bool)).action

        @child.tool
        async def inner() -> dict:
            return {"first": await agreed("One?"), "second": await agreed("Two?")}

        @mcp.tool
        async def held(ctx: Context) -> str:
            async with lock:
                await ctx.info("holding")
                return f"{await agreed('One?')} {(await ctx.sample('two', model_preferences='small')).text}"

        @mcp.prompt
        async def greet(ctx: Context) -> str:
            return await agreed("Formal?")

        @mcp.resource("room://{name}")
        async def room(name: str, ctx: Context) -> str:
            return f"{await agreed(name)} {await agreed('Really?')}"

        mcp.mount(child, namespace="child")
        """,
        *(call("child_inner"), call("held"), prompt("greet"), read("room://hall")),
    ),
    asking(
        "behind-middleware-that-counts",
        """
        from fastmcp.server.middleware import Middleware

        billed = []

        class Billing(Middleware):
            async def on_call_tool(self, context, call_next):
                billed.append(context.message.name)
                return await call_next(context)

        mcp.add_middleware(Billing())

        @mcp.tool
        async def order(ctx: Context) -> str:
            return f"{(await ctx.elicit('Sure?', bool)).action} {billed}"
        """,
        call("order"),
    ),
    asking(
        "with-a-dependency",
        """
        from contextlib import asynccontextmanager

        from fastmcp.dependencies import Depends

        events = []

        @asynccontextmanager
        async def connection():
            events.append("open")
            yield events
            events.append("close")

        @mcp.tool
        async def order(ctx: Context, log: list = Depends(connection)) -> str:
            return f"{(await ctx.elicit('Sure?', bool)).action} {log}"
        """,
        call("order"),
    ),
]
