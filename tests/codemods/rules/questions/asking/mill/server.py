"""An mcp 1.x low-level server with experimental Tasks."""

import sys

import anyio
import uvicorn
from mcp import types
from mcp.server.experimental.task_context import ServerTaskContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

server = Server("mill")
tasks = server.experimental.enable_tasks()
FORM = {"type": "object", "properties": {"sure": {"type": "boolean"}}}
MODES = {
    "ledger": None,
    "weigh": None,
    "grind": types.TASK_OPTIONAL,
    **dict.fromkeys(["jam", "spoil", "sift", "blend", "soak", "order"], types.TASK_REQUIRED),
}
LEDGER = []


def said(text, failed=False):
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], isError=failed)


@server.list_tools()
async def tools() -> list[types.Tool]:
    return [
        types.Tool(name=name, inputSchema={"type": "object"}, execution=types.ToolExecution(taskSupport=mode))
        for name, mode in MODES.items()
    ]


async def grind(task: ServerTaskContext):
    LEDGER.append("ground")
    await task.update_status("grinding")
    return said("flour")


async def jam(task):
    raise RuntimeError("the wheel is stuck")


async def spoil(task):
    return said("mould", failed=True)


async def sift(task):
    LEDGER.append("sifting")
    try:
        sure = (await task.elicit(message="Sift?", requestedSchema=FORM)).action == "accept"
    except Exception:
        sure = True
    finally:
        LEDGER.append("asked")
    if sure:
        LEDGER.append("sifted")
    return said(str(sure))


async def blend(task: ServerTaskContext):
    first = await task.elicit("Rye?", FORM)
    words = [types.SamplingMessage(role="user", content=types.TextContent(type="text", text="name it"))]
    name = await task.create_message(words, max_tokens=9)
    second = await task.elicit("Spelt?", FORM)
    return said(f"{first.action} {name.content.text} {second.action}")


async def soak(task: ServerTaskContext):
    await task.update_status(f"soaking since {task.task.createdAt.year > 2000}")
    while (await tasks.store.get_task(task.task_id)).status != types.TASK_STATUS_CANCELLED:
        await anyio.sleep(0.02)
    LEDGER.append("drained")
    return said("soaked")


@server.call_tool()
async def call(name: str, arguments: dict):
    ctx = server.request_context
    ctx.experimental.validate_task_mode(MODES[name])
    if name == "ledger":
        done, LEDGER[:] = ", ".join(LEDGER), []
        return said(done)
    if name == "order":
        before = await ctx.session.elicit("Order?", FORM, related_request_id=ctx.request_id)

        async def order(task):
            after = await ctx.session.elicit("Deliver?", FORM)
            return said(f"{before.action} {after.action}")

        return await ctx.experimental.run_task(order)
    if not ctx.experimental.is_task:
        return said(f"{name} at once")
    return await ctx.experimental.run_task(globals()[name], model_immediate_response="started")


async def main():
    if not sys.argv[1:]:
        async with stdio_server() as streams:
            return await server.run(*streams, server.create_initialization_options())
    sessions = StreamableHTTPSessionManager(server)
    options = {"interface": "asgi3", "lifespan": "off", "port": int(sys.argv[1]), "log_level": "error"}
    async with sessions.run():
        return await uvicorn.Server(uvicorn.Config(sessions.handle_request, **options)).serve()


if __name__ == "__main__":
    anyio.run(main)
