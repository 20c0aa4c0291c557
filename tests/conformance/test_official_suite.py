"""The official conformance suite and reference server, through the shim. A warning counts as a failure."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.environments import CACHE, MIGRATE, exclusively, python_with
from tests.loopback import free_port, listening, program

SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"

pytestmark = pytest.mark.skipif(
    not os.environ.get("MCP_MODERNIZE_CONFORMANCE"), reason="set MCP_MODERNIZE_CONFORMANCE=1, with Node 24 on PATH"
)


def installed(package, name):
    home = CACHE / package.partition("/")[2]
    with exclusively("conformance"):
        if not (home / "ready").exists():
            subprocess.run([program("npm"), "install", "--silent", "--prefix", home, package], check=True)
            (home / "ready").touch()
    return [program("node"), home / "node_modules/.bin" / name]


@pytest.mark.parametrize(("revision", "scenarios"), [("2026-07-28", 50), ("2025-11-25", 33)])
def test_every_scenario_passes(tmp_path, revision, scenarios):
    suite = installed(SUITE, "conformance")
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


def test_two_official_clients_cannot_see_each_others_session_resources():
    port, server = free_port(), installed(EVERYTHING, "mcp-server-everything")
    with listening([*MIGRATE, "shim", "--port", port, "--handles", "--drain-timeout", "1", "--", *server], port):
        command = [python_with("mcp2"), Path(__file__).with_name("two_visitors.py"), f"http://127.0.0.1:{port}/mcp"]
        seen = json.loads(subprocess.check_output(command))
    assert seen == [
        {"own": True, "other": [False, False], "listed in the session": [name], "listed outside it": []}
        for name in ("ada.gz", "eve.gz")
    ]
