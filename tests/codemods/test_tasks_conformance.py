"""The official suite's Tasks scenarios, against a Legacy server that `fix` has rewritten."""

import json
import subprocess

from tests.codemods.harness import fix, project
from tests.conformance.test_official_suite import SUITE, installed, pytestmark  # noqa: F401
from tests.environments import ROOT, python_with
from tests.loopback import free_port, listening

OVER_HTTP = "import server, uvicorn; uvicorn.run(server.server.streamable_http_app(), port={}, log_level='error')"


def test_a_rewritten_server_passes_every_tasks_scenario(tmp_path):
    suite = installed(SUITE, "conformance")
    source = (ROOT / "tests/conformance/legacy_server.py").read_bytes()
    home = project(tmp_path / "server", {"server.py": source})
    assert fix(home) == []
    port = free_port()
    with listening([python_with("mcp2"), "-W", "ignore", "-c", OVER_HTTP.format(port)], port, cwd=home):
        options = ["--url", f"http://127.0.0.1:{port}/mcp", "--requirements", "2026-07-28", "--timeout", "15000"]
        subprocess.run([*suite, "server", *options, "-o", tmp_path], capture_output=True)
    reports = [json.loads(file.read_text()) for file in tmp_path.glob("server-tasks-*/checks.json")]
    failures = [check for report in reports for check in report if check["status"] in ("FAILURE", "WARNING")]
    assert [f"{check['id']}: {check.get('errorMessage')}" for check in failures] == []
    assert len(reports) == 10
