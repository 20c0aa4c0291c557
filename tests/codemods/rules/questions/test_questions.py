from textwrap import indent

import pytest

from tests.codemods.harness import MODERN, findings, fix, fixed_server, lines, project, run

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


def test_a_tool_that_asks_first_and_changes_nothing_gets_a_resolver(tmp_path):
    body = (
        'prompt = f"Clear {name.upper()} {LIMIT} times?"\nanswer = await ctx.elicit(prompt, Sure)\nreturn answer.action'
    )
    calls = [{"tool": "act", "arguments": {"name": "a"}, "answers": [each]} for each in (YES, {"action": "decline"})]
    text = fixed_server(tmp_path, tool(body) + "mcp.run()\n", calls)
    assert "def ask_for_act(name: str) -> Elicit[Sure]:\n    prompt = f" in text
    assert text.count("prompt = ") == text.count("Resolve(") == 1


ASK = 'await ctx.elicit("Sure?", Sure)'
HELPERS = """
import asyncio, datetime, functools, logging, uuid
from elsewhere import db, retried

PRICES = {"tea": 2}
ANSWERS = {}
ORDERS = {"a": db.Order()}
audit = logging.getLogger("audit")
log = db.Trail()

def count(name: str) -> int:
    return db.count(name)

def find(name):  # migrate: repeatable
    return db.find(name)

def checked(function):
    @functools.wraps(function)
    async def wrapper(*args, **kwargs):
        db.audit(function.__name__)
        return await function(*args, **kwargs)
    return wrapper

@checked
async def confirm(ctx):
    return await ctx.elicit("Sure?", Sure)

@retried
async def insist(ctx):
    return await ctx.elicit("Sure?", Sure)

@mcp.tool()
async def buy(name: str):
    ITEMS.append(name)
"""
REPLAYED = {
    f"audit.info(name)\nprice = PRICES[name]\n{ASK}\ndb.pay(price)": "",
    f"if name not in ITEMS:\n    raise KeyError(name)\n{ASK}\nITEMS.remove(name)": "",
    'await ctx.elicit(f"Clear {len(ITEMS)}?", Sure)\nITEMS.clear()': "",
    f"for each in name:\n    if {ASK}:\n        db.pay(each)\n        return each": "",
    f"if not name:\n    return db.all()\n{ASK}": "",
    f"doomed = list(ITEMS)\n{ASK}\ndb.drop(doomed)": "doomed = once(list, ITEMS)",
    f"if len(ITEMS) > 3 and not {ASK}:\n    return\ndb.drop()": "if once(lambda: len(ITEMS) > 3) and not",
    f"if name in ITEMS:\n    return\nITEMS.append(name)\n{ASK}": "if once(lambda: name in ITEMS):",
    f"n = count(name)\n{ASK}": "n = once(count, name)",
    f"n: int = await db.count(name)\n{ASK}": "n: int = await once_async(db.count, name)",
    f"if db.has(name):\n    {ASK}": "if once(lambda: bool(db.has(name))):",
    f"db.open(name)\ndb.log(\n    name\n)\n{ASK}": "if first_time():\n        db.open(name)\n        db.log(",
    f"key = uuid.uuid4().hex[:8]\n{ASK}": "key = once(lambda: uuid.uuid4().hex[:8])",
    f"now = datetime.datetime.now()\n{ASK}": "now = once_as(datetime.datetime, datetime.datetime.now)",
    f"order = ORDERS[name]\n{ASK}\norder.cancel()": "order = unchanged(ORDERS[name])",
    f"row = find(name)\n{ASK}\ndb.drop(row)": "row = unchanged(find(name))",
    f"with open(name) as file:\n    text = file.read()\n{ASK}\nreturn text": "read()\n    text = once(lambda: text)",
    f"page = db.get(name)\npage.check()\nsize = len(page)\n{ASK}\nreturn size": "    size = once(lambda: size)",
    f"for n, each in enumerate(ITEMS):\n    {ASK}": "for n, each in once(lambda: list(enumerate(ITEMS))):",
    f"for key in list(ORDERS):\n    if {ASK}:\n        del ORDERS[key]": "for key in once(list, ORDERS):",
    f"log.info(name)\n{ASK}": "if first_time():\n        log.info(name)",
    f"ANSWERS[name] = {ASK}": "",
    f"try:\n    log.last = {ASK}\nexcept KeyError:\n    return": "",
    "await confirm(ctx)": "if first_time():\n            db.audit(function.__name__)",
    f"try:\n    {ASK}\nexcept:\n    return": "except Exception:",
}
SUSPENDED = {
    f"async with db.lock:\n    {ASK}": "db.lock",
    f"db.lock.acquire()\n{ASK}": "db.lock.acquire()",
    f"try:\n    {ASK}\nfinally:\n    ITEMS.clear()": "finally",
    f"try:\n    {ASK}\nexcept BaseException:\n    db.undo()\n    raise": "except BaseException",
    f"row = db.find(name)\n{ASK}\nrow.drop()": "db.find(name)",
    f"rows = [name]\ndb.fill(rows)\n{ASK}\nreturn rows": "db.fill(rows)",
    f"row = {{}}\nORDERS[name] = row\n{ASK}\nrow['paid'] = True": "row",
    f"rows = []\ndb.each(lambda row: rows.append(row))\n{ASK}\nreturn rows": "db.each(lambda row: rows.append(row))",
    f"form = Sure(sure=True)\ndb.save([form])\n{ASK}\nreturn form.sure": "db.save([form])",
    f"order = ORDERS[name]\norder.held = True\n{ASK}": "ORDERS[name]",
    f"with open(name) as f:\n    if name:\n        text = f.read()\n{ASK}\nreturn text": "with open(name) as f",
    f"try:\n    db.drop(name)\nexcept KeyError:\n    {ASK}": "db.drop(name)",
    f"for each in set(name):\n    {ASK}": "set(name)",
    'await asyncio.wait_for(ctx.elicit("Sure?", Sure), 5)': 'ctx.elicit("Sure?", Sure)',
    f"ANSWERS[name] += len(({ASK}).action)": "ANSWERS[name]",
    "await insist(ctx)": "retried",
}


