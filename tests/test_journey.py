"""The example project, taken both ways to 2026-07-28 as a user would take it."""

import shlex
import shutil
import subprocess

from tests.environments import MIGRATE, ROOT, python_with, uv
from tests.migrate.sources import commit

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


def test_rewritten_with_one_command(tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(EXAMPLE, tmp_path / "bookshelf"))
    monkeypatch.setenv("MIGRATE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_SYSTEM_CERTS", "1")
    uv("lock")
    commit()
    assert migrate("scan", ".", cwd=copy).returncode == 1
    done = migrate("fix", "--lock", "--verify", "--all-tools", "--report", "pr.md", cwd=copy)
    assert done.returncode == 0, done.stdout + done.stderr
    assert migrate("fix", ".", "--check", cwd=copy).returncode == 0
    uv("lock", "--check")
    report = (copy / "pr.md").read_text()
    assert "**Ready for review.**" in report.splitlines()[2]
    assert "- 2 of 2 tools called, 2 got past their errors; 3 resources read; 4 calls asked a question." in report
    assert "on mcp 1." in report and "the working tree, on mcp 2." in report
    assert "`uv.lock` was refreshed" in report and "MCP007" not in report
    assert_behaves_as_before(python_with("mcp2"), "-B", str(copy / "server.py"))
