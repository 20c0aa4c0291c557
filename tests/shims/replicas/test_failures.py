"""A replica or Redis goes away."""

import asyncio
import signal

from tests.loopback import free_port
from tests.shims.production.clients import until
from tests.shims.production.running import BY_HEADER, is_alive, shim
from tests.shims.replicas.group import group, redis, replica


async def test_a_dead_owner_gives_clear_errors_and_nothing_runs_twice(ledger):
    with group(ledger, *BY_HEADER) as replicas:
        owner, client = replicas.first.modern("ada"), replicas.balancer.modern("ada")
        pid, suspended = (await owner.call("pid")).text, await owner.suspend("asked")
        task_id, session = await owner.start_task("job"), await replicas.balancer.legacy("ada")
        survivor = replicas.second.modern("ada")
        held = asyncio.create_task(survivor.call("hold", label="held"))
        await ledger.shows("held", "started")
        async with survivor.listen(toolsListChanged=True) as stream:
            replicas.first.kill()
            assert (await stream.answer()).failure == (200, -32603)

        assert (await held).failure == (200, -32603)
        assert "may have run, and was not repeated" in (await held).cause
        for answer in await client.retry(suspended), await client.request("tasks/get", taskId=task_id):
            assert answer.failure == (200, -32602)
            assert "has stopped" in answer.cause
        assert (await session.call("count")).status == 404
        assert "remembered of earlier calls is gone" in (await client.call("count")).cause
        assert [(await client.call("count")).text for _ in range(2)] == ["1", "2"]
        await until(lambda: not is_alive(pid))

        with replica(ledger, replicas.redis_port, *BY_HEADER, port=int(replicas.first.origin.split(":")[2])) as heir:
            assert "has stopped" in (await survivor.retry(suspended)).cause
            assert (await heir.modern("ada").call("count")).text == "3"
    assert [ledger[label] for label in ("asked", "job", "held")] == [["started"]] * 3


async def test_a_handle_works_on_any_replica_for_as_long_as_its_own_lives(ledger):
    with group(ledger, *BY_HEADER, "--handles") as replicas:
        handle = (await replicas.first.modern("ada").call("open_session")).result["structuredContent"]
        assert [(await replicas.balancer.modern("ada").call("count", **handle)).text for _ in "ab"] == ["1", "2"]
        assert (await replicas.second.modern("eve").call("count", **handle)).result["isError"]
        elsewhere, uri = replicas.second.modern("ada"), f"mcp-session:{handle['session']}/note://1"
        async with elsewhere.listen(resourceSubscriptions=[uri]) as stream:
            assert stream.honoured == {"resourceSubscriptions": [uri]}
            await elsewhere.call("change", uri="note://1", **handle)
            assert (await stream.next())["params"]["uri"] == uri
        replicas.first.kill()
        assert "Call open_session" in (await elsewhere.call("count", **handle)).text


async def test_a_draining_replica_finishes_what_it_relays_and_hands_its_callers_over(ledger):
    with group(ledger, *BY_HEADER, "--drain-timeout", "60") as replicas:
        leaving, staying = replicas.first, replicas.second
        suspended = await leaving.modern("ada").suspend("asked")
        old_pid = (await leaving.modern("ada").call("pid")).text
        await staying.modern("grace").call("pid")
        own = asyncio.create_task(staying.modern("ada").call("hold", label="own"))
        relayed = asyncio.create_task(leaving.modern("grace").call("hold", label="relayed"))
        await ledger.shows("own", "started")
        await ledger.shows("relayed", "started")
        async with leaving.modern("grace").listen(toolsListChanged=True) as stream:
            leaving.process.terminate()
            assert (await stream.answer()).result["resultType"] == "complete"

        assert "the replica that held it" in (await staying.modern("ada").call("pid")).cause
        assert (await staying.modern("ada").call("pid")).text != old_pid
        assert (await staying.modern("ada").retry(suspended, "late")).text == "late"
        ledger.release("own")
        assert (await own).text == "released"

        await until(lambda: leaving.metric("relayed_requests") == 1)
        await asyncio.sleep(0.3)
        assert leaving.get("/healthz").status_code == 503
        ledger.release("relayed")
        assert (await relayed).text == "released"
        assert await leaving.exit_status() == 0


async def test_calls_go_on_while_redis_is_down_and_owners_survive_its_restart(ledger):
    with group(ledger, *BY_HEADER) as replicas:
        fronts, client = (replicas.first, replicas.second), replicas.balancer.modern("ada")
        await until(lambda: all(front.metric("replicas") == 2 for front in fronts))
        suspended = await client.suspend("before")
        assert [(await client.call("count")).text for _ in range(2)] == ["1", "2"]

        replicas.redis.kill()
        await until(lambda: not any(front.metric("redis_connections") for front in fronts))
        assert [(await client.retry(suspended)).text for _ in range(2)] == ["yes", "yes"]
        assert [(await client.call("count")).text for _ in range(2)] == ["3", "4"]
        assert [(await front.modern("newcomer").call("count")).text for front in fronts] == ["1", "2"]
        assert [front.get("/healthz").status_code for front in fronts] == [200, 200]

        with redis(ledger.folder, replicas.redis_port):
            await until(lambda: all(front.metric("redis_connections") for front in fronts))
            assert [(await client.call("count")).text for _ in range(2)] == ["5", "6"]


async def test_a_redis_that_hangs_does_not_hold_calls_up(ledger):
    port = free_port()
    with redis(ledger.folder, port) as store, replica(ledger, port, *BY_HEADER) as alone:
        store.send_signal(signal.SIGSTOP)
        try:
            assert (await alone.modern("ada").call("count")).text == "1"
            assert alone.metric("redis_connections") == 0
        finally:
            store.send_signal(signal.SIGCONT)


async def test_replicas_that_start_before_redis_serve_alone_and_then_meet(ledger):
    port = free_port()
    password = {"MCP_SHIM_REDIS": f"redis://:hunter2@127.0.0.1:{port}"}
    with shim(ledger, env=password) as first, shim(ledger, env=password) as second:
        suspended = await first.modern().suspend("early")
        answer = await second.modern().retry(suspended)
        assert answer.failure == (503, -32603)
        assert "Redis is unavailable" in answer.cause
        with redis(ledger.folder, port, "--requirepass", "hunter2"):
            await until(lambda: second.metric("replicas") == 2)
            assert (await second.modern().retry(suspended)).text == "yes"
        assert "Redis is unavailable" in first.log.read_text()
        assert "hunter2" not in first.log.read_text()
