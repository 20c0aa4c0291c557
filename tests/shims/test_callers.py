"""Which session serves a request in each mode, and what a caller learns when its own has ended."""

import asyncio
import logging

import pytest

from shims import Identity, Settings, create_app
from tests.shims.asgi_client import ASKABLE, FORMS, PREFIX, YES, quiet, said
from tests.shims.played_server import text


async def session_of(client, played, **options):
    turn = client.call(**options)
    call = await played.next()
    call.reply(text("done"))
    await turn.result()
    return call.session


async def lost_sessions(front):
    body = (await front.http(method="GET", path="/metrics", caller="monitor")).body.decode()
    return float(body.rpartition("mcp_shim_lost_sessions_total ")[2].split()[0])


@pytest.mark.parametrize("identity", [None, Identity(token="shared")])
def test_an_app_has_to_be_told_who_its_callers_are(played, identity):
    with pytest.raises(ValueError, match=r"(?s)--single-client.*--handles.*--stateless"):
        create_app(played, Settings(), identity)


async def test_a_caller_has_one_session_whatever_it_declares(identified, played, caplog):
    ann = await session_of(identified.modern("ann", FORMS), played)
    other_program = {f"{PREFIX}clientInfo": {"name": "other", "version": "2"}}
    for capabilities in ({}, ASKABLE, FORMS | {"sampling": {}}):
        assert await session_of(identified.modern("ann", capabilities), played, meta=other_program, level="info") is ann
    assert await session_of(identified.modern("bob", FORMS), played) is not ann
    assert len(played.sessions) == 2
    assert caplog.text.count("now declares") == 1


async def test_a_session_that_has_only_listed_gives_way_but_not_to_a_probe(start_front, played):
    front = await start_front(single_client=True)
    await front.modern().send("server/discover")
    await front.modern(None, FORMS).send("tools/list")
    await front.modern().send("server/discover")
    assert await session_of(front.modern(None, FORMS), played) is played.sessions[1]
    assert [hello["capabilities"] for hello in played.got("initialize")] == [{}, FORMS]
    assert (played.most_at_once, await lost_sessions(front)) == (1, 0)


async def test_one_process_is_enough_for_a_probe_and_a_legacy_client(start_front, played):
    front = await start_front(single_client=True)
    await front.modern().send("server/discover")
    await front.legacy()
    assert (await front.modern().send("server/discover").result())["instructions"] == "Be brief."
    assert (len(played.sessions), played.most_at_once) == (2, 1)


@pytest.mark.parametrize("newcomer", ["legacy", "modern"])
async def test_a_server_that_runs_only_once_is_taken_from_a_legacy_client_that_has_gone(start_front, played, newcomer):
    front = await start_front(single_client=True)
    gone, greet = await front.legacy(), played.handlers["initialize"]
    played.handlers["initialize"] = lambda asked: asked.session.crash() if played.sessions[0].is_open else greet(asked)
    client = await front.legacy() if newcomer == "legacy" else front.modern()
    assert await client.send("tools/list").result()
    assert (await gone.send("tools/list")).status == 404


@pytest.mark.parametrize(
    ("settings", "capabilities", "level", "sessions"),
    [
        ({"stateless": True}, {}, None, 1),
        ({"stateless": True}, FORMS, None, 3),
        ({"stateless": True}, {}, "info", 3),
        ({"single_client": True}, FORMS, "info", 1),
        ({"isolate": "call"}, {}, None, 3),
    ],
)
async def test_overlapping_calls_share_a_session_only_if_none_could_hear_a_strangers_news(
    start_front, played, settings, capabilities, level, sessions
):
    front = await start_front(**settings)
    for _ in range(3):
        front.modern(None, capabilities).call(level=level)
    assert len({(await played.next()).session for _ in range(3)}) == sessions


async def test_isolating_calls_ends_each_session_with_its_call(start_front, played):
    client = (await start_front(isolate="call")).modern()
    stream = await client.listen(toolsListChanged=True)
    played.handlers["tools/call"] = lambda call: (
        call.session.notify("notifications/tools/list_changed"),
        call.reply(text("done")),
    )
    await client.call().result(), await client.call().result(), await quiet()
    assert [session.is_open for session in played.sessions] == [True, False, False]
    assert not stream.heard("notifications/tools/list_changed")


@pytest.mark.parametrize("is_own", [False, True])
async def test_a_cancelled_call_destroys_a_lease_but_not_a_callers_memory(start_front, played, is_own):
    turn = (await start_front(identified=is_own)).modern("ann", FORMS).call()
    call = await played.next()
    turn.hang_up()
    await quiet()
    assert call.session.is_open == is_own


async def test_a_session_with_abandoned_work_is_never_leased(front, played):
    turn = front.modern().call()
    call = await played.next()
    turn.hang_up()
    await quiet()
    assert await session_of(front.modern(), played, level="debug") is not call.session


async def test_logs_of_the_shared_session_reach_nobody(front, played):
    shared = front.modern().call()
    call = await played.next()
    leased = front.modern().call(level="debug")
    other = await played.next()
    call.log("private")
    for each in (call, other):
        each.reply(text("done"))
    assert [(await turn).heard("notifications/message") for turn in (shared, leased)] == [[], []]


