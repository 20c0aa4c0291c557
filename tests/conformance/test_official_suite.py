"""The official conformance suite, against the shim in front of a Legacy server. A warning counts as a failure."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.environments import CACHE, MIGRATE, exclusively, python_with
from tests.loopback import free_port, listening, program

SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"

pytestmark = pytest.mark.skipif(
    not os.environ.get("MCP_MODERNIZE_CONFORMANCE"), reason="set MCP_MODERNIZE_CONFORMANCE=1, with Node 24 on PATH"
)


@pytest.fixture(scope="module")
def suite():
    home = CACHE / SUITE.partition("/")[2]
    with exclusively("conformance"):
        if not (home / "ready").exists():
            subprocess.run([program("npm"), "install", "--silent", "--prefix", home, SUITE], check=True)
            (home / "ready").touch()
    return [program("node"), home / "node_modules/.bin/conformance"]


@pytest.mark.parametrize(("revision", "scenarios"), [("2026-07-28", 50), ("2025-11-25", 33)])
def test_every_scenario_passes(suite, tmp_path, revision, scenarios):
    port, server = free_port(), [python_with("mcp1"), str(Path(__file__).with_name("legacy_server.py"))]
    with listening([*MIGRATE, "shim", "--port", str(port), "--stateless", "--", *server], port):
        options = ["--url", f"http://127.0.0.1:{port}/mcp", "--requirements", revision, "--timeout", "15000"]
        done = subprocess.run([*suite, "server", *options, "-o", tmp_path], capture_output=True, text=True)
    checks = {
        re.sub(r"-\d{4}-\d\d-\d\dT.*", "", file.parent.name): json.loads(file.read_text())
        for file in tmp_path.glob("*/checks.json")
    }
    failures = [
        f"{scenario} {check['id']}: {check.get('errorMessage')}"
        for scenario, results in sorted(checks.items())
        for check in results
        if check["status"] in ("FAILURE", "WARNING")
    ]
    assert not failures, "\n".join(failures)
    assert (done.returncode, len(checks)) == (0, scenarios), done.stdout[-2000:] + done.stderr[-2000:]
