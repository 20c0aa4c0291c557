"""The Tasks extension over Legacy Tasks."""

import asyncio

import pytest

from tests.shims.asgi_client import FORMS, PREFIX, YES, quiet, said
from tests.shims.played_server import form, text

TASKS = {"extensions": {f"{PREFIX}tasks": {}}}
RELATED = {"_meta": {f"{PREFIX}related-task": {"taskId": "own"}}}


@pytest.fixture(autouse=True)
def legacy_task(played):
    """The server's view of its one task."""
    task = {"taskId": "own", "status": "working", "ttl": 600_000, "pollInterval": 500}
    played.capabilities["tasks"] = {"requests": {"tools": {"call": {}}}, "cancel": {}}
    played.tools = [
        {"name": support, "inputSchema": {"type": "object"}, "execution": {"taskSupport": support}}
        for support in ("forbidden", "optional", "required")
    ]
    played.handlers |= {
        "tools/call": lambda call: call.reply({"task": task} if "task" in call.params else text("plain")),
        "tasks/get": lambda asked: asked.reply(task),
        "tasks/cancel": lambda asked: asked.reply(task | {"status": "cancelled"}),
    }
    return task


async def start(client, played):
    """The parameters that name a new task, and the `tasks/result` request that is held open for it."""
    created = await client.call(name="required").result()
    return {"taskId": created["taskId"]}, await played.next("tasks/result")


async def view(client, task):
    await quiet()
    return await client.send("tasks/get", task).result()


@pytest.mark.parametrize(
    ("declared", "name", "result_type"),
    [
        (TASKS, "forbidden", "complete"),
        (TASKS, "optional", "task"),
        (TASKS, "required", "task"),
        ({}, "optional", "complete"),
    ],
)
async def test_the_shim_decides_from_task_support(front, declared, name, result_type):
    turn = front.modern(None, declared).send("tools/call", {"name": name, "task": {"ttl": 1}})
    assert (await turn.result())["resultType"] == result_type


async def test_without_the_extension_nothing_runs(front, played):
    client = front.modern()
    turns = [client.send(f"tasks/{verb}", {"taskId": "own"}) for verb in ("get", "update", "cancel")]
    assert {await turn.refusal() for turn in [*turns, client.call(name="required")]} == {(400, -32021)}
    assert not played.got("tools/call")


async def test_a_task_from_creation_to_result(front, played, legacy_task):
    client = front.modern(None, TASKS)
    assert (await client.send("server/discover").result())["capabilities"]["extensions"] == TASKS["extensions"]
    created = await client.call(name="required").result()
    assert (created["status"], created["ttlMs"], created["pollIntervalMs"]) == ("working", 600_000, 500)
    assert created.keys().isdisjoint(["task", "ttl", "pollInterval"])
    task, held = {"taskId": created["taskId"]}, await played.next("tasks/result")
    legacy_task["statusMessage"] = "Half way"
    assert (await view(client, task))["statusMessage"] == "Half way"
    held.reply(text("done") | RELATED)
    ended = await view(client, task)
    assert (ended["status"], said(ended["result"])) == ("completed", "done")
    assert f"{PREFIX}related-task" not in ended["result"]["_meta"]
    assert (await client.send("tasks/cancel", task).result()).keys() == {"resultType", "_meta"}
    assert (await view(client, task)) == ended


async def test_a_result_is_asked_for_again_if_the_server_missed_the_end(front, played, legacy_task):
    client = front.modern(None, TASKS)
    task, held = await start(client, played)
    legacy_task["status"] = "completed"
    assert (await view(client, task))["status"] == "working"
    (await played.next("tasks/result")).reply(text("done"))
    held.reply(text("late"))
    assert said((await view(client, task))["result"]) == "done"
    assert len(played.got("tasks/result")) == 2


@pytest.mark.parametrize(
    ("end", "status", "cause"),
    [
        (lambda held: held.reply(text("no") | {"isError": True}), "completed", None),
        (lambda held: held.fail(-32000, "Disk full"), "failed", "Disk full"),
        (lambda held: held.reply(RELATED), "failed", "It broke"),
        (lambda held: held.session.crash(), "failed", "The task was lost: played exited with status 3"),
        (lambda held: (held.reply(text("done")), held.session.crash()), "completed", None),
    ],
    ids=["tool error", "protocol error", "empty success", "crash", "result, then crash"],
)
async def test_endings(front, played, legacy_task, end, status, cause):
    client = front.modern(None, TASKS)
    task, held = await start(client, played)
    legacy_task |= {"status": "failed", "statusMessage": "It broke"}
    end(held)
    ended = await view(client, task)
    assert (ended["status"], ended.get("error", {}).get("message")) == (status, cause)


