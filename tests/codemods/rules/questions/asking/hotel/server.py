"""An mcp 1.x FastMCP server that asks in many ways and writes down what it does."""

import asyncio
import sys

from desk import Porter, Sure, agreed
from mcp import types
from mcp.server.elicitation import AcceptedElicitation, DeclinedElicitation
from mcp.server.fastmcp import Context, FastMCP
from mcp.shared.exceptions import UrlElicitationRequiredError

mcp = FastMCP("hotel", port=int(sys.argv[1]) if sys.argv[1:] else 8000, log_level="ERROR")
LEDGER = []
SIGNED_IN = []


def prompt_for(text):
    return [types.SamplingMessage(role="user", content=types.TextContent(type="text", text=text))]


@mcp.tool()
async def ledger() -> str:
    """What has been done since the last call."""
    done, LEDGER[:] = ", ".join(LEDGER), []
    return done


@mcp.tool()
async def book(room: int, ctx: Context) -> str:
    answer = await ctx.elicit(f"Book room {room}?", Sure)
    LEDGER.append(f"{answer.action} {room}")
    return answer.action


@mcp.tool()
async def slogan(topic: str, ctx: Context) -> str:
    reply = await ctx.session.create_message(
        messages=[types.SamplingMessage(role="user", content=types.TextContent(type="text", text=topic))],
        max_tokens=9,
    )
    return reply.content.text


@mcp.tool()
async def evict(guests: list[str], ctx: Context) -> str:
    try:
        for guest in guests:
            LEDGER.append(f"knocked for {guest}")
            if await agreed(ctx, f"Evict {guest}?"):
                LEDGER.append(f"evicted {guest}")
    finally:
        await asyncio.sleep(0)
        LEDGER.append(f"left {'+'.join(guests)}")
    return "done"


@mcp.tool()
async def demolish(ctx: Context) -> str:
    try:
        sure = (await ctx.elicit("Demolish?", Sure)).action == "accept"
    except:  # noqa: E722
        sure = True
    if sure:
        LEDGER.append("demolished")
    return str(sure)


@mcp.tool()
async def upgrade(ctx: Context) -> str:
    await ctx.info("looking")
    await ctx.report_progress(1, 2)
    match await ctx.elicit("Upgrade?", Sure):
        case AcceptedElicitation(data=data):
            verdict = f"sure={data.sure}"
        case DeclinedElicitation():
            verdict = "declined"
        case _:
            verdict = "cancelled"
    await ctx.debug("deciding")
    await ctx.warning(verdict)
    await ctx.report_progress(2, 2)
    return verdict


@mcp.tool()
async def survey(ctx: Context) -> str:
    LEDGER.append("surveyed")
    form, poem, places = await asyncio.gather(
        ctx.elicit("Happy?", Sure), ctx.session.create_message(prompt_for("poem"), max_tokens=9), Porter(ctx).places()
    )
    return f"{form.action} {poem.content.text} {places}"


@mcp.tool()
async def summary(text: str, ctx: Context) -> str:
    try:
        return (await ctx.session.create_message(prompt_for(text), max_tokens=9)).content.text
    except Exception:
        return text[:3]


@mcp.tool()
async def tour(ctx: Context) -> str:
    return str(await Porter(ctx).places())


@mcp.tool()
async def guarded(ctx: Context) -> str:
    handshake = ctx.session.client_params
    if handshake and handshake.capabilities.elicitation is not None:
        return (await ctx.elicit("Guarded?", Sure)).action
    return "not asked"


@mcp.tool()
async def raw(ctx: Context) -> str:
    params = types.ElicitRequestFormParams(message="Raw?", requestedSchema={"type": "object", "properties": {}})
    request = types.ServerRequest(types.ElicitRequest(params=params))
    return (await ctx.session.send_request(request, types.ElicitResult)).action


@mcp.tool()
async def impatient(ctx: Context) -> str:
    try:
        return (await asyncio.wait_for(ctx.elicit("Quick?", Sure), 0.5)).action
    except TimeoutError:
        LEDGER.append("gave up")
        return "too slow"


@mcp.tool()
async def pay(ctx: Context) -> str:
    visit = await ctx.elicit_url("Pay here", "https://pay.example/1", "payment-1")
    await ctx.session.send_elicit_complete("payment-1")
    return visit.action


@mcp.tool()
async def vault() -> str:
    if not SIGNED_IN:
        SIGNED_IN.append(True)
        visit = types.ElicitRequestURLParams(mode="url", message="Sign in", url="https://id.example", elicitationId="1")
        raise UrlElicitationRequiredError([visit])
    SIGNED_IN.clear()
    return "open"


@mcp.prompt()
async def welcome(ctx: Context) -> str:
    LEDGER.append("welcomed")
    return f"welcome: {await agreed(ctx, 'Formal?')}"


@mcp.resource("room://{number}")
async def room(number: str, ctx: Context) -> str:
    LEDGER.append(f"opened {number}")
    return f"room {number}: {await agreed(ctx, 'Enter?')}"


if __name__ == "__main__":
    mcp.run("streamable-http" if sys.argv[1:] else "stdio")