@pytest.mark.parametrize("settings", [{"stateless": True}, {"isolate": "call"}])
async def test_open_questions_leave_room_for_requests_that_ask_nothing(start_front, played, settings):
    client, turns = (await start_front(max_sessions=4, **settings)).modern(None, FORMS), []
    for _ in range(4):
        turns.append(client.call())
        answer = (await played.next()).elicit("Confirm")
        await turns[-1]
    assert "--max-sessions" in (await turns[-1].error())["message"]
    assert (await answer)["result"] == {"action": "cancel"}
    assert await client.send("tools/list").result()
    await session_of(client, played)
    client.retry(await turns[0].result(), {"confirm": YES})
    await quiet()
    assert any(message.get("result") == YES for message in played.sessions[0].messages)


async def test_at_the_limit_a_request_takes_a_session_that_comes_free(start_front, played):
    front = await start_front(identified=True, max_sessions=1)
    front.modern("ann").call()
    call = await played.next()
    front.modern("bob").call()
    await quiet()
    assert played.waiting.empty()
    call.reply(text("done"))
    assert ((await played.next()).session is call.session, call.session.is_open) == (False, False)


@pytest.mark.parametrize("holder", ["question", "subscription"])
async def test_a_session_that_is_depended_on_is_neither_evicted_nor_timed_out(start_front, played, holder):
    front = await start_front(identified=True, max_sessions=1, idle_timeout=10)
    ann = front.modern("ann", FORMS)
    if holder == "question":
        ann.call()
        (await played.next()).elicit()
    else:
        await ann.listen(toolsListChanged=True)
    await asyncio.sleep(60)
    refused = front.modern("bob").call()
    assert (await refused.refusal(), played.sessions[0].is_open) == ((503, -32603), True)
    assert "--max-sessions" in (await refused.error())["message"]


@pytest.mark.parametrize("cause", ["--idle-timeout", "--max-sessions", "status 3"])
async def test_lost_memory_fails_the_next_calls_once_and_says_why(start_front, played, caplog, cause):
    front = await start_front(identified=True, idle_timeout=100, max_sessions=1)
    ann = front.modern("ann")
    session = await session_of(ann, played)
    if cause == "--max-sessions":
        await front.modern("bob").send("tools/list")
    elif cause == "status 3":
        session.crash()
    await asyncio.sleep(200 if cause == "--idle-timeout" else 1)
    assert await ann.send("tools/list").result()
    together = [ann.call(), ann.call()]
    assert [cause in (await turn.error())["message"] for turn in together] == [True, True]
    assert len(played.got("tools/call")) == 1
    assert await session_of(ann, played) is not session
    assert await lost_sessions(front) == 1
    assert any(cause in record.message and record.levelno == logging.WARNING for record in caplog.records)


@pytest.mark.parametrize(("settings", "calls"), [({"single_client": True}, 0), ({"stateless": True}, 1)])
async def test_a_session_that_held_nothing_ends_quietly(start_front, played, settings, calls):
    client = (await start_front(idle_timeout=10, **settings)).modern()
    await (session_of(client, played) if calls else client.send("tools/list"))
    await asyncio.sleep(60)
    assert await session_of(client, played) is played.sessions[1]


async def test_a_crash_fails_its_calls_alone_and_that_is_notice_enough(identified, played):
    anns, bobs = identified.modern("ann").call(), identified.modern("bob").call()
    call, other = await played.next(), await played.next()
    call.session.crash()
    other.reply(text("done"))
    assert (await anns.refusal(), said(await bobs.result())) == ((200, -32603), "done")
    assert "remembered" in (await anns.error())["message"]
    assert await session_of(identified.modern("ann"), played) is played.sessions[2]


async def test_a_crash_under_a_suspended_call_is_not_notice(identified, played):
    ann = identified.modern("ann", FORMS)
    turn = ann.call()
    (call := await played.next()).elicit()
    await turn
    call.session.crash()
    await quiet()
    assert "status 3" in (await ann.call().error())["message"]


async def test_a_callers_next_process_waits_for_the_last_to_save(start_front, played):
    played.exit_seconds = 8
    client = (await start_front(single_client=True, idle_timeout=4)).modern()
    session = await session_of(client, played)
    await asyncio.sleep(6)
    await client.call().error()
    await session_of(client, played)
    assert (session.grace, played.most_at_once) == (10, 1)


async def test_a_crash_loop_backs_off_until_a_call_succeeds(front, played):
    async def pause_before_crash():
        started, turn = clock(), front.modern().call()
        (await played.next()).session.crash()
        await turn.error()
        return clock() - started

    clock = asyncio.get_running_loop().time
    assert [await pause_before_crash() for _ in range(10)] == [0, 0, 0, 0.25, 0.5, 1, 2, 4, 5, 5]
    await session_of(front.modern(), played)
    assert [await pause_before_crash() for _ in range(2)] == [0, 0]


async def test_readiness_follows_the_server_with_no_request_to_show_it(start_front, played):
    async def statuses():
        await quiet()
        return [(await front.http(method="GET", path=path)).status for path in ("/healthz", "/readyz")]

    front, greet = await start_front(identified=True), played.handlers["initialize"]
    session = await session_of(front.modern("ann"), played)
    assert (await statuses(), len(played.sessions)) == ([200, 200], 1)
    played.handlers["initialize"] = lambda asked: asked.session.crash()
    session.crash()
    assert await statuses() == [200, 503]
    played.handlers["initialize"] = lambda asked: None
    assert await statuses() == [200, 503]
    await asyncio.sleep(200)
    played.handlers["initialize"] = greet
    assert await statuses() == [200, 200]
    await quiet()
    assert not any(session.is_open for session in played.sessions)
