"""`verify` on real servers."""

import json
import shlex
from pathlib import Path

import pytest

from tests.environments import MIGRATE
from tests.loopback import free_port, listening

LOCATE = {"tool": "locate", "arguments": {"crate": 9}}
SCRAP = {"tool": "scrap", "answers": [{"action": "decline"}]}
SHIP = {"tool": "ship", "answers": [{"action": "accept", "content": {"sure": True}}]}
LEDGER = {"tool": "ledger"}
EVERYTHING = [
    LOCATE,
    SCRAP,
    SHIP,
    LEDGER,
    {"resource": "depot://bay/3"},
    {"resource": "depot://cellar"},
    {"prompt": "label", "arguments": {"to": "Oslo"}},
    {"prompt": "label"},
]


@pytest.fixture
def verify(migrate, old_depot):
    def run(after, calls, *words):
        Path("calls.json").write_text(json.dumps({"version": 1, "calls": calls}))
        return migrate("verify", "--before", old_depot, "--after", after, *["--calls=calls.json"] * bool(calls), *words)

    return run


def differences(done):
    assert done.exit_code == 1
    return {(found["subject"], *found["eras"]): found for found in json.loads(done.stdout)["differences"]}


def test_a_faithful_port_passes(verify, new_depot):
    done = verify(new_depot("faithful"), EVERYTHING)
    assert done.exit_code == 0, done.output
    assert "4 tools, 1 prompt, 1 resource, 1 resource template, 8 calls" in done.stdout
    assert "3 calls gave an error on the old server: call 1, tool locate;" in done.stdout


def test_a_server_passes_behind_the_shim_on_http(verify, old_depot):
    port = free_port()
    with listening([*MIGRATE, "shim", "--single-client", "--port", port, "--url", old_depot], port):
        done = verify(f"http://127.0.0.1:{port}/mcp", EVERYTHING)
    assert done.exit_code == 0, done.output


def test_an_allowlist_that_vanished(verify, new_depot):
    done = verify(new_depot("no-allowlist"), [])
    assert done.exit_code == 1
    assert done.stdout.startswith(
        "tool demolish, for Modern and Legacy clients\n  - it is not offered\n  + it is new\n"
    )
    assert "No tool was called" in done.stdout


def test_hidden_error_text(verify, new_depot):
    done = verify(new_depot("hidden-error"), [LOCATE])
    changed = [line.split(None, 1) for line in done.stdout.splitlines() if line.startswith(("  -", "  +"))]
    assert done.exit_code == 1
    assert [(sign, "no crate 9" in line) for sign, line in changed] == [("-", True), ("+", False)]


def test_a_skipped_confirmation(verify, new_depot):
    found = differences(verify(new_depot("no-confirmation"), [SCRAP], "--output-format", "json"))
    assert set(found) == {("call 1, tool scrap: result", "modern"), ("call 1, tool scrap: questions", "modern")}
    questions = found["call 1, tool scrap: questions", "modern"]
    assert (questions["before"][0]["message"], questions["after"]) == ("Scrap it?", [])


def test_an_effect_that_ran_twice(verify, new_depot):
    found = differences(verify(new_depot("effect-twice"), [SHIP, LEDGER], "--output-format", "json"))
    assert list(found) == [("call 2, tool ledger: result", "modern")]
    (ledger,) = found.values()
    assert ledger["before"][0]["result"]["structuredContent"] == {"result": ["charged"]}
    assert ledger["after"][0]["result"]["structuredContent"] == {"result": ["charged", "charged"]}


def test_a_server_that_was_not_migrated_passes_only_for_legacy_clients(verify, old_depot):
    assert list(differences(verify(old_depot, [], "--output-format", "json"))) == [("connection", "modern")]
    done = verify(old_depot, [], "--era", "legacy")
    assert done.exit_code == 0
    assert "as a Legacy client. These match, but with no tool called that is no proof" in done.stdout


def test_a_starter_file_runs_nothing_until_it_is_edited(migrate, refusal, old_depot, new_depot):
    assert migrate("verify", "--before", old_depot, "--init-calls", "starter.json").exit_code == 0
    file = Path("starter.json")
    starter = json.loads(file.read_text())
    assert starter["calls"][0] == {"enabled": False, "tool": "locate", "arguments": {"crate": 2}}
    assert {"enabled": False, "prompt": "label", "arguments": {"to": "hours"}} in starter["calls"]
    assert len(starter["calls"]) == 7
    command = ["verify", "--before", old_depot, "--after", new_depot("faithful"), "--calls", file]
    assert "no enabled call" in refusal(*command)
    starter["calls"][0]["enabled"] = True
    file.write_text(json.dumps(starter))
    assert migrate(*command).exit_code == 0
    assert "exists already" in refusal("verify", "--before", old_depot, "--init-calls", file)
    assert json.loads(file.read_text()) == starter


def test_a_server_that_cannot_be_reached_is_named_by_its_option(refusal, old_depot):
    closed = f"http://127.0.0.1:{free_port()}/mcp"
    assert refusal("verify", "--before", closed, "--after", old_depot).startswith("Error: --before: ")
    missing = shlex.join(["no such program", "--token=sesame"])
    cause = refusal("verify", "--before", old_depot, "--after", missing)
    assert cause.startswith("Error: --after: ")
    assert "sesame" not in cause
