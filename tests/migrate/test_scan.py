"""Which files and rules a scan covers, and its exit code."""

import json
import os
from pathlib import Path

import pytest

from tests.migrate.sources import ERROR, WARNING, found, git, snapshot, write

pytestmark = pytest.mark.usefixtures("without_manifest")

BOTH = {"a.py": ERROR, "old/b.py": WARNING}


@pytest.mark.parametrize(
    ("source", "words", "status"),
    [
        ("import json\n", [], 0),
        (ERROR, [], 1),
        (ERROR, ["--exit-zero"], 0),
        (WARNING, [], 0),
        (WARNING, ["--fail-on", "warning"], 1),
        ("def broken(:\n", ["--exit-zero"], 2),
    ],
)
def test_exit_codes(migrate, source, words, status):
    write({"a.py": source})
    assert migrate("scan", *words).exit_code == status
    assert snapshot() == {"a.py": source.encode()}


@pytest.mark.parametrize(
    ("table", "words", "expected"),
    [
        ("", [], ["a.py MCP101", "old/b.py MCP704"]),
        ("", ["old"], ["old/b.py MCP704"]),
        ("", ["--select", "MCP7,MCP6"], ["old/b.py MCP704"]),
        ("", ["--ignore", "sse-transport"], ["a.py MCP101"]),
        ("", ["--exclude", "old/"], ["a.py MCP101"]),
        ('select = ["MCP1"]', [], ["a.py MCP101"]),
        ('select = ["MCP1"]', ["--select", "MCP7"], ["old/b.py MCP704"]),
        ('select = ["MCP1", "MCP704"]\nignore = ["MCP7", "MCP101"]', [], ["old/b.py MCP704"]),
        ('ignore = ["MCP1"]', ["--ignore", "MCP7"], []),
        ('exclude = ["old"]', [], ["a.py MCP101"]),
        ('exclude = ["old"]', ["old/b.py"], []),
        ('per-file-ignores = {"old/*" = ["MCP7", "MCP1"]}', [], ["a.py MCP101"]),
    ],
)
def test_choosing_rules_and_files(migrate, table, words, expected):
    write(BOTH | {"pyproject.toml": f"[tool.mcp-modernize]\n{table}\n"})
    assert found(migrate, *words) == expected


def test_the_config_is_found_from_below_or_named(migrate, monkeypatch):
    write(BOTH | {"pyproject.toml": '[tool.mcp-modernize]\nignore = ["MCP7"]', "strict.toml": "[tool.mcp-modernize]"})
    monkeypatch.chdir("old")
    assert found(migrate) == []
    assert found(migrate, "--config", "../strict.toml") == ["b.py MCP704"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("selct = []", "unknown key 'selct'"),
        ('select = "MCP1"', "select: "),
        ('ignore = ["MCP999"]', "no rule matches 'MCP999'"),
        ("version = 2", "version: "),
        ("select = [", "not valid TOML"),
        ('baseline = "absent.json"', "cannot read"),
    ],
)
def test_a_bad_config(refusal, table, cause):
    write({"a.py": ERROR, "pyproject.toml": f"[tool.mcp-modernize]\n{table}\n"})
    assert cause in refusal("scan")


def test_gitignore_environments_and_loops_are_skipped(migrate):
    git("init")
    write({".gitignore": "gen*.py\n!gen_kept.py\n", "src/.gitignore": "/vendor\n", "env/pyvenv.cfg": ""})
    write(dict.fromkeys(["src/gen.py", "src/gen_kept.py", "src/vendor/a.py", "env/lib/a.py"], ERROR))
    os.symlink(".", "src/loop")
    assert found(migrate) == found(migrate, "src") == ["src/gen_kept.py MCP101"]
    assert found(migrate, "src/gen.py") == ["src/gen.py MCP101"]


@pytest.mark.parametrize(
    ("line", "is_silenced"),
    [
        ("sse_client(url)  # migrate: ignore[MCP704]", True),
        ("# migrate: ignore[MCP101, MCP7] old clients\nsse_client(url)", True),
        ("sse_client(url)  # migrate: ignore[MCP101]", False),
        ("sse_client(url)  # migrate: ignore[]", False),
        ("# migrate: ignore[MCP704]\n\nsse_client(url)", False),
    ],
)
def test_ignore_comments(migrate, line, is_silenced):
    write({"a.py": WARNING.replace("sse_client(url)", line)})
    assert found(migrate) == ([] if is_silenced else ["a.py MCP704"])


def test_a_baseline_accepts_old_findings_wherever_they_move(migrate):
    write({"a.py": ERROR})
    assert migrate("scan", "--write-baseline", "accepted.json").exit_code == 0
    assert json.loads(Path("accepted.json").read_text())["version"] == 1
    write({"a.py": f"import os\n\n{ERROR}", "pyproject.toml": '[tool.mcp-modernize]\nbaseline = "accepted.json"'})
    done = migrate("scan")
    assert (done.exit_code, "1 more in the baseline" in done.stdout) == (0, True)
    write({"b.py": ERROR})
    assert found(migrate) == found(migrate, "--baseline", "accepted.json") == ["b.py MCP101"]


@pytest.mark.parametrize(
    ("content", "cause"), [("{", "not valid JSON"), ('{"version": 2, "findings": []}', "version"), ("[]", "object")]
)
def test_a_bad_baseline(refusal, content, cause):
    write({"a.py": ERROR, "accepted.json": content})
    assert cause in refusal("scan", "--baseline", "accepted.json")


def test_an_incomplete_scan_writes_no_baseline(migrate):
    write({"a.py": "def broken(:\n"})
    assert migrate("scan", "--write-baseline", "accepted.json").exit_code == 2
    assert not Path("accepted.json").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.py", None, "absent.py: no such file or folder"),
        ("notes.md", "", "notes.md: neither source code nor a manifest"),
        ("b.py", "x = 1\ndef broken(:\n", "b.py:2: syntax error"),
        ("b.py", b"x = '\xff'\n", "syntax error"),
        ("b.py", b"\0", "syntax error"),
        pytest.param("b.py", "#" * (5 << 20) + "\n", "larger than the limit", id="large"),
        pytest.param("b.py", "import mcp\nx = " + "+".join("1" * 3000), "nested deeper", id="deep"),
    ],
)
def test_a_file_that_cannot_be_scanned_is_named_and_the_rest_are_scanned(migrate, name, content, cause):
    write({"a.py": ERROR} | ({} if content is None else {name: content}))
    done = migrate("scan", "a.py", name)
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert "MCP101" in done.stdout
