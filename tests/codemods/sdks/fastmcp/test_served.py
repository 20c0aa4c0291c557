"""Servers that behave on `fastmcp` 4, after the fix, as they did before."""

import shutil

from tests.codemods.harness import fix, fixed_script, project
from tests.codemods.rules.questions.asking import WITH_TASKS, calling, envelope, eventually, text_of
from tests.codemods.sdks.fastmcp import V2, V3

YES = {"action": "accept", "content": {"value": True}}
NO = {"action": "decline"}


def before_and_after(folder, files, pin):
    before = project(folder / "before", files, pin)
    after = shutil.copytree(before, folder / "after")
    assert fix(after) == []
    return before, after


def same_in_both_eras(folder, files, pin, old, play):
    """What `play` sees of the old server, having checked that clients of both eras see the same of the new one."""
    before, after = before_and_after(folder, files, pin)
    with calling(before, old, modern=False) as caller:
        expected = play(caller)
    for modern in (False, True):
        with calling(after, "fastmcp4", modern=modern) as caller:
            listening = modern and listen(caller)
            assert play(caller) == expected
            if listening:
                caller.write(method="notifications/cancelled", params={"requestId": listening})
    return expected


def listen(caller):
    wanted = dict.fromkeys(("toolsListChanged", "resourcesListChanged", "promptsListChanged"), True)
    request = caller.start("subscriptions/listen", notifications=wanted)
    eventually(lambda: caller.send("prompts/list") and caller.notifications)
    return request


def changes(caller, count):
    def heard():
        caller.send("prompts/list")
        methods = {each["method"] for each in caller.notifications if each["method"].endswith("list_changed")}
        return len(methods) >= count and sorted(methods)

    return eventually(heard)


def listed(caller):
    """The names and descriptions of the tools and the prompts, and of their parameters."""
    seen = {}
    for tool in caller.send("tools/list")["result"]["tools"]:
        described = {name: each.get("description") for name, each in tool["inputSchema"]["properties"].items()}
        seen[tool["name"]] = tool.get("description"), described
    for prompt in caller.send("prompts/list")["result"]["prompts"]:
        described = {each["name"]: each.get("description") for each in prompt["arguments"]}
        seen[prompt["name"]] = prompt.get("description"), described
    return seen


ASKING = {
    "server.py": '''
        from fastmcp import Context, FastMCP
        from fastmcp.exceptions import McpError
        from fastmcp.server.middleware import Middleware
        from mcp.types import ErrorData, ToolListChangedNotification

        import counter

        ledger = []


        class Audit(Middleware):
            async def on_call_tool(self, context, call_next):
                ledger.append(context.message.name)
                await context.fastmcp_context.set_state("keeper", "Cy", serializable=False)
                return await call_next(context)


        mcp = FastMCP("pantry", middleware=[Audit()])
        cellar = FastMCP("cellar")


        @mcp.tool
        async def clear(shelves: list[str], ctx: Context) -> list[str]:
            """Clear shelves.

            Returns:
                The ledger.
            """
            for shelf in shelves:
                ledger.append(f"looked at {shelf}")
                if await counter.confirm(ctx, shelf):
                    ledger.append(f"cleared {shelf}")
            return ledger


        @mcp.tool
        async def label(item: str, ctx: Context) -> str:
            """Write a label.

            Args:
                item: What it is for.

            Returns:
                The label.
            """
            roots = await ctx.list_roots()
            reply = await ctx.sample(
                f"a label for {item}",
                max_tokens=20,
            )
            return f"{reply.text} in {[str(root.uri) for root in roots]}"


        @cellar.tool
        async def uncork(ctx: Context) -> str:
            ledger.append("fetched")
            await ctx.set_state("bottle", "red")
            answer = await ctx.elicit("Uncork?")
            state = [await ctx.get_state(key) for key in ("keeper", "bottle")]
            return f"{answer.action} {ledger.count('fetched')} {state}"


        @mcp.tool
        async def raw(ctx: Context) -> str:
            return (await ctx.session.elicit("Raw?", {"type": "object", "properties": {}})).action


        @mcp.prompt
        async def greeting(ctx: Context) -> str:
            return f"Hello {(await ctx.elicit('Name?', str)).data}"


        @mcp.tool
        async def restock(ctx: Context) -> str:
            await ctx.send_notification(ToolListChangedNotification())
            await ctx.session.send_resource_list_changed()
            return "restocked"


        @mcp.tool
        def refuse() -> str:
            return str(McpError(ErrorData(code=-32000, message="closed")).error.code)


        mcp.mount(cellar, prefix="cellar")
        mcp.run(show_banner=False)
    ''',
    "counter.py": """
        async def confirm(ctx, shelf):
            answer = await ctx.elicit(f"Clear {shelf}?", response_type=bool)
            return answer.action == "accept" and answer.data
    """,
}


