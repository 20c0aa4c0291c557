import asyncio
import json

import pytest

from tests.environments import MIGRATE, python_with
from tests.loopback import free_port, scripted
from tests.migrate.servers import HERE, canned, error, legacy, modern, result

TOOL = {"name": "weigh", "inputSchema": {"type": "object"}}


@pytest.fixture
def probe(migrate):
    def run(*words):
        done = migrate("probe", "--output-format", "json", *words)
        found = json.loads(done.stdout)
        assert done.exit_code == (0 if found["ready"] else 1)
        return found

    return run


def test_mcp_1_is_legacy_on_stdio(migrate):
    done = migrate("probe", "--", python_with("mcp1"), HERE / "depot_before.py")
    assert done.exit_code == 1
    assert done.stdout.startswith("depot 1.30.0 is Legacy")
    assert "4 tools, 1 prompt, 1 resource, 1 resource template" in done.stdout
    assert "migrate shim -- COMMAND" in done.stdout
    assert done.stderr == ""


def test_mcp_1_is_legacy_on_http(probe, old_depot):
    found = probe("--url", old_depot)
    assert (found["version"], found["era"], found["ready"], found["versions"]) == (1, "legacy", False, ["2025-11-25"])
    assert "migrate shim --url" in found["next"]


def test_mcp_2_is_dual_era_on_both_transports(probe, new_depot):
    for server in ["--url", new_depot("faithful")], ["--", python_with("mcp2"), HERE / "depot_after.py"]:
        found = probe(*server)
        assert (found["era"], found["faults"], found["ready"]) == ("dual-era", [], True)
        assert found["versions"] == ["2026-07-28", "2025-11-25"]
        assert found["counts"] == {"tools": 4, "prompts": 1, "resources": 1, "resourceTemplates": 1}


def test_the_shim_makes_a_server_dual_era(probe, old_depot):
    found = probe("--", *MIGRATE, "shim", "--url", old_depot)
    assert (found["era"], found["faults"], found["server"]["name"]) == ("dual-era", [], "depot")


@pytest.mark.parametrize("reaction", ["hang", "exit", error(-32601), error(-32602), {"result": {}}])
def test_a_server_that_cannot_discover_is_legacy(probe, reaction):
    found = probe("--timeout", 2, "--", *canned(legacy() | {"server/discover": reaction}))
    assert found["era"] == "legacy"
    assert found["refusal"]


def test_an_unsupported_version_means_modern(probe):
    found = probe("--", *canned({"server/discover": error(-32022, data={"supported": ["2027-01-01"]})}))
    assert (found["era"], found["versions"], found["ready"]) == ("modern", ["2027-01-01"], False)


def test_a_modern_only_server_is_ready_and_no_tool_is_called(probe, project):
    found = probe("--", *canned(modern("tools") | {"tools/list": result(tools=[TOOL])}))
    assert (found["era"], found["ready"]) == ("modern", True)
    assert set((project / "requests.log").read_text().split()) == {"initialize", "server/discover", "tools/list"}


@pytest.mark.parametrize(
    ("replies", "check", "words"),
    [
        ({"2999-01-01 server/discover": result()}, "versions", "-32022"),
        ({"resources/read": error(-32002)}, "messages", "-32002"),
        ({"resources/read": result(contents=[])}, "not-found", "empty contents"),
        ({"tools/list": {"result": {"tools": []}}}, "messages", "resultType, ttlMs, cacheScope"),
        ({"tools/list": error(-32603, "broken")}, "lists", "broken"),
        ({"tools/list": result(tools=[TOOL, TOOL])}, "tools", "2 tools are named weigh"),
        ({"tools/list": result(tools=[{"name": "bare", "inputSchema": 7}])}, "tools", "bare"),
        ({"tools/list": result(tools=[TOOL]), "2026-07-28 tools/list": result(tools=[])}, "eras", "weigh"),
    ],
)
def test_faults(probe, replies, check, words):
    offered = ("tools", "resources")
    (fault,) = probe("--", *canned(legacy(*offered) | modern(*offered) | replies))["faults"]
    assert fault["check"] == check
    assert words in fault["message"]


def test_a_server_cannot_steer_the_terminal(migrate, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert r"canned \x1b[2J\n is" in migrate("probe", "--", *canned(legacy(version="\x1b[2J\n"))).stdout


def test_a_server_that_exits_at_once_is_quoted(migrate):
    done = migrate("probe", "--", *canned({"initialize": "exit", "server/discover": "exit"}))
    assert (done.exit_code, done.stdout) == (2, "")
    assert r"  | giving up \x1b[31mnow" in done.stderr
    assert "neither era" in done.stderr.splitlines()[0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name one server"),
        (["--url", "http://127.0.0.1/mcp", "--", "server"], "name one server"),
        (["--", "no-such-program"], "no-such-program"),
        (["--url", "127.0.0.1/mcp"], "http"),
        (["--url", "http://[broken"], "URL"),
        (["--header", "Name: value", "--", "server"], "--header"),
    ],
)
def test_bad_input(refusal, words, cause):
    assert cause in refusal("probe", *words)


def test_credentials_stay_out_of_errors(refusal):
    url = f"http://me:sesame@127.0.0.1:{free_port()}/mcp?key=sesame"
    assert "sesame" not in refusal("probe", "--url", url, "--header", "X-Key: sesame")
    assert "sesame" not in refusal("probe", "--url", url, "--header", "Bearer sesame")


async def test_a_locked_server_is_not_called_legacy(refusal):
    async def lock(exchange):
        exchange.reply(401)

    async with scripted(lock) as (origin, exchanges):
        cause = await asyncio.to_thread(refusal, "probe", "--url", origin, "--header", "Authorization: Bearer stale")
    assert "--header" in cause
    assert exchanges[0].headers["authorization"] == "Bearer stale"
