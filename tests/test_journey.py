"""The example project, taken both ways to 2026-07-28 as a user would take it."""

import shlex
import shutil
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


def test_rewritten(tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "bookshelf")
    assert migrate("scan", ".", cwd=copy).returncode == 1
    fixed = migrate("fix", ".", "--report", "pr.md", cwd=copy)
    assert (fixed.returncode, fixed.stderr) == (0, ""), fixed.stdout
    assert migrate("fix", ".", "--check", cwd=copy).returncode == 0
    assert '"mcp>=2.4.1,<2.5"' in (copy / "pyproject.toml").read_text()
    assert "MCP403" in (copy / "pr.md").read_text().partition("### Handlers tied to one instance")[2]
    assert_behaves_as_before(python_with("mcp2"), "-B", str(copy / "server.py"))