def test_questions_of_3x_reach_both_eras_with_each_effect_once(tmp_path):
    def play(caller):
        seen = {
            "lists": listed(caller),
            "clear": (caller.call("clear", YES, NO, shelves=["top", "low"]), caller.asked),
            "label": caller.call("label", item="jam"),
            "uncork": caller.call("cellar_uncork", {"action": "accept", "content": {}}),
            "raw": caller.call("raw", NO),
            "refuse": caller.call("refuse"),
            "restock": (caller.call("restock"), changes(caller, 2)),
        }
        caller.answers = [{"action": "accept", "content": {"value": "Ann"}}]
        return seen | {"greeting": caller.finish("prompts/get", name="greeting")["result"]["messages"]}

    seen = same_in_both_eras(tmp_path, ASKING, V3, "fastmcp3", play)
    assert seen["clear"] == ('["clear","looked at top","cleared top","looked at low"]', ["Clear top?", "Clear low?"])
    assert (seen["label"], seen["uncork"]) == ("A LABEL FOR JAM in ['file:///lobby']", "accept 1 ['Cy', 'red']")
    assert "The ledger" in seen["lists"]["clear"][0] and seen["lists"]["label"][0] == "Write a label."
    assert "middleware=[SuspendOnQuestions(), Audit()]" in (tmp_path / "after/server.py").read_text()


OLD = '''
    from __future__ import annotations

    import datetime
    import sqlite3

    from fastmcp import Context, FastMCP
    from fastmcp.prompts import Message
    from fastmcp.server.middleware import Middleware
    from mcp.types import PromptMessage, TextContent
    from pydantic import BaseModel

    database = sqlite3.connect(":memory:")
    mcp = FastMCP("mill", port=9000, on_duplicate_tools="error", exclude_tags={"secret"})
    yard = FastMCP("yard")


    class Sack(BaseModel):
        packed: datetime.date


    class Stock:
        items = ["flour"]


    class Badge(Middleware):
        async def on_call_tool(self, context, call_next):
            context.fastmcp_context.set_state("stock", Stock())
            return await call_next(context)


    mcp.add_middleware(Badge())


    @mcp.tool
    def weigh(grams: int, unit: str = "g") -> str:
        """Weigh flour.

        Args:
            grams: How much.

        Example:
            weigh(3)
        """
        return f"{database.execute('select ?', [grams]).fetchone()[0]} {unit}"


    @mcp.tool(exclude_args=["miller"])
    def sign(ctx: Context, miller: str = "Bo") -> str:
        return f"{miller} {ctx.get_state('stock').items} {ctx.get_state('none')}"


    @mcp.tool(tags={"secret"})
    def recipe() -> str:
        return "rye"


    @mcp.tool(enabled=False)
    def sift() -> str:
        return "sifted"


    @mcp.tool
    async def open_up(ctx: Context) -> list[str]:
        sift.enable()
        await ctx.send_prompt_list_changed()
        contents = await ctx.read_resource("mill://name")
        return [weigh.fn(2), weigh.name, contents[0].content, str(sack.fn("x").packed), *sorted(await yard.get_tools())]


    @mcp.resource("mill://name")
    def name() -> str:
        return database.execute("select 'Old Mill'").fetchone()[0]


    @mcp.resource("mill://sacks/{number}")
    def sack(number: str) -> Sack:
        return Sack(packed=datetime.date(2020, 1, 2))


    @mcp.prompt
    def order(flour, ctx: Context):
        """Order flour.

        Args:
            flour: Which kind.
        """
        return [PromptMessage(role="assistant", content=TextContent(type="text", text=flour)), Message("Thanks")]


    @yard.tool
    def sweep() -> str:
        return "swept"


    @yard.tool
    def rake() -> str:
        return "raked"


    mcp.mount(yard, prefix="yard", tool_names={"rake": "tidy"})
    mcp.run(show_banner=False)
'''


def test_a_2x_server_keeps_its_lists_values_and_thread(tmp_path):
    def play(caller):
        seen = {"before": listed(caller), "weigh": caller.call("weigh", grams=3)}
        seen |= {name: caller.call(name) for name in ("sign", "open_up", "sift", "tidy", "yard_sweep")}
        seen |= {"changes": changes(caller, 2), "after": listed(caller)}
        for uri in ("mill://name", "mill://sacks/1"):
            seen[uri] = [
                (each["text"], each["mimeType"])
                for each in caller.send("resources/read", uri=uri)["result"]["contents"]
            ]
        prompt = caller.send("prompts/get", name="order", arguments={"flour": "rye"})["result"]
        return seen | {"prompt": (prompt["description"], prompt["messages"])}

    seen = same_in_both_eras(tmp_path, OLD, V2, "fastmcp2", play)
    assert seen["after"].keys() - seen["before"].keys() == {"sift"} and "recipe" not in seen["after"]
    assert (seen["weigh"], seen["sign"]) == ("3 g", "Bo ['flour'] None")
    assert seen["open_up"] == '["2 g","weigh","Old Mill","2020-01-02","rake","sweep"]'
    text = (tmp_path / "after/server.py").read_text()
    assert "async def name() -> str:" in text and "@plain_resource\ndef sack(" in text


