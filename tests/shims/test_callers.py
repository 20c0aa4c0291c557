"""Which session serves a request, and whose an untagged question or log line is."""

import asyncio

import pytest

from tests.shims.asgi_client import FORMS, PREFIX, YES, quiet, said
from tests.shims.played_server import text


async def session_of(client, played, **options):
    turn = client.call(**options)
    call = await played.next()
    call.reply(text("done"))
    await turn.result()
    return call.session


async def test_a_known_caller_has_one_session_for_each_set_of_capabilities(front, played):
    ann = await session_of(front.modern("ann", FORMS), played)
    other_program = {f"{PREFIX}clientInfo": {"name": "other", "version": "2"}}
    with_tasks = FORMS | {"extensions": {f"{PREFIX}tasks": {}}}
    assert await session_of(front.modern("ann", with_tasks), played, meta=other_program, level="info") is ann
    others = [await session_of(front.modern(*who), played) for who in [("ann", {}), ("bob", FORMS), (None, FORMS)]]
    assert len({ann, *others}) == 4


@pytest.mark.parametrize(
    ("settings", "capabilities", "level", "sessions"),
    [
        ({}, {}, None, 1),
        ({}, FORMS, None, 3),
        ({}, {}, "info", 3),
        ({"single_client": True}, FORMS, "info", 1),
        ({"single_client": True, "isolate": "call"}, {}, None, 3),
    ],
)
async def test_overlapping_anonymous_calls_share_a_session_only_if_none_could_hear(
    start_front, played, settings, capabilities, level, sessions
):
    front = await start_front(**settings)
    for _ in range(3):
        front.modern(None, capabilities).call(level=level)
    assert len({(await played.next()).session for _ in range(3)}) == sessions


async def test_anonymous_calls_in_a_row_get_the_session_freed_last(front, played):
    client = front.modern(None, FORMS)
    turns = [client.call(), client.call()]
    calls = [await played.next(), await played.next()]
    for call, turn in reversed(list(zip(calls, turns, strict=True))):
        call.reply(text("done"))
        await turn
    assert [await session_of(client, played) for _ in range(2)] == [calls[0].session] * 2


async def test_isolating_calls_ends_each_session_with_its_call(start_front, played):
    client = (await start_front(isolate="call")).modern("ann")
    sessions = {await session_of(client, played) for _ in range(2)}
    await quiet()
    assert [session.is_open for session in sessions] == [False, False]


@pytest.mark.parametrize(("caller", "survives"), [(None, False), ("ann", True)])
async def test_a_cancelled_call_destroys_a_lease_but_not_a_known_callers_state(front, played, caller, survives):
    turn = front.modern(caller, FORMS).call()
    call = await played.next()
    turn.hang_up()
    await quiet()
    assert call.session.is_open == survives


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


async def test_an_untagged_question_waits_for_quick_calls_and_finds_its_own(front, played):
    client = front.modern("ann", FORMS)
    quick, asking = client.call(), client.call()
    first, second = await played.next(), await played.next()
    second.elicit("Confirm")
    await asyncio.sleep(0.1)
    first.reply(text("done"))
    assert (said(await quick.result()), list((await asking.result())["inputRequests"])) == ("done", ["confirm"])


async def test_an_untagged_question_rides_the_oldest_call_whose_result_is_kept(front, played):
    client = front.modern("ann", FORMS)
    slow, asking = client.call({"n": 1}), client.call({"n": 2})
    first, second = await played.next(), await played.next()
    answer = second.elicit("Confirm")
    asked = await slow.result()
    first.reply(text("slow"))
    await quiet()
    assert said(await client.retry(asked, {"confirm": YES}, {"n": 1}).result()) == "slow"
    assert (await answer)["result"] == YES
    second.reply(text("asking"))
    assert said(await asking.result()) == "asking"


async def test_a_question_on_a_calls_own_stream_needs_no_guess(front, played):
    played.names_origins = True
    client = front.modern("ann", FORMS)
    older, asking = client.call(), client.call()
    _, second = await played.next(), await played.next()
    second.elicit("Confirm")
    assert (list((await asking.result())["inputRequests"]), older.task.done()) == (["confirm"], False)


@pytest.mark.parametrize("caller", [None, "ann"])
async def test_an_unanswered_question_holds_up_no_other_call(front, played, caller):
    client, answers = front.modern(caller, FORMS), []
    for title in ("One", "Two"):
        turn = client.call()
        answers.append((await played.next()).elicit(title))
        assert list((await turn.result())["inputRequests"]) == [title.lower()]
    await session_of(client, played)
    assert not any(answer.done() for answer in answers)


async def test_at_the_limit_a_request_takes_a_session_that_comes_free(start_front, played):
    front = await start_front(max_sessions=1)
    front.modern("ann").call()
    call = await played.next()
    front.modern("bob").call()
    await quiet()
    assert played.waiting.empty()
    call.reply(text("done"))
    assert ((await played.next()).session is call.session, call.session.is_open) == (False, False)


@pytest.mark.parametrize("holder", ["question", "subscription"])
async def test_a_session_that_is_depended_on_is_neither_evicted_nor_timed_out(start_front, played, holder):
    front = await start_front(max_sessions=1, idle_timeout=10)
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


async def test_an_idle_session_is_closed(start_front, played):
    session = await session_of((await start_front(idle_timeout=10)).modern("ann"), played)
    await asyncio.sleep(60)
    assert not session.is_open


async def test_a_crash_fails_its_calls_alone_and_the_next_gets_a_new_session(front, played):
    anns, bobs = front.modern("ann").call(), front.modern("bob").call()
    call, other = await played.next(), await played.next()
    call.session.crash()
    other.reply(text("done"))
    assert (await anns.refusal(), said(await bobs.result())) == ((200, -32603), "done")
    assert await session_of(front.modern("ann"), played) is played.sessions[2]
    assert len(played.got("tools/call")) == 3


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
