"""Servers that behave on `fastmcp` 4, after the fix, as they did before."""

import pytest

from tests.codemods.harness import fix, fixed_script, project, run
from tests.codemods.rules.questions.asking import WITH_TASKS, calling, envelope, eventually, text_of
from tests.codemods.sdks.fastmcp import V2, V3
from tests.differential.matrix import subjects
from tests.differential.trial import judge

YES = {"action": "accept", "content": {"value": True}}
NO = {"action": "decline"}
ALWAYS_RUN = (
    "login-from-deployment",
    "login-settings-from-deployment",
    "headers/fastmcp2/http",
    "openapi/fastmcp2",
    "public-host/fastmcp2/http",
    "middleware-request-gate/fastmcp3",
    "mount-order/fastmcp2",
    "mounted-lifespan/fastmcp2/stdio",
    "form-mill",
    "form-pantry",
    "form-guarded",
    "form-made-on-another-server",
    "form-registered-twice",
    "form-traced-by-a-helper",
)
"""The features of the differential suite that are not left to its sample: who is let in, and whose code runs."""


@pytest.mark.parametrize("subject", [*subjects([f"fastmcp/{each}" for each in ALWAYS_RUN])], ids=str)
def test_same_in_both_eras(subject, tmp_path):
    result = judge(subject, tmp_path)
    assert result.verdict == "same", result.notes


STARTS_A_LOOP = """
    import asyncio

    from fastmcp import Client, FastMCP

    import weather

    mcp = FastMCP("shop")


    @mcp.tool
    def forecast() -> str:
        return weather.fetch()


    async def main():
        async with Client(mcp) as client:
            print((await client.call_tool("forecast")).data)


    asyncio.run(main())
"""


def test_a_client_that_needs_a_session_keeps_it(tmp_path):
    script = """
        import asyncio

        from fastmcp import Client, FastMCP

        async def main():
            async with Client(FastMCP("shop")) as client:
                print(await client.ping(), await client.ping(), client.initialize_result.serverInfo.name)
            async with Client(FastMCP("shop")) as other:
                print(await other.list_tools())

        asyncio.run(main())
    """
    assert fixed_script(tmp_path, script, old="fastmcp2", new="fastmcp4", pin=V2).count("legacy") == 1


def test_keywords_that_early_releases_ignored_are_dropped(tmp_path):
    script = """
        from fastmcp import FastMCP

        NEEDS = ["fastmcp"]
        print(FastMCP("shop", timeout=30, tags={"food"}, dependencies=NEEDS).name)
    """
    assert fix(project(tmp_path, script, "fastmcp==2.3.5")) == []
    assert run(tmp_path, "fastmcp4") == "shop\n"


def test_a_server_that_is_chosen_for_its_login_keeps_it(tmp_path):
    script = """
        from fastmcp import FastMCP
        from fastmcp.server.auth.providers.jwt import StaticTokenVerifier

        tokens = {"secret": {"client_id": "ann"}}
        mcp = FastMCP("shop", auth=StaticTokenVerifier(tokens)) if tokens else FastMCP("shop")
        print(type(mcp.auth).__name__)
    """
    fixed_script(tmp_path, script, old="fastmcp2", new="fastmcp4", pin=V2)


def test_a_tool_whose_helper_starts_a_loop_stays_on_its_thread(tmp_path):
    weather = "import asyncio\n\ndef fetch():\n    return asyncio.run(asyncio.sleep(0, 'rain'))\n"
    files = {"server.py": STARTS_A_LOOP, "weather.py": weather}
    fixed_script(tmp_path, files, old="fastmcp3", new="fastmcp4", pin="fastmcp>=2.3")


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

    after = project(tmp_path, TASKS, V3)
    assert fix(after) == []
    with calling(after, "fastmcp4-tasks", modern=True) as caller:
        caller.answers = [YES]
        assert as_task(caller, "fire", pot="jug") == "accept ['jug']"
        assert caller.call("fire", NO, pot="cup") == "decline ['jug', 'cup']"
        assert as_task(caller, "shed_dry") == "dry"
        assert caller.send("resources/read", uri="kiln://heat")["result"]["contents"][0]["text"] == "hot"
    text = (after / "server.py").read_text()
    assert text.count("@suspend_in_task") == text.count("add_extension(TasksExtension())") == 1
    assert (after / "requirements.txt").read_text().startswith("fastmcp[tasks]>=4")


EARLY = """
    import asyncio

    from fastmcp import Client, FastMCP, Image
    from fastmcp.server.auth import BearerAuthProvider

    mcp = FastMCP("early", dependencies=["pillow>=9"])


    def rows(count: int) -> list[dict]:
        return [{"n": each} for each in range(count)]


    def picture() -> list:
        return [Image(data=b"1", format="png"), "a dog"]


    def wrong() -> int:
        return "none"


    for function in (rows, picture, wrong):
        mcp.add_tool(function, name=function.__name__)


    async def main():
        async with Client(mcp) as client:
            for name, arguments in (("rows", {"count": 1}), ("rows", {"count": 2}), ("picture", {}), ("wrong", {})):
                result = await client.call_tool_mcp(name, arguments)
                texts = ["".join(getattr(each, "text", each.type).split()) for each in result.content]
                print(*texts, "structured" in result.model_dump_json(exclude_none=True))


    asyncio.run(main())
    print(mcp.sse_app().state.path, mcp.streamable_http_app(path="/rpc/").state.path, callable(BearerAuthProvider))
"""


def test_a_script_for_early_2x_prints_what_it_did_there(tmp_path):
    assert fix(project(tmp_path, EARLY, "fastmcp==2.7.0\nPillow>=10")) == []
    printed = ['{"n":0} False', '[{"n":0},{"n":1}] False', "adog image False", "none False", "/sse /rpc/ True"]
    assert run(tmp_path, "fastmcp4").splitlines() == printed


@pytest.mark.parametrize("base", ["TypedDict", "typing.TypedDict"])
def test_an_early_tool_may_return_a_standard_typed_dict(tmp_path, base):
    source = f"""
        import typing
        from typing import TypedDict

        from fastmcp import FastMCP

        class Row({base}):
            size: int

        mcp = FastMCP("x")

        @mcp.tool()
        async def rows() -> list[Row]: ...

        print("started")
    """
    assert fix(project(tmp_path, source, "fastmcp==2.7.0")) == []
    assert run(tmp_path, "fastmcp4") == "started\n"
