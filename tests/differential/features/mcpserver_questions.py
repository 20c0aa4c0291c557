"""Questions on `MCPServer`, put in ways that need more than a decorator."""

from tests.differential.feature import Feature, call, prompt, read
from tests.differential.features.mcpserver import FLAVOUR

__all__ = ["FEATURES", "FLAVOUR"]

YES, NO = {"action": "accept", "content": {"sure": True}}, {"action": "decline"}
SURE = """
        class Sure(BaseModel):
            sure: bool
"""


def asking(name, code, *probes, **options):
    twice = [probe.but(answers=answers) for probe in probes for answers in ((YES, NO), (NO, YES))]
    return Feature(f"ask-{name}", SURE + code, twice, lines=("mcp1",), alone=True, **options)


FEATURES = [
    asking(
        "without-a-parameter",
        """
        done = []

        async def agreed(text):
            return (await mcp.get_context().elicit(text, Sure)).action == "accept"

        @mcp.tool()
        async def sweep(rooms: list[str]) -> str:
            for room in rooms:
                if await agreed(room):
                    done.append(room)
            return str(done)

        @mcp.prompt()
        async def greet() -> str:
            return str(await agreed("Formal?"))
        """,
        call("sweep", rooms=["hall", "attic"]),
        prompt("greet"),
    ),
    asking(
        "in-a-fixed-resource",
        """
        @mcp.resource("room://hall")
        async def hall() -> str:
            return (await mcp.get_context().elicit("Enter?", Sure)).action
        """,
        read("room://hall"),
    ),
    asking(
        "in-methods",
        """
        class Till:
            def __init__(self):
                self.sales = []

            async def agreed(self, ctx, text):
                return (await ctx.elicit(text, Sure)).action == "accept"

            async def sell(self, item: str, ctx: Context) -> str:
                self.sales.append(item)
                first = await self.agreed(ctx, f"Sale {len(self.sales)}?")
                return f"{first} {await self.agreed(ctx, 'Bag?')} {self.sales}"

        mcp.add_tool(Till().sell)
        """,
        call("sell", item="tea"),
    ),
    asking(
        "with-session-state",
        """
        import asyncio

        baskets, lock = {}, asyncio.Lock()

        @mcp.tool()
        async def add(item: str, ctx: Context) -> str:
            if (await ctx.elicit(item, Sure)).action == "accept":
                baskets.setdefault(id(ctx.session), []).append(item)
            return str(baskets.get(id(ctx.session)))

        @mcp.tool()
        async def empty(ctx: Context) -> str:
            async with lock:
                return f"{(await ctx.elicit('Empty?', Sure)).action} {baskets.pop(id(ctx.session), None)}"
        """,
        call("add", item="tea"),
        call("empty"),
        transports=("stdio",),
    ),
    asking(
        "with-values-of-many-kinds",
        """
        import pathlib
        import uuid

        made = []

        def draft(size: int) -> dict[str, Any]:
            made.append(size)
            return {"text": "x" * size, "pair": (1, b"2"), "tags": {3}, "day": datetime.date(2026, 1, size % 9 + 1)}

        def folder() -> tuple[int, str]:
            made.append(0)
            return len(made), "drafts"

        @mcp.tool()
        async def write(size: int, ctx: Context) -> str:
            key, started, (number, name) = uuid.uuid4(), datetime.datetime.now(), folder()
            page = draft(size)
            page["text"] += "!"
            await ctx.elicit(str(pathlib.Path(name) / str(number)), Sure)
            await ctx.elicit("Really?", Sure)
            return str([key.version, started.year > 2000, len(page.pop("text")), page, made])
        """,
        call("write", size=3),
        call("write", size=50_000),
    ),
]
