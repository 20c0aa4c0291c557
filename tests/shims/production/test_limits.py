"""Each limit, through its flag: what is refused, what the refusal says, and that the room comes back."""

import asyncio
import json
import socket
from dataclasses import fields

import pytest

from shims import Limits
from tests.environments import ROOT
from tests.shims.production.clients import Legacy, Modern, until
from tests.shims.production.running import BY_HEADER, Ledger, is_alive, refusal, shim


def flags(**limits):
    return [f"--{name.replace('_', '-')}={value}" for name, value in limits.items()]


def assert_refused(answer, flag):
    assert answer.failure == (503, -32603)
    assert f"({flag})" in answer.cause
    assert answer.headers["retry-after"] == "1"


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    return Ledger(tmp_path_factory.mktemp("limits"))


@pytest.fixture(scope="module")
def small(ledger):
    counts = flags(max_requests=2, max_suspended_calls=1, max_tasks=1, max_subscriptions=1, max_nesting=20)
    sizes = flags(max_message_bytes=2_000_000, max_buffer_bytes=100_000, max_retained_bytes=10_000)
    with shim(ledger, *counts, *sizes) as running:
        yield running


@pytest.fixture(scope="module")
def impatient(ledger):
    timeouts = flags(call_timeout=1.5, question_timeout=0.3, task_timeout=600, idle_timeout=2)
    with shim(ledger, *BY_HEADER, *timeouts) as running:
        yield running


async def test_the_size_of_a_request_with_or_without_a_length(small, ledger):
    async def chunks():
        for _ in range(3):
            yield b" " * 1_000_000

    async with small.modern().http("POST", {"content-type": "application/json"}, content=chunks()) as stream:
        unsized = await stream.answer()
    for answer in unsized, await small.modern().call("pid", label="long", text="x" * 2_000_000):
        assert answer.failure == (413, -32600)
        assert "--max-message-bytes" in answer.cause
    assert ledger["long"] == []


async def test_the_size_of_a_result(small):
    answer = await small.modern().call("large", size=2_000_000)
    assert answer.failure == (200, -32603)
    assert "over the limit of 2000000 bytes" in answer.cause
    assert len((await small.modern().call("large", size=1_900_000)).text) == 1_900_000


async def test_nesting(small):
    assert (await small.modern().call("pid", value=json.loads("[" * 15 + "]" * 15))).text
    answer = await small.modern().call("pid", value=json.loads("[" * 25 + "]" * 25))
    assert answer.failure == (400, -32600)
    assert "--max-nesting" in answer.cause


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_requests(small, ledger, era):
    client, labels = small.modern() if era == "modern" else await small.legacy(), [f"{era}-1", f"{era}-2"]
    held = [asyncio.create_task(client.call("hold", label=label)) for label in labels]
    for label in labels:
        await ledger.shows(label, "started")
    assert_refused(await client.call("pid", label=f"{era}-3"), "--max-requests")
    for label in labels:
        ledger.release(label)
    assert [answer.text for answer in await asyncio.gather(*held)] == ["released"] * 2
    assert ledger[f"{era}-3"] == []
    assert (await client.call("pid")).text


async def test_suspended_calls(small, ledger):
    client = small.modern()
    first = await client.suspend("fits")
    answer = await client.call("ask", label="over")
    # It has started, so this is not the 503 that invites a load balancer to send it again.
    assert answer.failure == (200, -32603)
    assert "--max-suspended-calls" in answer.cause
    await ledger.shows("over", "answered:cancel")
    assert ledger["over"] == ["started", "cancelled", "answered:cancel"]
    assert (await client.retry(first)).text == "yes"
    assert (await client.retry(await client.suspend("later"))).text == "yes"


async def test_retained_results(small, ledger):
    client = small.modern()
    old = await client.suspend("old")
    await client.retry(old)
    new = await client.suspend("new")
    await client.retry(new, "x" * 6000)
    assert (await client.retry(new)).text == "x" * 6000
    assert (await client.retry(old)).failure == (200, -32602)
    assert ledger["old"] == ["started", "answered:accept"]


async def test_tasks(small, ledger):
    client = small.modern()
    task_id = await client.start_task("first-task")
    assert_refused(await client.call("job", label="second-task"), "--max-tasks")
    await client.finish_task(task_id, "done")
    assert await client.finish_task(await client.start_task("third-task"), "done") == "done"
    assert ledger["second-task"] == []


