"""Legacy clients on the HTTP front."""

import asyncio

import pytest

from tests.shims.asgi_client import FORMS, YES, quiet, said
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


async def test_after_a_crash_the_call_fails_and_a_new_server_is_brought_to_the_same_point(front, played):
    client = await front.legacy(capabilities=FORMS)
    await client.send("logging/setLevel", {"level": "error"})
    for verb, uri in [("subscribe", "a:1"), ("subscribe", "a:2"), ("unsubscribe", "a:1")]:
        await client.send(f"resources/{verb}", {"uri": uri})
    doomed = client.send("tools/call", {"name": "first"})
    (await played.next()).session.crash()
    assert "status 3" in (await doomed.error())["message"]
    turn = client.send("tools/call", {"name": "second"})
    call = await played.next()
    call.reply(text("done"))
    assert (said(await turn.result()), len(turn.messages)) == ("done", 1)
    assert [(message["method"], message.get("params")) for message in call.session.messages] == [
        ("initialize", played.got("initialize")[0]),
        ("notifications/initialized", None),
        ("logging/setLevel", {"level": "error"}),
        ("resources/subscribe", {"uri": "a:2"}),
        ("tools/call", {"name": "second"}),
    ]


async def test_a_new_server_that_refuses_the_replayed_handshake_gets_no_call(front, played):
    client = await front.legacy()
    played.sessions[0].crash()
    await quiet()
    played.handlers["initialize"] = lambda asked: asked.fail(-32603, "No licence")
    played.handlers["tools/call"] = lambda call: call.reply(text("ran"))
    assert "No licence" in (await client.send("tools/call").error())["message"]
    assert not played.got("tools/call")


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
