"""`subscriptions/listen`."""

import asyncio

import pytest

from tests.shims.asgi_client import FORMS, PREFIX, quiet

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
TOOLS_CHANGED = "notifications/tools/list_changed"
UPDATED = "notifications/resources/updated"
TAG = {"_meta": {f"{PREFIX}subscriptionId": 7}}


async def test_the_acknowledgement_comes_first_and_holds_what_the_server_can_honour(front, played):
    played.capabilities = {"tools": {}}
    stream = await front.modern().listen(toolsListChanged=True, promptsListChanged=True, resourceSubscriptions=["a:1"])
    for kind in ("prompts", "tools", "resources"):
        played.sessions[0].notify(f"notifications/{kind}/list_changed")
    await quiet()
    assert [(message["method"], message["params"]) for message in stream.messages] == [
        (ACKNOWLEDGED, {"notifications": {"toolsListChanged": True}} | TAG),
        (TOOLS_CHANGED, TAG),
    ]


async def test_resource_subscriptions_are_counted(front, played):
    client = front.modern()
    both = await client.listen(resourceSubscriptions=["a://x", "a://y"])
    one = await client.listen(resourceSubscriptions=["a://x"])
    for uri in ("a://x/below", "a://y", "a://xy"):
        played.sessions[0].notify(UPDATED, {"uri": uri})
    await quiet()
    assert [[change["uri"] for change in stream.heard(UPDATED)] for stream in (both, one)] == [
        ["a://x/below", "a://y"],
        ["a://x/below"],
    ]
    for stream in (both, one):
        stream.hang_up()
        await quiet()
    assert sorted(params["uri"] for params in played.got("resources/subscribe")) == ["a://x", "a://y"]
    assert played.got("resources/unsubscribe") == [{"uri": "a://y"}, {"uri": "a://x"}]


async def test_a_resource_that_the_server_refuses_is_not_acknowledged(front, played):
    played.handlers["resources/subscribe"] = lambda asked: asked.fail(-32002)
    stream = await front.modern().listen(resourceSubscriptions=["a://x"])
    assert stream.heard(ACKNOWLEDGED)[0]["notifications"] == {}


async def test_a_listener_hears_its_callers_sessions_and_no_other(start_front, played):
    front = await start_front(identified=True, isolate="call")
    streams = [await front.modern(who).listen(resourceSubscriptions=["a://x"]) for who in ("ann", "bob")]
    front.modern("ann", FORMS).call()
    session = (await played.next()).session
    session.notify(UPDATED, {"uri": "a://x"})
    await quiet()
    assert session.got("resources/subscribe") == [{"uri": "a://x"}]
    assert [len(stream.heard(UPDATED)) for stream in streams] == [1, 0]


async def test_a_subscription_is_restored_after_each_restart(front, played):
    stream = await front.modern("ann").listen(resourceSubscriptions=["a://x"])
    for _ in range(2):
        played.sessions[-1].crash()
        await quiet()
        played.sessions[-1].notify(UPDATED, {"uri": "a://x"})
        await quiet()
    assert [len(session.got("resources/subscribe")) for session in played.sessions] == [1, 1, 1]
    assert (len(stream.heard(ACKNOWLEDGED)), len(stream.heard(UPDATED))) == (1, 2)


async def test_a_silent_stream_is_kept_alive_and_ends_gracefully(front):
    stream = await front.modern().listen(toolsListChanged=True)
    await asyncio.sleep(20)
    assert stream.body.endswith(b"\n:\n\n")
    await front.stop()
    ending = await stream.result()
    assert (ending["resultType"], ending["_meta"][f"{PREFIX}subscriptionId"]) == ("complete", 7)


@pytest.mark.parametrize(
    ("wanted", "refusal"),
    [
        (None, (400, -32602)),
        ({"resourceSubscriptions": "a://x"}, (400, -32602)),
        ({"resourceSubscriptions": [1]}, (400, -32602)),
        ({"taskIds": ["t"]}, (400, -32021)),
        ({"resourceSubscriptions": ["a:1", "a:2", "a:3"]}, (503, -32603)),
    ],
)
async def test_a_bad_filter_is_refused(start_front, wanted, refusal):
    client = (await start_front(max_subscriptions=2)).modern()
    assert await client.send("subscriptions/listen", {"notifications": wanted}).refusal() == refusal
