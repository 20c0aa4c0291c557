"""Stopping, and what an operator can see."""

import asyncio
import json
import shlex
import socket

import httpx
import pytest

from shims import Limits, Settings, Url, create_app
from shims.asgi import respond
from shims.countdown import Countdown
from shims.front.connection import Connection
from tests.loopback import free_port, scripted
from tests.shims.production.clients import Legacy, Modern, accept, until
from tests.shims.production.running import BY_HEADER, is_alive, served, shim


async def test_sigterm_lets_running_calls_finish_and_ends_streams(ledger):
    with shim(ledger, "--drain-timeout", "60") as running:
        modern, legacy = running.modern(), await running.legacy()
        answered, _ = await modern.suspend("answered"), await modern.suspend("abandoned")
        held = [asyncio.create_task(client.call("hold", label=type(client).__name__)) for client in (modern, legacy)]
        await ledger.shows("Modern", "started")
        await ledger.shows("Legacy", "started")
        pid = (await legacy.call("pid")).text
        async with modern.listen(toolsListChanged=True) as subscription, legacy.http("GET") as stream:
            running.process.terminate()
            assert (await subscription.answer()).result["resultType"] == "complete"
            assert (running.get("/healthz").status_code, running.get("/healthz").json()) == (
                503,
                {"status": "draining"},
            )
            newcomer = await Legacy(running.origin).initialize()
            for refused in newcomer, await modern.call("pid", label="new"), await legacy.call("pid", label="new"):
                assert refused.failure == (503, -32603)
            assert (await modern.retry(answered, "in time")).text == "in time"

            for label, call in zip(["Modern", "Legacy"], held, strict=True):
                ledger.release(label)
                assert (await call).text == "released"
            assert await stream.next() is None
        assert await running.exit_status() == 0
    assert ledger["abandoned"] == ["started", "cancelled", "answered:cancel"]
    assert ledger["new"] == []
    assert not is_alive(pid)


async def test_a_legacy_question_can_be_answered_while_the_shim_drains(ledger):
    with shim(ledger, "--drain-timeout", "60") as running:
        legacy = await running.legacy()
        held = asyncio.create_task(legacy.call("hold", label="held"))
        await ledger.shows("held", "started")
        async with legacy.open("tools/call", name="ask", arguments={"label": "asked"}) as call:
            question = await call.next()
            running.process.terminate()
            await until(lambda: running.get("/healthz").status_code == 503)
            await legacy.tell(id=question["id"], result=accept("in time"))
            assert (await call.answer()).text == "in time"

        running.process.terminate()
        assert (await held).failure == (200, -32603)
        assert await running.exit_status() == 0


async def test_a_call_that_outlasts_the_drain_is_cancelled_and_told_why(ledger):
    with shim(ledger, "--drain-timeout", "0.1") as running:
        held = asyncio.create_task(running.modern().call("hold", label="held"))
        await ledger.shows("held", "started")
        running.process.terminate()
        assert (await held).failure == (200, -32603)
        assert "shutting down" in (await held).cause
        assert await running.exit_status() == 0
    assert ledger["held"] == ["started", "cancelled"]


async def test_health_metrics_and_logs(ledger):
    env = {"MCP_SHIM_LOG_FORMAT": "json", "MCP_SHIM_LOG_LEVEL": "debug", "MCP_SHIM_ALLOW_HOST": "a.example b.example"}
    with shim(ledger, env=env) as running:
        modern, legacy = running.modern(), await running.legacy()
        await modern.call("pid"), await modern.suspend("asked"), await modern.start_task("job")
        await modern.request("made/up"), await legacy.call("pid"), await legacy.call("pid")

        assert running.metric("requests_total", era="legacy", method="tools/call", outcome="ok") == 2
        for outcome in "ok", "input_required", "task":
            assert running.metric("requests_total", era="modern", method="tools/call", outcome=outcome) == 1
        assert running.metric("requests_total", era="modern", method="other", outcome="error") == 1
        assert running.metric("request_duration_seconds_count", era="modern", method="tools/call") == 3
        assert [running.metric(name) for name in ("suspended_calls", "tasks", "legacy_client_sessions")] == [1, 1, 1]

        # Probes and scrapers come by address, whatever name clients use.
        assert running.get("/healthz", host="192.0.2.7:8000").json() == {"status": "ok"}
        statuses = {"192.0.2.7:8000": 200, "[2001:db8::7]:8000": 200, "b.example": 200, "c.example": 403}
        assert {host: running.get("/metrics", host=host).status_code for host in statuses} == statuses
    records = [json.loads(line) for line in running.log.read_text().splitlines()]
    assert f"{running.origin}/mcp" in records[0]["message"]
    assert {record["era"] for record in records if record["message"] == "request"} == {"legacy", "modern"}
    assert any("draining" in record["message"] for record in records)


