"""A server that asks for roots straight after the handshake, when no call is running."""

import pytest

from tests.shims.asgi_client import quiet, said
from tests.shims.played_server import text

DECLARED = {"roots": {}}
MINE = {"roots": [{"uri": "file:///mine"}]}
OTHER = {"roots": [{"uri": "file:///other"}]}


@pytest.fixture(autouse=True)
def answers(played):
    """The responses that the server has had or waits for. Its tool says the latest."""
    answers = []

    def ask(notification):
        answers.append(notification.session.ask("roots/list"))

    played.handlers["notifications/initialized"] = played.handlers["notifications/roots/list_changed"] = ask
    played.handlers["tools/call"] = lambda call: call.reply(text(answers[-1].result().get("result")))
    return answers


async def call_with_roots(client, played, roots=MINE):
    calls = len(played.got("tools/call"))
    asked = await client.call().result()
    assert asked["inputRequests"] == {"roots": {"method": "roots/list", "params": {}}}
    assert len(played.got("tools/call")) == calls
    return said(await client.retry(asked, {"roots": roots}).result())


async def test_roots_follow_the_client_and_the_server_hears_only_of_changes(identified, played, answers):
    ann = identified.modern("ann", DECLARED)
    assert (await ann.send("tools/list").result())["resultType"] == "complete"
    assert [await call_with_roots(ann, played, roots) for roots in (MINE, MINE, OTHER)] == [MINE, MINE, OTHER]
    assert said(await identified.modern("ann").call().result()) == {"roots": []}
    assert (await call_with_roots(ann, played), len(answers), len(played.sessions)) == (MINE, 4, 1)


async def test_a_server_that_asks_within_each_call_costs_one_round(identified, played):
    def serve(call):
        call.ask("roots/list").add_done_callback(lambda answer: call.reply(text(answer.result()["result"])))

    played.handlers |= {"tools/call": serve}
    del played.handlers["notifications/initialized"], played.handlers["notifications/roots/list_changed"]
    ann = identified.modern("ann", DECLARED)
    for roots in (MINE, OTHER, OTHER):
        assert said(await ann.retry(await ann.call().result(), {"roots": roots}).result()) == roots


async def test_a_lease_that_has_seen_roots_ends_with_its_call(front, played):
    for _ in range(2):
        assert await call_with_roots(front.modern(None, DECLARED), played) == MINE
    await quiet()
    assert [session.is_open for session in played.sessions] == [False, False]


@pytest.mark.parametrize("configured", [[], ["file:///srv"]])
async def test_a_list_that_waits_for_roots_gets_a_stand_in_until_real_ones_come(
    start_front, played, answers, configured
):
    played.handlers["tools/list"] = lambda asked: answers[0].add_done_callback(lambda _: asked.reply({"tools": []}))
    ann = (await start_front(identified=True, roots=configured)).modern("ann", DECLARED)
    await ann.send("tools/list").result()
    assert answers[0].result()["result"] == {"roots": [{"uri": uri} for uri in configured]}
    assert await call_with_roots(ann, played) == MINE


async def test_configured_roots_serve_a_caller_that_has_none(start_front, played):
    front = await start_front(roots=["file:///srv"])
    assert said(await front.modern().call().result()) == {"roots": [{"uri": "file:///srv"}]}
    assert "roots" in played.got("initialize")[0]["capabilities"]


async def test_a_call_whose_roots_never_come_is_never_sent(start_front, played):
    ann = (await start_front(identified=True, question_timeout=0.5)).modern("ann", DECLARED)
    await ann.call().result()
    await quiet()
    assert not played.got("tools/call")
    assert await call_with_roots(ann, played) == MINE
