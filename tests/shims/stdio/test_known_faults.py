"""Faults that people have met in other proxies, each staged through the whole command.

Two callers with one id are in test_modern.py, and the crash loop is in test_callers.py.
"""

import asyncio
import json
import shlex
import signal

import pytest

from tests.loopback import scripted
from tests.shims.production.clients import until
from tests.shims.production.running import is_alive
from tests.shims.stdio.host import HELLO, QUIRKY, hosting

in_both_eras = pytest.mark.parametrize("era", ["modern", "legacy"])


def test_a_server_that_exits_on_an_unknown_method_never_gets_one(tmp_path):
    with hosting(tmp_path) as host:
        assert host.ask("server/discover")["result"]["capabilities"].keys() >= {"tools"}
        before = host.describe()
        for method in "ping", "prompts/list", "resources/list", "logging/setLevel", "completion/complete", "made/up":
            assert host.ask(method)["error"]["code"] == -32601
        host.write({"jsonrpc": "2.0", "method": "notifications/made/up"})
        host.send(
            "subscriptions/listen", {"notifications": {"toolsListChanged": True, "resourceSubscriptions": ["a:"]}}
        )
        assert host.read()["params"]["notifications"] == {"toolsListChanged": True}
        assert host.describe() == before


def test_a_client_that_gives_up_on_discovery_can_still_initialize(tmp_path):
    with hosting(tmp_path, "--", *QUIRKY, "slow") as host:
        discovery = host.send("server/discover")
        host.is_legacy = True
        handshake = host.send("initialize", HELLO)
        (tmp_path / "go").touch()
        results = {response["id"]: response["result"] for response in (host.read(), host.read())}
        assert results[discovery]["supportedVersions"] == ["2026-07-28"]
        assert results[handshake]["protocolVersion"] == HELLO["protocolVersion"]
        host.write({"jsonrpc": "2.0", "method": "notifications/initialized"})
        assert "resultType" not in host.call("echo")["result"]
        host.is_legacy = False
        assert host.call("echo")["result"]["resultType"] == "complete"


@in_both_eras
def test_floods_on_stderr_and_noise_on_stdout_end_up_on_stderr(tmp_path, era):
    with hosting(tmp_path, era=era) as host:
        assert [host.text(name, text=name) for name in ("shout", "chatter", "shout")] == ["shout", "chatter", "shout"]
    assert host.log.read_text().count("#") == 2 * 2**20
    assert 'Welcome!\n{"level": "info", "msg": "ready"}\n' in host.log.read_text()


@in_both_eras
def test_large_and_dripping_replies_arrive_intact(tmp_path, era):
    with hosting(tmp_path, era=era) as host:
        for size in 65_537, 8 * 2**20:
            assert host.text("echo", size=size) == "x" * size
        assert host.text("drip", text="ไทย 🙂 \u2028") == "ไทย 🙂 \u2028"


def test_an_exit_fails_its_call_and_the_next_gets_a_new_process(tmp_path):
    with hosting(tmp_path) as host:
        before = host.describe()
        assert "exited with status 3" in host.call("exit")["error"]["message"]
        assert host.describe()["pid"] != before["pid"]


def test_a_legacy_host_sees_its_server_exit(tmp_path):
    with hosting(tmp_path, era="legacy") as host:
        assert "exited with status 3" in host.call("exit")["error"]["message"]
        assert host.process.wait() == 2


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGKILL], ids=str)
async def test_a_grandchild_that_ignores_sigterm_does_not_outlive_the_shim(tmp_path, ending):
    wrapper = f"trap '' TERM; sleep 300 & echo $! > grandchild; {shlex.join(QUIRKY)}"
    with hosting(tmp_path, "--", "sh", "-c", wrapper) as host:
        pids = [host.describe()["pid"], int((tmp_path / "grandchild").read_text())]
        assert all(map(is_alive, pids))
        if ending != "end of input":
            host.process.send_signal(ending)
            host.process.wait()
    assert host.process.returncode == (-ending if ending == signal.SIGKILL else 0)
    await until(lambda: not any(map(is_alive, pids)))


def test_the_server_has_the_shims_environment_and_directory_unless_told_otherwise(tmp_path):
    (other := tmp_path / "other").mkdir()
    for flags, colour, cwd in [([], "red", tmp_path), (["--env", "COLOUR=a=b", "--cwd", other], "a=b", other)]:
        with hosting(tmp_path, *flags, "--", *QUIRKY, env={"COLOUR": "red"}) as host:
            assert host.describe().items() >= {"colour": colour, "cwd": str(cwd.resolve())}.items()


@in_both_eras
async def test_an_http_server_that_demands_a_session_and_then_forgets_it(tmp_path, era):
    known, ran = set(), []

    async def script(exchange):
        message, session = exchange.message, exchange.headers.get("mcp-session-id")
        if message.get("method") == "initialize":
            known.add(session := str(len(exchanges)))
            hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {}}
            exchange.result(hello, {"mcp-session-id": session})
        elif exchange.method != "POST":
            exchange.reply(405)
        elif session not in known:
            exchange.reply(404 if session else 400)
        elif message["method"] == "tools/call":
            ran.append(message["params"]["name"])
            known.clear()
            exchange.result({"content": [{"type": "text", "text": session}]})
        else:
            exchange.reply(202)

    def visit():
        with hosting(tmp_path, "--url", f"{origin}/mcp", "--header", "X-Key: k", era=era) as host:
            first = host.text("first")
            assert "remembered of earlier calls is gone" in host.call("unaware")["error"]["message"]
            return [first, host.text("second")]

    async with scripted(script) as (origin, exchanges):
        first, second = await asyncio.to_thread(visit)
    assert first != second
    assert ran == ["first", "second"]
    for exchange in exchanges:
        assert exchange.headers["x-key"] == "k"
        assert exchange.headers.keys().isdisjoint(["authorization", "mcp-method", "mcp-name"])
        assert "2026-07-28" not in json.dumps([exchange.headers, exchange.message])