async def test_subscriptions(small):
    client = small.modern()
    two = {"resourceSubscriptions": ["note://1", "note://2"]}
    assert_refused(await client.request("subscriptions/listen", notifications=two), "--max-subscriptions")
    async with client.listen(toolsListChanged=True):
        assert_refused(await client.request("subscriptions/listen", notifications={}), "--max-subscriptions")
    await until(lambda: small.metric("subscriptions") == 0)
    async with client.listen(toolsListChanged=True) as stream:
        assert stream.honoured == {"toolsListChanged": True}


async def test_a_client_that_does_not_read_loses_its_call(small, ledger):
    flood = {"name": "flood", "arguments": {"label": "unread", "megabytes": 30}}
    async with small.modern().open("tools/call", {"progressToken": 1}, **flood):
        await ledger.shows("unread", "cancelled")
    assert "--max-buffer-bytes" in small.log.read_text()
    assert (await small.modern().call("pid")).text


async def test_sessions(ledger):
    with shim(ledger, *BY_HEADER, *flags(max_sessions=2, max_sessions_per_caller=1, queue_timeout=0.1)) as running:
        ada, grace, third = running.modern("ada"), running.modern("grace"), running.modern("third")
        pid, suspended = (await ada.call("pid")).text, await ada.suspend("seated")
        assert_refused(await Legacy(running.origin, ada.headers).initialize(), "--max-sessions-per-caller")
        async with grace.listen(toolsListChanged=True):
            assert_refused(await third.call("pid"), "--max-sessions")
            assert_refused(await Legacy(running.origin, third.headers).initialize(), "--max-sessions")
            assert (await ada.retry(suspended)).text == "yes"
            assert (await third.call("count")).text == "1"
            await until(lambda: not is_alive(pid))


async def test_a_request_queues_for_a_session(ledger):
    with shim(ledger, *flags(max_sessions=1, queue_timeout=30)) as running:
        suspended = await running.modern().suspend("ahead")
        queued = asyncio.create_task(running.modern().call("pid", label="behind"))
        await asyncio.wait([queued], timeout=0.2)
        assert ledger["behind"] == []
        await running.modern().retry(suspended)
        assert (await queued).text


async def test_the_call_timeout_and_the_idle_timeout(impatient, ledger):
    async def idle():
        session = await impatient.legacy("idle")
        pids = [(await client.call("pid")).text for client in (session, impatient.modern("idle"))]
        await until(lambda: not any(map(is_alive, pids)))
        assert (await session.call("pid")).status == 404

    async with impatient.modern("listener").listen(toolsListChanged=True):
        await impatient.modern("listener").call("count")
        answer, _ = await asyncio.gather(impatient.modern("slow").call("hold", label="slow"), idle())
        assert (await impatient.modern("listener").call("count")).text == "2"
    assert answer.failure == (200, -32603)
    assert "--call-timeout" in answer.cause
    await ledger.shows("slow", "cancelled")


async def test_the_question_timeout(impatient, ledger):
    client = impatient.modern("ada")
    suspended = await client.suspend("unanswered")
    await ledger.shows("unanswered", "answered:cancel")
    assert (await client.retry(suspended)).failure == (200, -32602)
    assert ledger["unanswered"] == ["started", "cancelled", "answered:cancel"]

    task = await client.task_in(await client.start_task("unanswered-task"), "failed")
    assert "--question-timeout" in task["error"]["message"]

    async with (await impatient.legacy("ada")).open("tools/call", name="ask", arguments={"label": "ignored"}):
        await ledger.shows("ignored", "answered:cancel")


async def test_the_task_timeout(ledger):
    with shim(ledger, env={"MCP_SHIM_TASK_TIMEOUT": "1"}) as running:
        task = await running.modern().task_in(await running.modern().start_task("endless"), "failed")
        await ledger.shows("endless", "cancelled")
    assert task["ttlMs"] == 1000
    assert "time to live" in task["error"]["message"]


async def test_the_start_timeout(ledger):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"
        with shim(ledger, "--url", url, *flags(start_timeout=0.2)) as running:
            for answer in await Modern(running.origin).call("pid"), await Legacy(running.origin).initialize():
                assert answer.failure == (200, -32603)
                assert "--start-timeout" in answer.cause


@pytest.mark.parametrize("flag", ["--max-sessions=0", "--call-timeout=nan"])
def test_a_limit_is_a_positive_number(flag):
    assert flag.partition("=")[0] in refusal(flag)


@pytest.mark.parametrize("limit", fields(Limits), ids=lambda limit: limit.name)
def test_the_docs_give_each_default(limit):
    row = f"| `--{limit.name.replace('_', '-')}` | {limit.default:,} "
    assert row in (ROOT / "docs/deployment.md").read_text()
