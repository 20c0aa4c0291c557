"""Any request may land on any replica."""

import asyncio

import pytest

from tests.shims.production.clients import accept, until
from tests.shims.production.running import BY_HEADER, Ledger, refusal
from tests.shims.replicas.group import group, replica


@pytest.fixture(scope="module")
def anonymous(tmp_path_factory):
    with group(Ledger(tmp_path_factory.mktemp("anonymous"))) as running:
        yield running


@pytest.fixture(scope="module")
def identified(tmp_path_factory):
    with group(Ledger(tmp_path_factory.mktemp("identified")), *BY_HEADER) as running:
        yield running


@pytest.fixture(params=["anonymous", "identified"])
def either(request):
    return request.getfixturevalue(request.param)


def spread(answers):
    return len({answer.headers["x-served-by"] for answer in answers})


async def test_a_retry_resumes_its_call_once_wherever_it_lands(either):
    client = either.balancer.modern("ada")
    suspended = await client.suspend("retried")
    answers = [await client.retry(suspended, "Ada") for _ in range(2)]
    assert [answer.text for answer in answers] == ["Ada", "Ada"]
    assert spread(answers) == 2
    assert either.ledger["retried"] == ["started", "answered:accept"]


async def test_retries_that_race_on_both_replicas_get_one_outcome(either):
    suspended = await either.first.modern("ada").suspend("raced")
    retries = [front.modern("ada").retry(suspended, front.origin) for front in (either.first, either.second)]
    assert len({answer.text for answer in await asyncio.gather(*retries)}) == 1
    assert either.ledger["raced"] == ["started", "answered:accept"]


async def test_a_task_is_polled_answered_and_cancelled_anywhere(either):
    client = either.balancer.modern("ada")
    task_id = await client.start_task("polled")
    assert await either.second.modern("ada").finish_task(task_id, "done") == "done"
    polls = [await client.request("tasks/get", taskId=task_id) for _ in range(2)]
    assert [poll.result["status"] for poll in polls] == ["completed"] * 2
    assert spread(polls) == 2

    task_id = await either.first.modern("ada").start_task("dropped")
    await either.second.modern("ada").request("tasks/cancel", taskId=task_id)
    assert await client.task_in(task_id, "cancelled")


async def test_a_legacy_session_keeps_its_server_and_its_streams(either):
    client = await either.balancer.legacy("ada")
    counts = [await client.call("count") for _ in range(4)]
    assert [answer.text for answer in counts] == ["1", "2", "3", "4"]
    assert spread(counts) == 2

    ends = client.moved(either.first.origin), client.moved(either.second.origin)
    for number, (here, there) in enumerate([ends, ends[::-1]]):
        async with here.open("tools/call", name="ask", arguments={"label": f"legacy-{number}"}) as call:
            assert await there.tell(id=(await call.next())["id"], result=accept("Ada")) == 202
            assert (await call.answer()).text == "Ada"
        async with here.http("GET") as stream:
            await there.call("change")
            assert (await stream.next())["method"] == "notifications/tools/list_changed"

    async with client.http("DELETE") as deletion:
        assert deletion.response.status_code == 200
    assert [(await end.call("count")).status for end in ends] == [404, 404]


async def test_a_listener_hears_once_of_a_change_on_any_replica(either):
    fronts, uris = (either.first, either.second), ["note://first", "note://second", "note://last"]
    async with (
        either.first.modern("ada").listen(toolsListChanged=True, resourceSubscriptions=uris) as one,
        either.second.modern("ada").listen(toolsListChanged=True, resourceSubscriptions=uris) as other,
    ):
        for front, uri in zip([*fronts, either.balancer], uris, strict=True):
            await front.modern("ada").call("change", uri=uri)
            for stream in one, other:
                assert (await stream.next())["params"]["uri"] == uri
                assert (await stream.next())["method"] == "notifications/tools/list_changed"
    await until(lambda: sum(front.metric("subscriptions") for front in fronts) == 0)


async def test_a_listener_follows_a_task_on_another_replica(either):
    task_id = await either.first.modern("ada").start_task("followed")
    async with either.second.modern("ada").listen(taskIds=[task_id]) as stream:
        assert stream.honoured == {"taskIds": [task_id]}
        await either.balancer.modern("ada").finish_task(task_id, "done")
        while (task := (await stream.next())["params"])["status"] != "completed":
            pass
        assert task["result"]["content"][0]["text"] == "done"


async def test_a_listener_hears_of_a_replica_that_joins_later(anonymous):
    async with anonymous.first.modern().listen(toolsListChanged=True) as stream:
        with replica(anonymous.ledger, anonymous.redis_port) as third:
            await until(lambda: third.metric("subscriptions") and third.metric("sessions"))
            hearing = asyncio.create_task(stream.next())

            async def heard():
                await third.modern().call("change")
                return hearing.done()

            await until(heard)
            assert hearing.result()["method"] == "notifications/tools/list_changed"


async def test_each_caller_has_one_server_even_if_its_first_calls_race(identified):
    users = [f"user-{number}" for number in range(4)]
    calls = [front.modern(user).call("count") for user in users for front in (identified.first, identified.second) * 2]
    counts = [answer.text for answer in await asyncio.gather(*calls)]
    assert [sorted(counts[at : at + 4]) for at in range(0, 16, 4)] == [["1", "2", "3", "4"]] * 4


async def test_another_replica_is_no_way_around_ownership(identified):
    suspended = await identified.first.modern("ada").suspend("private")
    session = await identified.first.legacy("ada")
    for front in identified.first, identified.second:
        assert (await front.modern("eve").retry(suspended)).failure == (200, -32602)
        assert (await front.modern().retry(suspended)).status == 401
        assert (await session.moved(front.origin, {"x-user": "eve"}).call("count")).status == 404
    assert identified.ledger["private"] == ["started"]


async def test_hanging_up_on_a_relayed_call_cancels_it(identified):
    await identified.first.modern("grace").call("pid")
    call = asyncio.create_task(identified.second.modern("grace").call("hold", label="relayed"))
    await identified.ledger.shows("relayed", "started")
    call.cancel()
    await identified.ledger.shows("relayed", "cancelled")


async def test_a_large_result_is_relayed_whole(identified):
    await identified.first.modern("ada").call("pid")
    assert (await identified.second.modern("ada").call("large", size=3_000_000)).text == "x" * 3_000_000


async def test_shims_for_another_server_may_share_the_redis(identified, ledger):
    await identified.first.modern("ada").call("pid")
    with replica(ledger, identified.redis_port, *BY_HEADER) as stranger:
        await stranger.modern("ada").call("pid", label="apart")
        assert stranger.metric("replicas") == 1
    assert (ledger["apart"], identified.ledger["apart"]) == (["started"], [])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--port", "0", "--advertise", "http://127.0.0.1:1"], "need --redis"),
        (["--redis", "redis://127.0.0.1:1"], "add --port"),
        (["--port", "0", "--redis", "redis://127.0.0.1:1", "--advertise", "127.0.0.1:1"], "--advertise must be"),
        (["--port", "0", "--redis", "tcp://:hunter2@127.0.0.1:1", "--advertise", "http://127.0.0.1:1"], "--redis must"),
    ],
)
def test_flags_that_cannot_work(flags, cause):
    said = refusal(*flags)
    assert cause in said
    assert "hunter2" not in said