def test_responses_without_a_body_are_sent_at_once_on_a_kept_connection(ledger):
    with shim(ledger) as running, httpx.Client(base_url=running.origin, trust_env=False, timeout=30) as web:
        responses = [web.head("/healthz"), web.get("/mcp"), web.head("/healthz", headers={"connection": "close"})]
    assert [response.status_code for response in responses] == [200, 405, 200]


async def test_a_header_becomes_a_variable_of_its_callers_process_alone(ledger):
    with shim(ledger, *BY_HEADER, "--header-env", "x-key=API_KEY", env={"API_KEY": "operator"}) as running:

        def caller(name, key):
            return Modern(running.origin, {"x-user": name, "x-key": key})

        legacy = await running.legacy(**caller("grace", "three").headers)
        for client, key in (caller("ada", "one"), "one"), (caller("eve", "two"), "two"), (legacy, "three"):
            assert json.loads((await client.call("environment")).text)["API_KEY"] == key
        assert (await running.modern("ada").call("environment")).status == 401
        assert "credential changed" in (await caller("ada", "new").call("environment")).cause
        assert json.loads((await caller("ada", "new").call("environment")).text)["API_KEY"] == "new"
        assert (await legacy.moved(headers={"x-key": "new"}).call("pid")).status == 404


async def test_it_is_ready_only_while_an_http_server_answers(ledger):
    port = free_port()
    with shim(ledger, "--single-client", "--url", f"http://127.0.0.1:{port}/mcp") as running:
        assert [running.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        with socket.create_server(("127.0.0.1", port)):
            await until(lambda: running.get("/readyz").status_code == 200)
        assert running.get("/readyz").status_code == 503


async def test_a_server_that_outstays_even_a_short_drain_is_killed_and_that_is_logged(ledger):
    ledger.command = ["sh", "-c", f"{shlex.join(ledger.command)}; sleep 300"]
    with shim(ledger, "--single-client", "--drain-timeout", "0.2") as running:
        await running.modern().call("pid")
        running.process.terminate()
        assert await running.exit_status() == 0
    assert "killed (--drain-timeout)" in running.log.read_text()


@pytest.mark.parametrize("headers", [{}, {"mcp-session-id": "1"}, {"set-cookie": "a=1"}], ids=str)
async def test_an_http_server_loses_memory_only_if_it_could_have_had_any(headers):
    async def script(exchange):
        if "id" not in exchange.message:
            exchange.reply(202 if exchange.method == "POST" else 405)
        else:
            exchange.result({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "content": []}, headers)

    async with scripted(script) as (origin, _):
        settings = Settings(single_client=True, limits=Limits(idle_timeout=0.05))
        async with (app := create_app(Url(f"{origin}/mcp"), settings)).serving() as running:
            client = Modern("http://localhost", transport=httpx.ASGITransport(app))
            assert (await client.call("first")).result
            await until(lambda: not running.gauges()["sessions"])
            assert ("error" in (await client.call("second")).message) == bool(headers)


async def test_an_idle_connection_is_closed_and_a_busy_one_is_not():
    async def slow(scope, receive, send):
        await asyncio.sleep(0.6)
        await respond(send, 200, b"done")

    class Brief(Connection):
        idle = Countdown(0.5)

    async with served(slow, http=Brief, lifespan="off") as origin:
        reader, writer = await asyncio.open_connection("127.0.0.1", origin.rpartition(":")[2])
        for pipelined in (1, 2):
            writer.write(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n" * pipelined)
            for _ in range(pipelined):
                await reader.readuntil(b"done")
        assert await asyncio.wait_for(reader.read(), 10) == b""
        writer.close()
