import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from shims.upstream import Command, TransportError
from tests.shims.upstream.recording import Recorder, connected, until

PRELUDE = """
import json, os, sys
def line(request, result):
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}, ensure_ascii=False).encode() + b"\\n"
def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
for request in map(json.loads, sys.stdin.buffer):
    """

STUBBORN_FAMILY = """
trap '' TERM
sleep 300 &
printf '{"jsonrpc":"2.0","method":"pids","params":[%s,%s]}\\n' $$ $!
"""


def server(statement, **options):
    return Command([sys.executable, "-S", "-c", PRELUDE + statement], **options)


def alive(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not (stat.exists() and ") Z " in stat.read_text())
    except (ProcessLookupError, FileNotFoundError):
        return False


async def test_output_that_is_not_protocol_goes_to_stderr(capfd):
    noise = b'Ready!\r\n\n{"level":"info","method":"GET"}\n[]\n\xff\n' + b"[" * 50_000 + b"\n"
    async with connected(server(f"write({noise!r} + line(request, {{}}))")) as peer:
        await peer.ask(1, "ping")
    assert peer.messages == [({"jsonrpc": "2.0", "id": 1, "result": {}}, None)]
    assert capfd.readouterr().err.startswith('Ready!\n{"level":"info","method":"GET"}\n[]\n')


async def test_a_flood_on_stderr_is_passed_on_and_holds_nothing_up(capfd):
    async with connected(server("sys.stderr.write('e' * 2**20); write(line(request, {}))")) as peer:
        for number in range(3):
            assert "result" in await peer.ask(number, "ping")
    assert capfd.readouterr().err == "e" * 3 * 2**20


async def test_large_messages_arrive_intact_both_ways():
    async with connected(server("write(line(request, request['params']))")) as peer:
        for size in (65_537, 8 * 2**20):
            assert (await peer.ask(size, "echo", {"text": "x" * size}))["result"] == {"text": "x" * size}


async def test_text_written_a_byte_at_a_time_arrives_intact():
    text = {"text": "ไทย 🙂 \u2028 \x85"}
    async with connected(server("[write(bytes([byte])) for byte in line(request, request['params'])]")) as peer:
        assert (await peer.ask(1, "echo", text))["result"] == text


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r"b'\xef\xbb\xbf' + line(request, 'a').replace(b'\n', b'\r\n')", "a"),
        (r"b'[' + line(request, 'a').strip() + b']\n'", "a"),
        (r"line(request, 'caf?').replace(b'?', b'\xe9')", "caf\ufffd"),
        (r"line(request, 'cut ?').replace(b'?', rb'\ud83d')", "cut \ufffd"),
        (r"line(request, float('nan'))", None),
        (r"b'working...' + line(request, 'a')", "a"),
    ],
    ids=["BOM and CRLF", "batch", "Latin-1", "half an emoji", "NaN", "after an unfinished line"],
)
async def test_replies_as_servers_really_write_them(written, text):
    async with connected(server(f"write({written})")) as peer:
        assert (await peer.ask(1, "ping"))["result"] == text


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("""b'{"jsonrpc":"2.0","id":1,"result":{"private":'""", "is not valid JSON"),
        ("""b'{"result":{"id":2,"private":},"jsonrpc":"2.0","id":1}'""", "is not valid JSON"),
        ("""b'{"result":{"private":[{"id":2}'""", "is not valid JSON"),
        ("""b'{"jsonrpc":"2.0","id":1,"result":' + b'[' * 10**5 + b']' * 10**5 + b'}'""", "is nested too deeply"),
        ("""b'{"jsonrpc":"2.0","id":1}'""", "has neither a result nor an error"),
    ],
)
async def test_an_unreadable_reply_fails_its_own_call_only_and_is_not_logged(reply, fault, capfd, caplog):
    async with connected(server(f"write({reply} + b'\\n' if request['id'] == 1 else line(request, {{}}))")) as peer:
        failure, other = await asyncio.gather(peer.ask(1, "ping"), peer.ask(2, "ping"))
    assert fault in str(failure)
    assert "result" in other
    assert "private" not in capfd.readouterr().err + caplog.text


