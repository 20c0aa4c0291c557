"""The example project, taken both ways to 2026-07-28 as a user would take it."""

import shlex
import subprocess

from tests.environments import MIGRATE, ROOT, python_with

EXAMPLE = ROOT / "examples/bookshelf"


def migrate(*words, cwd=EXAMPLE):
    return subprocess.run([*MIGRATE, *map(str, words)], cwd=cwd, capture_output=True, text=True)


def assert_behaves_as_before(*after):
    before = shlex.join([python_with("mcp1"), "server.py"])
    done = migrate("verify", "--before", before, "--after", shlex.join(after), "--calls", "calls.json")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "6 calls, as a Modern and as a Legacy client. No differences." in done.stdout
    assert "2 calls gave an error on the old server" in done.stdout


def test_behind_the_shim():
    assert_behaves_as_before(*MIGRATE, "shim", "--", python_with("mcp1"), "server.py")
