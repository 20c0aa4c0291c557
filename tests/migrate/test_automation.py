"""The GitHub Action's scripts and the pre-commit hooks, run as their hosts run them."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.environments import MIGRATE, ROOT
from tests.migrate.servers import HERE
from tests.migrate.sources import ERROR, commit, git, write

STEPS = {step.get("name"): step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}
HOOKS = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}


@pytest.fixture
def step(project, tmp_path):
    program = tmp_path / "mcp-modernize/bin/migrate"
    write({program: f'#!/bin/sh\nexec {shlex.join(MIGRATE)} "$@"\n'})
    program.chmod(0o755)

    def run(name, **inputs):
        runner = {
            "RUNNER_TEMP": tmp_path,
            "GITHUB_OUTPUT": tmp_path / "output",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        }
        variables = os.environ | dict.fromkeys(STEPS[name]["env"], "") | {"TARGET": "."} | runner | inputs
        words = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        return subprocess.run(words, env=variables, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("fail_on", "status"), [("never", 0), ("error", 2)])
def test_a_file_that_does_not_parse_costs_no_annotation(step, fail_on, status):
    write({"a.py": ERROR, "b.py": "def broken(:\n"})
    done = step("Scan", FAIL_ON=fail_on, SARIF_FILE="out.sarif")
    assert done.returncode == status
    assert "::error file=a.py" in done.stdout and "::error file=b.py" in done.stdout
    assert json.loads(Path("out.sarif").read_text())["runs"][0]["results"]


def test_a_bad_setting_fails_the_job_whatever_the_threshold(step):
    write({"pyproject.toml": "[tool.mcp-modernize]\nselekt = []\n"})
    assert step("Scan", FAIL_ON="never", SARIF_FILE="out.sarif").returncode != 0


def test_the_action_fixes_and_hands_on_its_report(step, tmp_path):
    commit({"a.py": ERROR})
    cache = str(tmp_path / "cache")
    done = step("Fix or verify", MODE="fix", FAIL_ON="never", SERVER_VARIABLES="A=1\n\nB=2\n", MIGRATE_CACHE_DIR=cache)
    assert (done.returncode, "MCPError" in Path("a.py").read_text()) == (0, True), done.stderr
    assert (tmp_path / "output").read_text() == f"report-file={tmp_path}/mcp-modernize.md\nready=false\n"
    assert "could not compare the servers: found no script" in (tmp_path / "summary").read_text()


def test_the_action_verifies_against_the_base_that_it_is_given(step, tmp_path):
    commit({"server.py": (HERE / "kiosk.py").read_text()})
    commit({"server.py": Path("server.py").read_text().replace('"burnt"', '"singed"')})
    inputs = {"MODE": "verify", "BASE": "HEAD~1", "ALL_TOOLS": "true", "SERVER_VARIABLES": "TOOLS=burn"}
    done = step("Fix or verify", FAIL_ON="error", MIGRATE_CACHE_DIR=str(tmp_path / "cache"), **inputs)
    assert (done.returncode, "singed" in done.stdout) == (1, True), done.stderr
    assert (tmp_path / "output").read_text() == "ready=false\n"


def test_the_fix_hook_fails_until_the_generated_module_is_staged(migrate):
    hook = shlex.split(HOOKS["migrate-fix"]["entry"])[1:]
    commit(
        {"server.py": "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n@mcp.tool()\nasync def a(): ...\n"}
    )
    migrate(*hook)
    git("add", "--update")
    done = migrate(*hook)
    assert (done.exit_code, "needs mcp_support.py: add it" in done.stderr) == (1, True)
    git("add", "--all")
    assert migrate(*hook).exit_code == 0