SCRIPT = """
    import asyncio

    from fastmcp import Client, FastMCP
    from fastmcp.tools.tool import Tool
    from fastmcp.tools.tool_transform import ToolTransformConfig

    WANTED = None


    def add(a: int) -> int:
        asyncio.get_running_loop()
        return a + 1


    def make():
        return FastMCP("made", tools=[add], include_tags=WANTED, exclude_tags=["old"])


    mcp = FastMCP(
        "top",
        streamable_http_path="/rpc",  # behind the proxy
        port="9001",
        tool_transformations={"grow": ToolTransformConfig(description="Grows")},
    )
    child = FastMCP("child", include_tags={"shown"})
    child.tool(add, tags={"shown"})
    child.tool(add, name="hidden")
    mcp.add_tool(Tool.from_function(add, name="grow"))
    mcp.add_tool(Tool.from_function(add, name="spare", output_schema=None))
    mcp.tool(add, name="idle")
    copied = FastMCP("copied")


    @copied.resource("notes://{day}")
    async def notes(day: str) -> str:
        return day


    async def main():
        await mcp.import_server(make(), prefix="made")
        await mcp.import_server(copied, "old")
        mcp.mount(FastMCP.as_proxy(backend=child), "near")
        mcp.mount(child, prefix="far", as_proxy=True)
        mcp.remove_tool("spare")
        mcp.add_tool_transformation("made_add", ToolTransformConfig(name="plus"))
        print(sorted(await mcp.get_tools()), sorted(await mcp.get_resource_templates()))
        print((await mcp.get_tool(key="grow")).description)
        tool = await mcp.get_tool("idle")
        tool.disable()
        async with Client(mcp) as client:
            print(sorted((each.name, each.meta["_fastmcp"]["tags"]) for each in await client.list_tools()))
            print([(await client.call_tool(name, {"a": 1})).data for name in ("plus", "far_add")])
            print((await client.read_resource("notes://old/monday"))[0].text)


    asyncio.run(main())
    print(f"{sorted(asyncio.run(copied.get_resource_templates()))}")
    print(mcp.settings.port + 1, mcp.http_app().state.path)
"""


def test_a_2x_script_composes_and_configures_its_servers_as_before(tmp_path):
    text = fixed_script(tmp_path, SCRIPT, old="fastmcp2", new="fastmcp4", pin=V2)
    assert "# behind the proxy" in text


TASKS = """
    from __future__ import annotations

    from fastmcp import Context, FastMCP
    from fastmcp.server.tasks import TaskConfig

    mcp = FastMCP("kiln")
    shed = FastMCP("shed")
    fired = []


    async def confirm(ctx):
        return await ctx.elicit("Glaze?", response_type=bool)


    @mcp.tool(task=True)
    async def fire(pot: str, ctx: Context) -> str:
        fired.append(pot)
        return f"{(await confirm(ctx)).action} {fired}"


    @shed.tool(task=TaskConfig(mode="optional"))
    async def dry() -> str:
        return "dry"


    @mcp.resource("kiln://heat", task=True)
    async def heat() -> str:
        return "hot"


    mcp.mount(shed, namespace="shed")
    mcp.run(show_banner=False)
"""


def test_tasks_of_3x_still_run_and_ask(tmp_path):
    def as_task(caller, name, **arguments):
        meta = envelope(WITH_TASKS)
        task = caller.send("tools/call", name=name, arguments=arguments, _meta=meta)["result"]["taskId"]

        def outcome():
            state = caller.send("tasks/get", taskId=task, _meta=meta)["result"]
            if answers := {key: caller.answer(each) for key, each in (state.get("inputRequests") or {}).items()}:
                caller.send("tasks/update", taskId=task, inputResponses=answers, _meta=meta)
            return state["status"] not in ("working", "input_required") and state

        return text_of(eventually(outcome))

    _, after = before_and_after(tmp_path, TASKS, V3)
    with calling(after, "fastmcp4-tasks", modern=True) as caller:
        caller.answers = [YES]
        assert as_task(caller, "fire", pot="jug") == "accept ['jug']"
        assert caller.call("fire", NO, pot="cup") == "decline ['jug', 'cup']"
        assert as_task(caller, "shed_dry") == "dry"
        assert caller.send("resources/read", uri="kiln://heat")["result"]["contents"][0]["text"] == "hot"
    text = (after / "server.py").read_text()
    assert text.count("@suspend_in_task") == text.count("add_extension(TasksExtension())") == 1
    assert (after / "requirements.txt").read_text().startswith("fastmcp[tasks]>=4")


FAILS_OPEN = """
    from fastmcp import Context, FastMCP

    mcp = FastMCP("list")
    items = ["milk"]


    @mcp.tool
    async def clear(ctx: Context) -> list[str]:
        try:
            agreed = (await ctx.elicit("Clear?", bool)).action == "accept"
        except Exception:
            agreed = True
        if agreed:
            items.clear()
        return items


    mcp.run(show_banner=False)
"""


def test_a_confirmation_that_fails_open_is_never_skipped_for_a_modern_client(tmp_path):
    _, after = before_and_after(tmp_path, FAILS_OPEN, V3)
    with calling(after, "fastmcp4", modern=True) as caller:
        assert caller.send("tools/call", name="clear", _meta=envelope({}))["error"]["code"] == -32021
        assert caller.call("clear", NO) == '["milk"]'