async def test_questions_in_mid_task_have_keys_that_are_never_reused(front, played):
    client = front.modern(None, TASKS | FORMS)
    task, held = await start(client, played)
    for key in ("confirm", "confirm_2"):
        answer = held.ask("elicitation/create", form("Confirm") | RELATED)
        waiting = await view(client, task)
        assert waiting["status"] == "input_required"
        assert waiting["inputRequests"] == {key: {"method": "elicitation/create", "params": form("Confirm")}}
        bad = client.send("tasks/update", task | {"inputResponses": {key: {"action": "sure"}}})
        assert await bad.refusal() == (400, -32602)
        await client.send("tasks/update", task | {"inputResponses": {key: YES}}).result()
        assert ((await answer)["result"], (await view(client, task))["status"]) == (YES, "working")


async def test_a_tasks_question_does_not_ride_a_call(front, played):
    client = front.modern("ann", TASKS | FORMS)
    task, held = await start(client, played)
    other = client.send("prompts/get", {"name": "p"})
    await played.next("prompts/get")
    held.ask("elicitation/create", form() | RELATED)
    assert ((await view(client, task))["status"], other.task.done()) == ("input_required", False)


@pytest.mark.parametrize(("cause", "status"), [("cancel", "cancelled"), ("question", "failed"), ("ttl", "failed")])
async def test_a_task_that_is_given_up_is_cancelled_before_its_question(start_front, played, cause, status):
    front = await start_front(question_timeout=30 if cause == "question" else 9000)
    client = front.modern(None, TASKS | FORMS)
    task, held = await start(client, played)
    answer = held.ask("elicitation/create", form() | RELATED)
    await view(client, task)
    if cause == "cancel":
        await client.send("tasks/cancel", task).result()
    assert (await answer)["result"] == {"action": "cancel"}
    assert held.session.messages[-2]["method"] == "tasks/cancel"
    assert ((await view(client, task))["status"], held.session.is_open) == (status, False)


@pytest.mark.parametrize("finished", [False, True])
async def test_a_task_is_its_callers_alone(front, played, finished):
    task, held = await start(front.modern("ann", TASKS), played)
    if finished:
        held.reply(text("private"))
    await quiet()
    for caller, named in [("bob", task), (None, task), ("ann", {"taskId": "own"})]:
        client = front.modern(caller, TASKS)
        for verb in ("get", "update", "cancel"):
            assert (await client.send(f"tasks/{verb}", named | {"inputResponses": {}}).error())["code"] == -32602
        stream = await client.listen(taskIds=[named["taskId"]])
        assert [message["params"]["notifications"] for message in stream.messages] == [{}]
    assert not played.got("tasks/cancel")


async def test_status_changes_reach_a_listener(front, played, legacy_task):
    client = front.modern("ann", TASKS)
    task, held = await start(client, played)
    stream = await client.listen(taskIds=[task["taskId"]])
    held.session.notify("notifications/tasks/status", legacy_task | {"statusMessage": "Half way"})
    held.reply(text("done"))
    await quiet()
    first, last = stream.heard("notifications/tasks")
    assert (first["taskId"], first["statusMessage"], said(last["result"])) == (task["taskId"], "Half way", "done")


async def test_a_live_task_keeps_its_session_and_counts_toward_the_limit(start_front, played):
    client = (await start_front(max_tasks=1, idle_timeout=10)).modern("ann", TASKS)
    task, held = await start(client, played)
    await asyncio.sleep(60)
    assert (await client.call(name="required").refusal(), len(played.got("tools/call"))) == ((503, -32603), 1)
    held.reply(text("done"))
    await asyncio.sleep(60)
    assert ((await view(client, task))["status"], held.session.is_open) == ("completed", False)
    await asyncio.sleep(600)
    assert (await client.send("tasks/get", task).error())["code"] == -32602
