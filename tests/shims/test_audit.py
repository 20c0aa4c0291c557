"""The audit log."""

import asyncio
import json

import pytest

from tests.shims.asgi_client import FORMS, YES, quiet
from tests.shims.played_server import text

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = f"00-{TRACE}-00f067aa0ba902b7-01"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


def lines(log, *keys):
    return [tuple(entry.get(key) for key in keys) for entry in map(json.loads, log.read_text().splitlines())]


async def test_a_call_is_one_line_however_many_rounds_and_retries_it_takes(start_front, played, log):
    client = (await start_front(identified=True, audit_log=log)).modern("ann", FORMS)
    await client.send("tools/list")
    turn = client.call({"card": "secret"}, meta={"traceparent": PARENT})
    answer = (call := await played.next()).elicit("Confirm")
    asked = await turn.result()
    await asyncio.sleep(2)
    answer.add_done_callback(lambda _: call.reply(text("secret")))
    for _ in range(2):
        await client.retry(asked, {"confirm": YES}, {"card": "secret"}).result()
    [(*facts, duration)] = lines(log, "version", "caller", "tool", "outcome", "trace_id", "duration_ms")
    assert (facts, 2000 < duration < 2100) == ([1, "ann", "work", "ok", TRACE], True)
    assert ("secret" in log.read_text(), log.stat().st_mode & 0o077) == (False, 0)


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_every_way_that_a_call_ends_is_recorded(start_front, played, log, era):
    front = await start_front(single_client=True, audit_log=log)
    client = front.modern() if era == "modern" else await front.legacy()
    endings = [
        lambda call: call.reply(text("no") | {"isError": True}),
        lambda call: call.fail(-32602),
        lambda call: call.session.crash(),
    ]
    for ending in endings:
        turn = client.send("tools/call", {"name": "work"})
        ending(await played.next())
        await turn
    assert lines(log, "era", "outcome") == [(era, "tool_error"), (era, "error"), (era, "error")]


async def test_calls_that_are_refused_or_left_are_recorded(start_front, played, log):
    client = (await start_front(audit_log=log, question_timeout=5)).modern(None, FORMS)
    await client.call(name="a\u2028b", headers={"mcp-name": "other", "traceparent": PARENT})
    client.call()
    (await played.next()).elicit()
    await asyncio.sleep(10)
    assert lines(log, "tool", "outcome", "trace_id") == [("a\u2028b", "error", TRACE), ("work", "cancelled", None)]


async def test_arguments_are_recorded_on_request_and_handles_never(start_front, played, log):
    client = (await start_front(handles=True, audit_log=log, audit_arguments=True)).modern()
    handle = (await client.call(name="open_session").result())["structuredContent"]
    client.call(handle | {"n": 1})
    (await played.next()).reply(text("done"))
    await quiet()
    assert lines(log, "tool", "arguments") == [("open_session", {}), ("work", {"n": 1})]
