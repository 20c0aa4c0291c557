from textwrap import indent

import pytest

from tests.codemods.harness import MODERN, findings, fix, fixed_server, lines, project

HEAD = """\
from mcp.server.fastmcp import Context, FastMCP
from mcp.types import SamplingMessage, TextContent
from pydantic import BaseModel

mcp = FastMCP("list")
ITEMS = ["milk"]
LIMIT = 3


class Sure(BaseModel):
    sure: bool

"""
YES = {"action": "accept", "content": {"sure": True}}


def tool(body, signature="name: str, ctx: Context"):
    return f"{HEAD}\n@mcp.tool()\nasync def act({signature}) -> str:\n{indent(body, '    ')}\n"


def test_questions_that_come_first_become_resolvers(tmp_path):
    source = (
        HEAD
        + '''
@mcp.tool()
async def clear(name: str, ctx: Context, times: int = 1) -> str:
    """Clear the list."""
    prompt = f"Clear {name.upper()} {min(times, LIMIT)} times?"
    answer = await ctx.elicit(prompt, Sure)
    await ctx.info("answered")
    return answer.action


@mcp.tool()
async def suggest(dish: str, ctx: Context) -> str:
    reply = await ctx.session.create_message(
        messages=[SamplingMessage(role="user", content=TextContent(type="text", text=dish))],
        max_tokens=9,
    )
    return reply.content.text


@mcp.tool()
async def folders(ctx: Context) -> int:
    listed = await ctx.session.list_roots()
    return len(listed.roots)


mcp.run()
'''
    )
    calls = [
        *({"tool": "clear", "arguments": {"name": "a"}, "answers": [each]} for each in (YES, {"action": "decline"})),
        {"tool": "suggest", "arguments": {"dish": "soup"}, "samples": ["leeks"]},
        {"tool": "folders"},
    ]
    text = fixed_server(tmp_path, source, calls)
    assert "def ask_for_clear(name: str, times: int) -> Elicit[Sure]:\n    prompt = f" in text
    assert text.count("prompt = ") == 1
    assert text.count("Resolve(") == 3
    assert "suspend_on_questions" not in text


@pytest.mark.parametrize(
    "body",
    [
        'ITEMS.append(name)\nanswer = await ctx.elicit("Sure?", Sure)\nreturn answer.action',
        'answer = await ctx.elicit(f"Clear {len(ITEMS)}?", Sure)\nreturn answer.action',
        'taken = ITEMS.pop()\nanswer = await ctx.elicit("Sure?", Sure)\nreturn taken',
        'if name:\n    answer = await ctx.elicit("Sure?", Sure)\nreturn name',
        'try:\n    answer = await ctx.elicit("Sure?", Sure)\nfinally:\n    ITEMS.clear()\nreturn name',
        'a = await ctx.elicit("Sure?", Sure)\nb = await ctx.elicit("Really?", Sure)\nreturn a.action + b.action',
    ],
)
def test_any_other_question_suspends_its_handler_and_keeps_its_code(tmp_path, body):
    assert fix(project(tmp_path, tool(body))) == []
    text = (tmp_path / "server.py").read_text()
    assert indent(body, "    ") in text
    assert 'mcp = PortedServer("list")\nsuspend_on_questions(mcp)\n' in text
    assert lines(tmp_path, "MCP403") == ["suspend_on_questions(mcp)"]


def test_a_confirmation_that_fails_open_is_an_error_and_a_decline_then_holds(tmp_path):
    body = """\
try:
    sure = (await ctx.elicit("Clear?", Sure)).action == "accept"
except Exception:
    sure = True
if sure:
    ITEMS.clear()
return str(ITEMS)"""
    calls = [{"tool": "act", "arguments": {"name": ""}, "answers": [each]} for each in ({"action": "decline"}, YES)]
    fixed_server(tmp_path, tool(body) + "mcp.run()\n", calls)
    assert [each.severity for each in findings(tmp_path / "before", "MCP401")] == ["error"]
    assert [each.severity for each in findings(tmp_path / "after", "MCP401")] == ["warning"]


def test_a_guard_around_a_helper_and_one_left_by_an_import_only_port(tmp_path):
    source = """
        import contextlib
        from mcp.server.mcpserver import Context, MCPServer

        mcp = MCPServer("x")

        async def confirm(ctx: Context):
            await ctx.elicit("Sure?", None)

        @mcp.tool()
        async def act(ctx: Context):
            with contextlib.suppress(Exception):
                await confirm(ctx)
        """
    (finding,) = findings(project(tmp_path, source, MODERN), "MCP401")
    assert (finding.severity, finding.line) == ("error", 11)


@pytest.mark.parametrize("handler", ["Exception:\n    raise", "Exception:\n    return 'no'", "KeyError:\n    pass"])
def test_a_guard_that_fails_closed_is_not_reported(tmp_path, handler):
    body = f'try:\n    await ctx.elicit("Sure?", Sure)\nexcept {handler}\nreturn "done"'
    assert findings(project(tmp_path, tool(body)), "MCP401") == []


def test_a_question_whose_server_is_made_elsewhere_is_reported(tmp_path):
    source = "from mcp.server.fastmcp import Context\n\nasync def ask(ctx: Context):\n    await ctx.elicit('a', None)\n"
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP402"]


def test_look_alikes_are_left_alone(tmp_path):
    body = "class Chat:\n    def elicit(self): ...\nChat().elicit()\nname.create_message('a')\nreturn name"
    assert findings(project(tmp_path, tool(body)), "MCP40") == []
