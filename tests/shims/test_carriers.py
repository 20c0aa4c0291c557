"""Which of one caller's calls carries a question that names none."""

import asyncio

import pytest

from tests.shims.asgi_client import FORMS, YES, quiet, said
from tests.shims.played_server import text


@pytest.fixture
async def client(start_front):
    return (await start_front(single_client=True, question_timeout=30)).modern(None, FORMS)


async def two_calls(client, played):
    turns = [client.call({"n": 0}), client.call({"n": 1})]
    return turns, [await played.next(), await played.next()]


async def keys(turn):
    return list((await turn.result())["inputRequests"])


@pytest.mark.parametrize("asker", [0, 1])
async def test_it_waits_for_the_others_to_finish(client, played, asker):
    turns, calls = await two_calls(client, played)
    calls[asker].elicit("Confirm")
    await asyncio.sleep(1)
    later = client.call()
    await asyncio.sleep(3)
    calls[1 - asker].reply(text("done"))
    assert (said(await turns[1 - asker].result()), await keys(turns[asker])) == ("done", ["confirm"])
    assert not later.task.done()


async def test_calls_that_ask_together_get_their_questions_in_order(client, played):
    turns, calls = await two_calls(client, played)
    calls[0].elicit("First"), calls[1].elicit("Second")
    assert [await keys(turn) for turn in turns] == [["first"], ["second"]]


async def test_one_on_a_calls_own_stream_needs_no_guess(client, played):
    played.names_origins = True
    turns, calls = await two_calls(client, played)
    calls[0].elicit("Confirm")
    await quiet()
    assert (await keys(turns[0]), turns[1].task.done()) == (["confirm"], False)


@pytest.mark.parametrize("carrier_ends_after", [1, 100])
@pytest.mark.parametrize("retry_after", [2, 50, 500])
async def test_the_newest_carries_it_and_keeps_its_own_result_whatever_happens(
    client, played, carrier_ends_after, retry_after
):
    turns, calls = await two_calls(client, played)
    answer = calls[0].elicit("Confirm")
    asked = await turns[1].result()
    asyncio.get_running_loop().call_later(carrier_ends_after, calls[1].reply, text("carrier"))
    await asyncio.sleep(retry_after)
    assert said(await client.retry(asked, {"confirm": YES}, {"n": 1}).result()) == "carrier"
    assert (await answer)["result"] == (YES if retry_after < 30 else {"action": "cancel"})
    calls[0].reply(text("asker"))
    assert (said(await turns[0].result()), calls[1].is_cancelled) == ("asker", False)


async def test_a_carrier_whose_client_has_gone_leaves_no_later_question_hanging(client, played):
    _, calls = await two_calls(client, played)
    await calls[1].elicit()
    calls[0].reply(text("done"))
    async with asyncio.timeout(60):
        assert (await calls[1].elicit())["result"] == {"action": "cancel"}


async def test_a_carrier_is_not_cancelled_at_the_bound_on_suspended_calls(start_front, played):
    client = (await start_front(single_client=True, max_suspended_calls=1)).modern(None, FORMS)
    first = client.call()
    (await played.next()).elicit()
    await first
    turns, calls = await two_calls(client, played)
    assert (await calls[0].elicit())["result"] == {"action": "cancel"}
    calls[1].reply(text("carrier"))
    assert said(await turns[1].result()) == "carrier"


async def test_a_call_that_declares_less_than_the_session_is_not_asked(start_front, played):
    front = await start_front(single_client=True)
    able, unable = front.modern(None, FORMS).call(), front.modern().call()
    bystander, asker = await played.next(), await played.next()
    answer = asker.elicit()
    await quiet()
    bystander.reply(text("done"))
    asker.fail(-32603, (await answer)["error"]["message"])
    assert (said(await able.result()), await unable.refusal()) == ("done", (400, -32021))


@pytest.mark.parametrize("settings", [{"stateless": True}, {"single_client": True}])
async def test_an_unanswered_question_holds_up_no_other_call(start_front, played, settings):
    client, answers = (await start_front(**settings)).modern(None, FORMS), []
    for title in ("One", "Two"):
        turn = client.call()
        answers.append((await played.next()).elicit(title))
        await quiet()
        assert turn.task.done()
        assert await keys(turn) == [title.lower()]
    assert not any(answer.done() for answer in answers)
