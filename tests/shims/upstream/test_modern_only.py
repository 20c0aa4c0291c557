"""`wrap` cannot know a server's era, so the stdio front has to serve one that is Modern-only."""

import json
import subprocess
import sys

import pytest

from shims.protocol import refusals
from tests.environments import MIGRATE

SERVER = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["method"] == "exit":
        sys.exit(3)
    refusal = {"error": {"code": -32022, "message": "Unsupported", "data": {"supported": ["2026-07-28"]}}}
    reply = refusal if message["method"] == "initialize" else {"result": message["params"]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
"""
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def test_its_messages_pass_unchanged_also_after_a_crash():
    command = [*MIGRATE, "shim", "--", sys.executable, "-S", "-c", SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shim:

        def ask(method):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": {"_meta": META}}
            print(json.dumps(request), file=shim.stdin, flush=True)
            return json.loads(shim.stdout.readline())

        assert ask("server/discover")["result"] == {"_meta": META}
        assert "status 3" in ask("exit")["error"]["message"]
        assert ask("tools/list")["result"] == {"_meta": META}


@pytest.mark.parametrize(
    ("error", "older", "is_modern_only"),
    [
        (
            {"code": -32602, "data": {"requested": "2025-11-25", "supported": ["2024-11-05", "2025-06-18"]}},
            "2025-06-18",
            False,
        ),
        ({"code": -32600, "message": "Only 2025-03-26 is supported"}, "2025-03-26", False),
        ({"code": -32601, "message": "Method not found"}, None, True),
        ({"code": -32603, "message": "API_KEY is not set"}, None, False),
    ],
)
def test_what_a_refused_handshake_says(error, older, is_modern_only):
    assert (refusals.older_version(error), refusals.is_modern_only(error)) == (older, is_modern_only)
