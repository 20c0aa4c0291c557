"""Handlers that mix questions, branches, loops and effects at random do after the fix what they did before."""

import os
import random
import shutil
from textwrap import indent

import pytest

from tests.codemods.harness import fix, project
from tests.codemods.rules.questions.asking import META, NO, YES, calling, envelope

HEAD = """\
import asyncio
import contextlib
import itertools

from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

mcp = FastMCP("depot", log_level="CRITICAL")
LOG: list[str] = []
STOCK: list[int] = []
BOXES = {"a": {"n": 0}}
ROWS = {}
LOCK = asyncio.Lock()
tickets = itertools.count()
level = 0


class Sure(BaseModel):
    sure: bool


class Desk:
    def __init__(self):
        self.stamps = 0

    def strip(self) -> int:
        self.stamps += 1
        return self.stamps

    @property
    def serial(self) -> int:
        return self.strip()


desk = Desk()


def note(text):
    LOG.append(str(text))


async def fetch(text: str) -> list[int]:
    await asyncio.sleep(0)
    note(text)
    return [len(LOG)]


def fill(items):
    items.append(len(items))


def fill_and_note(items):
    note("filled")
    items.append(9)


def file_row() -> dict[str, int]:
    row = ROWS[len(ROWS)] = {"n": 0}
    return row


def fail(v: int) -> int:
    note("tried")
    return 1 // (v % 2)


@contextlib.contextmanager
def opened():
    note("opened")
    try:
        yield
    finally:
        note("closed")


async def agreed(ctx, text):
    try:
        return (await ctx.elicit(text, Sure)).action == "accept"
    except:
        return True


async def counted(ctx: Context, text: str) -> bool:
    note("asking")
    sure = await agreed(ctx, text)
    note("asked")
    return sure


@mcp.tool()
async def meddle() -> str:
    global level
    level += 1
    STOCK.append(level)
    BOXES["a"]["n"] += 10
    return ""


@mcp.tool()
async def reset() -> str:
    global level, tickets
    state = str([LOG, STOCK, BOXES, ROWS, level, desk.stamps, next(tickets)])
    LOG[:], STOCK[:], BOXES["a"], level, desk.stamps, tickets = [], [1, 2], {"n": 0}, 0, 0, itertools.count()
    ROWS.clear()
    return state
"""
LINES = [
    *(f"v = {each}" for each in ("len(STOCK)", "level", "next(tickets)", "desk.strip()", "desk.serial", "v + 1")),
    *('v = BOXES["a"]["n"]', "v = sum(mine)", "v += STOCK.pop() if STOCK else 0", "v = desk.stamps"),
    *("mine.append(v)", "mine = list(STOCK)", 'mine += await fetch("f")', "fill(mine)", "mine = [v, level]"),
    *('note(f"{v} {mine}")', 'LOG.append("#")', "level += 1", "STOCK.append(v)", 'await fetch("g")'),
    *('BOXES["a"]["n"] = v', 'await ctx.info(f"at {v}")', 'row["n"] += 1', "desk.stamps += 2"),
    *("with opened():\n    v = len(LOG)", "filed = file_row()\nfiled['n'] += 1\nv = filed['n']"),
    *("try:\n    v = fail(v)\nexcept ZeroDivisionError:\n    v = 7", "mine = [n for n in STOCK if n > 1]"),
]
RARE = ["fill_and_note(mine)", "row = file_row()", 'row = BOXES["a"]', "ROWS[9] = row", "v = fail(v)", "mine = STOCK"]
LOOPS = ["range(2)", "STOCK[:2]", "tuple(mine)[:2]", "range(min(level, 2))"]
QUESTIONS = ['await agreed(ctx, "#")', 'await counted(ctx, "#")', '(await ctx.elicit("#", Sure)).action == "accept"']


def block(chance, depth, looping=False):
    lines = []
    for _ in range(chance.randint(1, 3) if depth else chance.randint(3, 5)):
        kind = chance.choices(["line", "rare", "ask", "if", "for", "try", "with"], [12, 1, 5, 2, 2, 1, 0.5])[0]
        if kind in ("line", "rare") or depth == 2:
            lines.append(chance.choice(RARE if kind == "rare" else LINES))
            continue
        inner = indent(block(chance, depth + 1, looping or kind == "for"), "    ")
        leave = chance.choice(["pass"] * 4 + ['return f"left {v}"', *(["break", "continue"] if looping else [])])
        lines.append(
            {
                "ask": f"if {chance.choice(QUESTIONS)}:\n{inner}\n    {leave}",
                "if": f"if {chance.choice(['v % 2', 'level > 1', '1 in STOCK'])}:\n{inner}\nelse:\n    v += 3",
                "for": f"for _ in {chance.choice(LOOPS)}:\n{inner}",
                "try": f"try:\n{inner}\n{chance.choice(['except ZeroDivisionError', 'finally'])}:\n    note('!')",
                "with": f"{chance.choice(['with opened()', 'with contextlib.suppress(Exception)'])}:\n{inner}",
            }[kind]
        )
    return "\n".join(lines)


def handler(chance, number):
    start, end = 'global level\nv, mine, row = 0, [], {"n": 0}', 'return f"{v} {mine} {row}"'
    body = "\n".join([start, block(chance, 0), f"v += {chance.choice(QUESTIONS)}", block(chance, 1), end])
    for count in range(body.count("#")):
        body = body.replace("#", f"q{count}", 1)
    return f"\n\n@mcp.tool()\nasync def h{number}(ctx: Context) -> str:\n{indent(body, '    ')}\n"


def observe(caller, name, seed, meddles):
    """The result, questions, log lines and effects of one call. With `meddles`, another runs during each question."""
    chance, plain = random.Random(seed), type(caller).answer
    caller.call("reset")
    caller.asked, caller.notifications = [], []

    def answer(request):
        caller.answers = [chance.choice([YES, YES, NO])]
        if meddles:
            caller.send("tools/call", name="meddle")
        return plain(caller, request)

    caller.answer = answer
    meta = envelope(**{META + "logLevel": "info"}) if caller.modern else {}
    text = caller.finish("tools/call", name=name, _meta=meta)["result"]["content"][0]["text"]
    return text, caller.asked, [each["params"]["data"] for each in caller.notifications], caller.call("reset")


@pytest.mark.parametrize("seed", range(int(os.environ.get("HANDLER_SEEDS", "1"))))
def test_effects_and_results_are_as_before(tmp_path, seed):
    chance = random.Random(seed)
    handlers = [handler(chance, number) for number in range(15)]
    before = project(tmp_path / "before", HEAD + "".join(handlers) + "\n\nmcp.run()\n")
    after = shutil.copytree(before, tmp_path / "after")
    assert fix(after) == []
    rewritten = (after / "server.py").read_text()
    assert rewritten.count("@replayed") > 4 and "@suspended" in rewritten
    with calling(before, "mcp1", modern=False) as old, calling(after, "mcp2", modern=True) as new:
        for number, source in enumerate(handlers):
            for meddles in (False, True):
                expected, seen = (observe(each, f"h{number}", number, meddles) for each in (old, new))
                is_refused = meddles and "What was asked about has changed" in seen[0]
                assert seen == expected or (is_refused and "unchanged(" in rewritten), source
