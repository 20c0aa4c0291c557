"""What `fix` writes, and when it must not."""

import json
import os
from pathlib import Path

import pytest

from tests.migrate.sources import ERROR, FIXED, MANUAL, git, snapshot, write

PROJECT = {"a.py": ERROR, "requirements.txt": "mcp<2\n"}


def test_code_and_pins_move_once(migrate):
    write(PROJECT)
    Path("a.py").chmod(0o755)
    done = migrate("fix")
    assert (done.exit_code, done.stdout.splitlines()[:2]) == (0, ["Rewrote a.py", "Rewrote requirements.txt"])
    assert snapshot() == {"a.py": FIXED.encode(), "requirements.txt": b"mcp>=2.4.1,<3\n"}
    assert Path("a.py").stat().st_mode & 0o777 == 0o755
    assert migrate("fix").stdout == "Nothing to change.\n"


def test_what_is_left_is_marked_and_exits_1(migrate):
    write({"a.py": ERROR, "b.py": MANUAL})
    done = migrate("fix", "--output-format", "json")
    report = json.loads(done.stdout)
    (left,) = [each for each in report["findings"] if each["severity"] == "error"]
    assert (done.exit_code, report["changed"], report["written"]) == (1, ["a.py", "b.py"], True)
    assert Path("b.py").read_text().splitlines()[left["line"] - 2].startswith("    # TODO(migrate): MCP601 ")
    assert migrate("scan").exit_code == 1


def test_check_writes_nothing(migrate):
    write(PROJECT)
    before = snapshot()
    done = migrate("fix", "--check")
    assert (done.exit_code, "Would rewrite a.py" in done.stdout, snapshot()) == (1, True, before)
    migrate("fix")
    assert migrate("fix", "--check").exit_code == 0


def test_a_diff_is_a_patch_that_gives_the_fix(migrate):
    server = "from mcp.server.fastmcp import FastMCP\r\n\r\nmcp = FastMCP('\xe9')\r\n@mcp.tool()\r\nasync def a(): ..."
    files = PROJECT | {"my app/server.py": f"# coding: latin-1\r\n{server}".encode("latin-1")}
    write(files)
    before = snapshot()
    done = migrate("fix", "--diff")
    assert (done.exit_code, snapshot(), "Would fix" in done.stderr) == (0, before, True)
    git("apply", input=done.stdout_bytes)
    patched = snapshot()
    Path("my app/mcp_support.py").unlink()
    write(files)
    migrate("fix")
    assert snapshot() == patched


def test_unsafe_fixes_are_made_on_request(migrate):
    manifest = '[project]\nrequires-python = ">=3.9"\noptional-dependencies.server = ["mcp>=2.4.1"]\n'
    write({"a.py": FIXED, "pyproject.toml": manifest})
    assert "--unsafe-fixes" in migrate("fix").stdout
    assert Path("pyproject.toml").read_text() == manifest
    migrate("fix", "--unsafe-fixes")
    assert Path("pyproject.toml").read_text() == manifest.replace("3.9", "3.11")


def test_uncommitted_changes_are_not_overwritten(migrate, refusal):
    write({"a.py": "", "other.py": ""})
    git("init"), git("add", "."), git("commit", "-m", "Start")
    write({"a.py": ERROR})
    assert "uncommitted changes in a.py" in refusal("fix")
    assert Path("a.py").read_text() == ERROR
    assert migrate("fix", "--diff").exit_code == 0
    assert migrate("fix", "--allow-dirty").exit_code == 0
    assert Path("a.py").read_text() == FIXED


def test_other_changes_and_untracked_files_do_not_stop_it(migrate):
    write({"a.py": ERROR, "other.py": ""})
    git("init"), git("add", "."), git("commit", "-m", "Start")
    write({"other.py": "x = 1\n", "new.py": ERROR})
    assert migrate("fix").exit_code == 0
    assert Path("a.py").read_text() == Path("new.py").read_text() == FIXED


def test_one_unreadable_file_leaves_the_project_as_it_was(migrate):
    write(PROJECT | {"b.py": "def broken(:\n"})
    before = snapshot()
    done = migrate("fix", "--report", "pr.md")
    assert (done.exit_code, snapshot()) == (2, before)
    assert "No file was changed." in done.stdout


@pytest.mark.parametrize("report", ["absent/pr.md", "."])
def test_a_report_that_cannot_be_written_stops_the_fix(refusal, report):
    write(PROJECT)
    before = snapshot()
    assert "cannot write" in refusal("fix", "--report", report)
    assert snapshot() == before


def test_a_failure_between_two_files_puts_the_first_back(refusal, monkeypatch):
    write(PROJECT)
    before, replace = snapshot(), os.replace

    def failing(source, target):
        if Path(target).name == "requirements.txt":
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert "No space left on device" in refusal("fix")
    assert snapshot() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--lock", "--diff"], "--lock needs the files written"),
        (["--all-tools"], "--all-tools is for --verify"),
        (["--verify"], "not in a git repository"),
        (["--verify", "--env", "NO_SUCH_VARIABLE"], "no such variable"),
    ],
)
def test_options_that_cannot_work_are_refused_before_anything_is_written(refusal, words, cause):
    write(PROJECT)
    before = snapshot()
    assert (cause in refusal("fix", *words), snapshot()) == (True, before)
