"""Legacy clients on the HTTP front."""

import asyncio
import time

import pytest

from tests.shims.asgi_client import FORMS, YES, headers_for, modern, quiet, said
from tests.shims.played_server import INFO, form, text


async def test_messages_pass_unchanged_both_ways(front, played):
    client = await front.legacy(capabilities=FORMS)
    assert (client.hello["serverInfo"], played.got("initialize")[0]["capabilities"]) == (INFO, FORMS)
    turn = client.send("resources/read", {"uri": "a://b", "_meta": {"progressToken": "mine"}})
    call = await played.next("resources/read")
    call.progress("half")
    answer = call.elicit()
    await quiet()
    assert (await client.post({"id": turn.messages[-1]["id"], "result": YES})).status == 202
    assert (await answer)["result"] == YES
    call.fail(-32002, "Not here")
    assert await turn.error() == {"code": -32002, "message": "Not here"}
    assert [message["params"] for message in turn.messages[:2]] == [
        {"progressToken": "mine", "progress": 1, "message": "half"},
        form(),
    ]


async def test_each_client_has_its_own_session_until_it_deletes_it(front, played):
    first, second = await front.legacy("ann"), await front.legacy("ann")
    assert (await first.http("DELETE")).status == 200
    assert ((await first.send("tools/list")).status, (await second.send("tools/list")).status) == (404, 200)
    assert [session.is_open for session in played.sessions] == [False, True]


@pytest.mark.parametrize("caller", ["bob", None])
async def test_a_session_id_is_of_no_use_to_another_caller(front, caller):
    ann = await front.legacy("ann")
    for method in ("POST", "GET", "DELETE"):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        assert (await front.http(message, ann.headers, caller, method=method)).status == 404


async def test_the_get_stream_carries_what_belongs_to_no_request_even_from_before_it_opened(front, played):
    client = await front.legacy()
    played.sessions[0].ask("roots/list")
    await quiet()
    stream = client.http("GET")
    played.sessions[0].notify("notifications/tools/list_changed")
    await quiet()
    assert [message["method"] for message in stream.messages] == ["roots/list", "notifications/tools/list_changed"]


async def test_a_batch_gets_all_its_responses(front):
    client = await front.legacy()
    batch = [{"jsonrpc": "2.0", "id": name, "method": "tools/list"} for name in "ab"]
    assert [message["id"] for message in (await front.http(batch, client.headers)).messages] == ["a", "b"]


async def test_a_notification_cancels_a_call_and_hanging_up_does_not(front, played):
    client = await front.legacy()
    dropped, cancelled = client.send("tools/call"), client.send("tools/call")
    first, second = await played.next(), await played.next()
    dropped.hang_up()
    await client.post({"method": "notifications/cancelled", "params": {"requestId": second.id}})
    await quiet()
    assert (first.is_cancelled, second.is_cancelled, (await cancelled).messages) == (False, True, [])


@pytest.mark.parametrize("is_in_a_call", [False, True])
async def test_a_session_ends_with_its_process(front, played, is_in_a_call):
    client = await front.legacy()
    stream, doomed = client.http("GET"), is_in_a_call and client.send("tools/call")
    await quiet()
    played.sessions[0].crash()
    await stream
    assert not doomed or "status 3" in (await doomed.error())["message"]
    assert ((await client.send("tools/list")).status, len(played.sessions)) == (404, 1)


async def test_nothing_but_a_calls_own_result_outlives_its_token(front, played, monkeypatch):
    monkeypatch.setattr(time, "time", time.monotonic)
    client, expiring = await front.legacy("ann"), {"caller": "ann", "expires": time.time() + 10}
    listen = modern("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    streams = [
        front.http(b"", client.headers, method="GET", **expiring),
        front.http(listen, headers_for(listen), **expiring),
    ]
    turn = front.http({"jsonrpc": "2.0", "id": 1, "method": "tools/call"}, client.headers, **expiring)
    call = await played.next()
    await asyncio.sleep(9)
    assert [stream.task.done() for stream in streams] == [False, False]
    await asyncio.sleep(2)
    assert [stream.task.done() for stream in streams] == [True, True]
    call.log("late")
    call.reply(text("done"))
    assert (said(await turn.result()), len(turn.messages)) == ("done", 1)
    renewed = client.http("GET")
    await quiet()
    assert renewed.heard("notifications/message") == [{"level": "info", "data": "late"}]


@pytest.mark.parametrize("cause", ["expiry", "delete"])
async def test_a_question_that_the_client_leaves_is_cancelled_and_a_late_yes_is_dropped(front, played, cause):
    client = await front.legacy(capabilities=FORMS)
    client.send("tools/call")
    answer = (await played.next()).elicit()
    await quiet()
    if cause == "delete":
        await client.http("DELETE")
    assert (await answer)["result"] == {"action": "cancel"}
    await client.post({"id": 1, "result": YES})
    assert played.sessions[0].messages[-1]["result"] == {"action": "cancel"}


async def test_an_idle_session_ends_unless_it_listens_or_has_a_task(start_front, played):
    front = await start_front(idle_timeout=10)
    _, listening, working = [await front.legacy() for _ in range(3)]
    listening.http("GET")
    working.send("tools/call", {"task": {}})
    (await played.next()).reply({"task": {"taskId": "t", "status": "working"}})
    await asyncio.sleep(60)
    assert [session.is_open for session in played.sessions] == [False, True, True]


async def test_a_request_that_is_never_answered_holds_its_session_only_while_its_client_waits(start_front, played):
    front = await start_front(idle_timeout=10, call_timeout=100)
    _, left = [(await front.legacy()).send("tools/call") for _ in range(2)]
    await quiet()
    left.hang_up()
    await asyncio.sleep(60)
    assert [session.is_open for session in played.sessions] == [True, True]
    await asyncio.sleep(60)
    assert [session.is_open for session in played.sessions] == [True, False]
