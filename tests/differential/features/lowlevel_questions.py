"""Questions on the low-level `Server`, far from the one handler of all tools."""

from tests.differential.feature import Feature, call
from tests.differential.features.lowlevel import FLAVOUR

__all__ = ["FEATURES", "FLAVOUR"]

TOOLS = """
        done = []

        async def agreed(text):
            answer = await server.request_context.session.elicit(text, {"type": "object", "properties": {}})
            return answer.action == "accept"

        async def sweep(arguments):
            for room in arguments["rooms"]:
                if await agreed(room):
                    done.append(room)
            return str(done)

        async def forget(arguments):
            done.clear()
            return "forgotten"

        @server.list_tools()
        async def tools():
            return [types.Tool(name=name, inputSchema={"type": "object"}) for name in ("sweep", "forget")]

        @server.call_tool()
        async def run(name, arguments):
"""
DISPATCHES = {
    "by-name": 'text = await (sweep(arguments) if name == "sweep" else forget(arguments))',
    "from-a-table": 'text = await {"sweep": sweep, "forget": forget}[name](arguments)',
    "by-lookup": "text = await globals()[name](arguments)",
}
SWEEP = call("sweep", rooms=["hall", "attic"]).but(answers=({"action": "accept", "content": {}},))

FEATURES = [
    Feature(
        f"ask-{name}",
        f'{TOOLS}            {dispatch}\n            return [types.TextContent(type="text", text=text)]\n',
        [SWEEP, SWEEP, call("forget")],
        lines=("mcp1",),
        transports=("stdio",),
        alone=True,
    )
    for name, dispatch in DISPATCHES.items()
]
