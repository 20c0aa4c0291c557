"""The formats of a report."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest

from migrate import terminal
from migrate.output.formats import FORMATS
from tests.environments import MIGRATE
from tests.migrate.sources import ERROR, WARNING, write

pytestmark = pytest.mark.usefixtures("without_manifest")

ODD = "odd, [a](b) @c%\x1b[2J.py"


@pytest.fixture
def report(migrate):
    write({"a.py": ERROR, ODD: WARNING})
    return lambda output_format: migrate("scan", "--output-format", output_format).stdout


def test_full_frames_the_code_and_says_what_to_do(report):
    text = report("full")
    assert "--> a.py:1:17\n  |\n1 | from mcp import McpError\n  |                 ^^^^^^^^\n" in text
    assert "= help: Use Streamable HTTP." in text
    assert "Found 1 error, 1 warning in 2 files.\nNext:\n  migrate fix ." in text


def test_concise_has_a_line_for_each_finding(report):
    first, second, summary = report("concise").splitlines()[:3]
    assert first.startswith("a.py:1:17: error[MCP101] ") and first.endswith(" [safe fix]")
    assert ":3:1: warning[MCP704] " in second
    assert summary.startswith("Found ")


def test_json(report):
    document = json.loads(report("json"))
    assert document["version"] == 1
    assert document["summary"] == {"files": 2, "error": 1, "warning": 1, "info": 0, "baselined": 0}
    first, second = document["findings"]
    expected = {"code": "MCP101", "severity": "error", "path": "a.py", "line": 1, "column": 17, "fix": "safe"}
    assert first.items() >= expected.items()
    assert (second["path"], second["fix"], second["end_column"]) == (ODD, "manual", 16)


def test_sarif(report):
    document = json.loads(report("sarif"))
    (run,) = document["runs"]
    assert document["version"] == "2.1.0"
    rules = run["tool"]["driver"]["rules"]
    assert [(rules[each["ruleIndex"]]["id"], each["ruleId"], each["level"]) for each in run["results"]] == [
        ("MCP101", "MCP101", "error"),
        ("MCP704", "MCP704", "warning"),
    ]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "odd%2C%20%5Ba%5D%28b%29%20%40c%25%1B%5B2J.py"},
        "region": {"startLine": 3, "startColumn": 1, "endLine": 3, "endColumn": 16},
    }


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="set SARIF_SCHEMA to OASIS's sarif-schema-2.1.0.json")
def test_sarif_is_valid(report):
    write({"broken.py": "def (", "fixtures/broken.py": "def (", "requirements.txt": "mcp\n"})
    document = json.loads(report("sarif"))
    jsonschema.validate(document, json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text()))
    assert len(document["runs"][0]["invocations"][0]["toolExecutionNotifications"]) == 2


def test_github_annotations_are_placed_from_the_workspace(report, project, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.parent))
    first, second, _ = report("github").splitlines()
    assert first.startswith("::error file=project/a.py,line=1,endLine=1,col=17,endColumn=25,title=MCP101 moved-name::")
    assert second.startswith("::warning file=project/odd%2C [a](b) @c%25\\x1b[2J.py,line=3,")
    assert second.endswith("%0AUse Streamable HTTP.")


def test_markdown_keeps_names_as_text(report):
    text = report("markdown")
    assert text.index("### MCP101 moved-name") < text.index("### MCP704 sse-transport")
    assert "- `odd, [a](b) @c%\\x1b[2J.py:3` (warning, manual fix): " in text


@pytest.mark.parametrize("output_format", ["full", "concise", "json", "sarif", "github", "markdown"])
def test_nothing_steers_the_terminal(report, output_format, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    write({"b.py": ERROR.replace("\n", "  # \x1b[2J\n", 1)})
    assert "\x1b[2J" not in report(output_format)


@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(project, variables, is_coloured):
    write({"a.py": ERROR})
    ours, theirs = pty.openpty()
    with subprocess.Popen([*MIGRATE, "scan"], stdout=theirs, env=os.environ | variables):
        os.close(theirs)
        text = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:
            while chunk := screen.read(4096):
                text += chunk
    assert b"MCP101" in text
    assert (b"\x1b[" in text) == is_coloured


def test_a_pipe_gets_no_colour_and_no_progress(migrate, monkeypatch):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    write({"a.py": ERROR})
    done = migrate("scan")
    assert (done.stderr, "\x1b" in done.stdout) == ("", False)


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "w") as stderr:
        monkeypatch.setattr("sys.stderr", stderr)
        with terminal.progress_bar("Scanning") as advance:
            advance(1, 2)
        text = b""
        while b"50%" not in text:
            text += screen.read(4096)
    assert b"Scanning" in text


@pytest.mark.parametrize("output_format", FORMATS)
def test_a_file_name_is_only_ever_text(migrate, output_format):
    write(
        {
            "::warning::a.py": ERROR,
            " ::add-mask::b ##[error].py": ERROR,
            os.fsdecode(b"caf\xe9/requirements.txt"): "mcp<2",
        }
    )
    for command in ("scan", "fix"):
        done = migrate(command, "--output-format", output_format)
        assert not [line for line in done.stdout.splitlines() if line.lstrip().startswith(("::warning::", "::add"))]
        assert "##[" not in done.stdout and "udce9" not in done.stdout
        assert (
            command == "fix" or {"json": r"caf\\xe9", "sarif": "caf%E9"}.get(output_format, r"caf\xe9") in done.stdout
        )