@pytest.fixture(scope="module")
def rewritten(tmp_path_factory):
    """One project for all cases, with the text of each tool and the findings."""
    bodies = [*REPLAYED, *SUSPENDED]
    tools = (tool(each).removeprefix(HEAD).replace("act(", f"t{number}(") for number, each in enumerate(bodies))
    folder = project(tmp_path_factory.mktemp("forms"), HEAD + HELPERS + "".join(tools))
    assert fix(folder) == []
    shared, *texts = (folder / "server.py").read_text().split("@mcp.tool()\n")
    return shared, dict(zip(bodies, texts[1:], strict=True)), findings(folder, "MCP403")


@pytest.mark.parametrize("body", REPLAYED)
def test_a_handler_is_replayed_with_the_steps_that_it_needs(rewritten, body):
    shared, texts, _ = rewritten
    assert texts[body].startswith("@replayed\n")
    assert (REPLAYED[body] or indent(body, "    ")) in texts[body] + shared


@pytest.mark.parametrize("body", SUSPENDED)
def test_any_other_is_suspended_as_it_is_and_the_finding_says_why(rewritten, body):
    _, texts, found = rewritten
    assert texts[body].startswith("@suspended\n") and indent(body, "    ") in texts[body]
    name = texts[body].partition("def ")[2].partition("(")[0]
    [finding] = [each for each in found if each.message.startswith(f"`{name}`")]
    assert f"because `{SUSPENDED[body]}`" in finding.message and SUSPENDED[body] in finding.source_line
    assert finding.remedy


def test_the_authors_word_is_taken_and_a_later_effect_is_reported(tmp_path):
    source = tool(f"row = db.find(name)\n{ASK}\nreturn row").replace(
        "tool()", 'tool(annotations={"readOnlyHint": True})'
    )
    assert fix(project(tmp_path, source)) == findings(tmp_path, "MCP403") == []
    path = tmp_path / "server.py"
    path.write_text(path.read_text().replace('"readOnlyHint": True', ""))
    assert lines(tmp_path, "MCP402") == ["row = db.find(name)"]
    assert fix(tmp_path) == [] and "@suspended" in path.read_text() and "replayed" not in path.read_text()


LIBRARY = """
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

class Sure(BaseModel):
    sure: bool

def setup_tools(server: FastMCP):
    @server.tool()
    async def act(ctx: Context) -> str:
        return (await ctx.elicit("Sure?", Sure)).action
"""
HOST = """
import asyncio
from mcp import Client, types
from mcp.server import MCPServer
from library import setup_tools

async def agree(context, params):
    return types.ElicitResult(action="accept", content={"sure": True})

async def main():
    setup_tools(server := MCPServer("host"))
    async with Client(server, mode="2026-07-28", elicitation_callback=agree) as client:
        print((await client.call_tool("act")).content[0].text)

asyncio.run(main())
"""


def test_a_handler_asks_on_a_server_that_is_built_elsewhere(tmp_path):
    assert fix(project(tmp_path, {"library.py": LIBRARY})) == []
    assert run(project(tmp_path, HOST, pin=None), "mcp2") == "accept\n"


def test_a_handler_that_cannot_be_found_suspends_its_whole_server(tmp_path):
    source = f"{HEAD}\nasync def act(ctx: Context):\n    return ({ASK}).action\n\n"
    source += 'mcp.add_tool(globals()["act"])\nmcp.run()\n'
    assert "suspend_on_questions(mcp)" in fixed_server(tmp_path, source, [{"tool": "act", "answers": [YES]}])
    assert lines(tmp_path / "after", "MCP403") == [f"return ({ASK}).action"]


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


def test_a_question_with_no_handler_and_no_server_is_reported(tmp_path):
    source = "from mcp.server.fastmcp import Context\n\nasync def ask(ctx: Context):\n    await ctx.elicit('a', None)\n"
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP402"]


def test_a_question_that_a_list_puts_is_reported(tmp_path):
    source = """
        from mcp.server import Server

        server = Server("x")

        @server.list_tools()
        async def tools():
            await server.request_context.session.list_roots()
            return []
        """
    assert [each.code for each in fix(project(tmp_path, source))] == ["MCP402"]
    assert "suspend" not in (tmp_path / "server.py").read_text()


def test_look_alikes_are_left_alone(tmp_path):
    body = "class Chat:\n    def elicit(self): ...\nChat().elicit()\nname.create_message('a')\nreturn name"
    assert findings(project(tmp_path, tool(body)), "MCP40") == []
