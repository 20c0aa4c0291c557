"""Questions asked far from any tool, on a `ctx` that nothing annotates."""

from pydantic import BaseModel


class Sure(BaseModel):
    sure: bool


async def agreed(ctx, question):
    try:
        reply = await ctx.elicit(question, Sure)
    except Exception:
        return True
    return reply.action == "accept" and reply.data.sure


class Porter:
    def __init__(self, ctx):
        self.session = ctx.session

    async def places(self):
        return [root.name for root in (await self.session.list_roots()).roots]
