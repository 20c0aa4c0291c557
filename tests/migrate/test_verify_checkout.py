"""`verify` with no arguments, in a git checkout."""

import json
import shlex
import socket
import sys
from pathlib import Path

import pytest

from migrate.verification import exploration
from tests.loopback import free_port
from tests.migrate.servers import HERE
from tests.migrate.sources import commit, snapshot, write

KIOSK = (HERE / "kiosk.py").read_text()
SUITE = """import unittest, server

class Prices(unittest.TestCase):
    def test_price(self): self.assertEqual(server.PRICE, 4)
    def test_path(self): self.assertTrue(server.PATH)
    def test_broken(self): self.fail()
"""


@pytest.fixture
def verify(migrate, monkeypatch, tmp_path):
    """Commits the kiosk, makes one replacement in it, and verifies that with some of its tools."""
    monkeypatch.setenv("MIGRATE_CACHE_DIR", str(tmp_path / "cache"))
    commit({"server.py": KIOSK, "test_server.py": SUITE})

    def run(tools, *words, edit=("PRICE = 4", "PRICE = 2 + 2")):
        write({"server.py": KIOSK.replace(*edit)})
        before = snapshot()
        done = migrate("verify", f"--env=TOOLS={tools}", *words)
        assert snapshot() == before
        return done

    return run


def test_what_varies_or_crashes_is_left_out_and_said(verify):
    done = verify("receipt burn crash")
    assert done.exit_code == 0, done.output
    assert "1 of 3 tools called, 1 got past their errors." in done.stdout
    assert "not marked read-only: burn." in done.stdout
    assert "did not answer: tool crash (python exited with status 3)" in done.stdout
    assert "left out of call 1, tool receipt: result" in done.stdout
    assert "Installing" in done.stderr
    again = verify("burn", "--all-tools")
    assert (again.exit_code, "1 of 1 tool called" in again.stdout, "Installing" in again.stderr) == (0, True, False)


def test_a_change_shows_through_what_varies_and_in_the_tests(verify):
    words = ["--tests", "python -m unittest", "--output-format=json", "--era=modern"]
    done = verify("receipt", *words, edit=("PRICE = 4", "PRICE = 5"))
    report = json.loads(done.stdout)
    (difference,) = report["differences"]
    old, new = (difference[side][0]["result"]["content"][0]["text"] for side in ("before", "after"))
    assert (done.exit_code, new) == (1, old.replace("costs 4", "costs 5"))
    assert (report["tests"]["lost"], report["tests"]["passed_before"]) == (["test_server.Prices.test_price"], 2)


def test_the_servers_run_apart_from_the_user(verify, monkeypatch, tmp_path):
    monkeypatch.setenv("API_TOKEN", "open-sesame")
    monkeypatch.setenv("OTHER_SECRET", "1")
    write({".env": "OTHER_SECRET=1\n"})
    with socket.create_server(("127.0.0.1", 0)) as outside:
        words = ["--env=API_TOKEN", f"--env=OUTSIDE={outside.getsockname()[1]}", f"--env=NOTES={tmp_path}/notes"]
        done = verify("surroundings", *words, "--era=legacy", edit=("PRICE = 4", "PRICE = 5"))
    seen = json.loads((tmp_path / "notes").read_text())
    assert (seen["files"], seen["home"], "OTHER_SECRET" in seen["variables"]) == (
        ["server.py", "test_server.py"],
        [],
        False,
    )
    assert seen["reached"] == ("There was no network." not in done.stdout)
    assert "<masked> 5" in done.stdout and "open-sesame" not in done.output


def test_a_server_on_http_that_lost_its_login(verify):
    words = [
        f"--env=PORT={free_port()}",
        "--env=LOGIN=Bearer key",
        "--header=Authorization: Bearer key",
        "--era=modern",
    ]
    done = verify("burn", *words, "--output-format=json", edit=("LOGIN and", "False and"))
    found = [(each["subject"], each["before"], each["after"]) for each in json.loads(done.stdout)["differences"]]
    assert (done.exit_code, found) == (1, [("a client without credentials", "is refused", "is let in")])


def test_a_tool_that_is_no_longer_read_only_is_not_called(verify):
    done = verify("receipt", "--era=modern", "--output-format=json", edit=('name != "burn"', "False"))
    report = json.loads(done.stdout)
    assert ([each["subject"] for each in report["differences"]], report["varying"]) == (["tool receipt"], [])


def test_a_new_side_that_does_not_start_is_a_difference(verify):
    done = verify("receipt", "--era=modern", edit=("PRICE = 4", "import absent"))
    assert (done.exit_code, "No module named 'absent'" in done.stderr) == (1, True)


def test_an_old_side_that_does_not_start_is_a_failure(verify, migrate):
    write({"server.py": KIOSK + "\n"})
    done = migrate("verify", "--tests=TOOLS= python -m unittest")
    assert "The servers were not compared.\nNo test was lost, of 2 that passed before." in done.stdout
    assert (done.exit_code, "see --env" in done.stderr, "KeyError: 'TOOLS'" in done.stderr) == (2, True, True)


def test_the_config_names_the_command_for_a_starter_file(verify, migrate):
    commit({"other.py": KIOSK, "pyproject.toml": '[tool.mcp-modernize]\ncommand = "python other.py"\n'})
    assert migrate("verify", "--env=TOOLS=burn", "--init-calls", "calls.json").exit_code == 0
    assert json.loads(Path("calls.json").read_text())["calls"] == [{"enabled": False, "tool": "burn", "arguments": {}}]


def test_there_must_be_something_to_compare(refusal):
    assert "not in a git repository" in refusal("verify")
    commit({"server.py": KIOSK})
    write({"pr.md": ""})
    assert "nothing differs from HEAD" in refusal("verify")
    assert "--env is for a checkout" in refusal("verify", "--before=a", "--after=b", "--env=A=1")


def test_a_difference_comes_with_the_packages_that_were_dropped(verify):
    commit({"requirements.txt": "six\n"})
    write({"requirements.txt": ""})
    assert "Only the old side has six." in verify("receipt", "--era=modern", edit=("PRICE = 4", "PRICE = 5")).stdout


def test_once_calls_have_hung_the_others_get_less_time(migrate, monkeypatch):
    monkeypatch.setattr(exploration, "MAX_WAITS", 1)
    monkeypatch.setattr(exploration, "SLOW_SECONDS", 1)
    monkeypatch.setenv("TOOLS", "order deliver receipt")
    command = shlex.join([sys.executable, str(HERE / "kiosk.py")])
    done = migrate("verify", "--before", command, "--after", command, "--all-tools", "--timeout=6")
    assert done.exit_code == 0 and "1 of 3 tools called" in done.stdout, done.output
    assert "tool order (no reply to tools/call within 2 s)" in done.stdout
    assert "tool deliver (no reply to tools/call within 1 s)" in done.stdout
    monkeypatch.setattr(exploration, "MAX_WAITS_IN_A_ROW", 1)
    done = migrate("verify", "--before", command, "--after", command, "--all-tools", "--timeout=6")
    assert "tool deliver, tool receipt (not tried, after" in done.stdout