async def test_a_process_gets_its_grace_until_a_second_close_cuts_it_short(tmp_path):
    command = Command(["sh", "-c", "read line; sleep 1.3; touch saved; sleep 300"], cwd=tmp_path)
    transport = await command.connect(Recorder())
    patient = asyncio.create_task(transport.close(300))
    await until((tmp_path / "saved").exists)
    assert not patient.done()
    await asyncio.wait_for(asyncio.gather(patient, transport.close(0)), 20)


async def test_a_message_over_the_limit_ends_the_connection():
    async with connected(server("write(b'x' * 5000)", max_message_bytes=1000)) as peer:
        assert "over the limit of 1000 bytes" in str(await peer.ask(1, "ping"))


async def test_a_server_that_does_not_read_is_refused_more():
    async with connected(Command(["sleep", "300"], max_message_bytes=2**20)) as peer:
        with pytest.raises(TransportError, match="sleep is not reading its input"):
            for _ in range(100):
                peer.notify("x" * 100_000)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("os._exit(3)", "exited with status 3"), ("os.kill(os.getpid(), 9)", "was ended by signal 9")],
)
async def test_an_exit_is_reported_with_its_cause_after_the_last_message(statement, cause):
    async with connected(server(f"write(line(request, {{}}).strip()); {statement}")) as peer:
        peer.start(1, "ping")
        assert cause in str(await until(lambda: peer.ending))
        assert "result" in peer.outcomes[1]
        with pytest.raises(TransportError, match=cause):
            peer.notify("late")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (Command(["no-such-program", "--token=secret"]), "^cannot start no-such-program: command not found$"),
        (Command([os.devnull]), "Permission denied"),
        (Command(["sh"], cwd="/no/such/folder"), "there is no directory /no/such/folder"),
    ],
)
async def test_a_command_that_cannot_start_gives_the_cause(command, cause):
    with pytest.raises(TransportError, match=cause):
        await command.connect(Recorder())


async def test_the_child_inherits_everything_but_the_shims_own_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("INHERITED", "1")
    monkeypatch.setenv("MCP_SHIM_TOKEN", "secret")
    command = server("write(line(request, [os.getcwd(), dict(os.environ)]))", env={"ADDED": "2"}, cwd=tmp_path)
    async with connected(command) as peer:
        directory, environment = (await peer.ask(1, "ping"))["result"]
    assert directory == str(tmp_path.resolve())
    assert (environment["INHERITED"], environment["ADDED"]) == ("1", "2")
    assert "MCP_SHIM_TOKEN" not in environment


async def test_closing_ends_a_grandchild_that_ignores_sigterm():
    async with connected(Command(["sh", "-c", STUBBORN_FAMILY + "wait"])) as peer:
        pids = (await peer.heard("pids"))[0]["params"]
        assert all(map(alive, pids))
    await until(lambda: not any(map(alive, pids)))
    assert peer.ending is None


async def test_a_wrapper_that_exits_takes_its_children_with_it():
    async with connected(Command(["sh", "-c", STUBBORN_FAMILY + "exit 4"])) as peer:
        pids = (await peer.heard("pids"))[0]["params"]
        await until(lambda: not any(map(alive, pids)))
        assert "status 4" in str(peer.ending)


async def test_nothing_outlives_a_parent_that_is_killed_outright():
    parent = f"""
import asyncio
from shims.upstream import Command
class Receiver:
    def received(self, message, origin):
        print(*message["params"], flush=True)
async def main():
    transport = await Command(["sh", "-c", {STUBBORN_FAMILY + "wait"!r}]).connect(Receiver())
    await asyncio.sleep(300)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE) as process:
        pids = [int(pid) for pid in (await asyncio.to_thread(process.stdout.readline)).split()]
        assert [alive(pid) for pid in pids] == [True, True]
        process.kill()
    await until(lambda: not any(map(alive, pids)))
