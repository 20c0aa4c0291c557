"""What `verify` counts as a difference and what it does not, on servers that answer from a table."""

import json
import shlex
from pathlib import Path

import pytest

from migrate.verification import recording
from tests.migrate.servers import META, canned, error, legacy, modern, notification, result

OFFERED = ("tools", "resources", "prompts", "logging")
CALL = {"tool": "weigh"}
RESULT = "call 1, tool weigh: result"

TRACE = 'Traceback (most recent call last):\n  File "server.py", %s\n    pour()\nValueError: no tea'


def saying(text, **members):
    return {"tools/call": result(content=[{"type": "text", "text": text}], **members)}


def after_sending(*notifications):
    return {"tools/call": [*notifications, result(content=[])]}


def listing(**members):
    return {"tools/list": result(tools=[{"name": "weigh", "inputSchema": {"type": "object"}, **members}])}


def taking(parameter, **members):
    return listing(inputSchema={"type": "object", "properties": {"load": parameter}, **members})


def log(level):
    return notification("message", level=level, data="hello")


@pytest.fixture
def verify(migrate, monkeypatch):
    # These servers notify before they reply, on one pipe.
    monkeypatch.setattr(recording, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(recording, "STRAGGLER_SECONDS", 0)

    def run(before, after, *words, calls=(CALL,), **keys):
        Path("calls.json").write_text(json.dumps({"version": 1, "calls": calls, **keys}))
        old, new = (shlex.join(canned(legacy(*OFFERED) | modern(*OFFERED) | replies)) for replies in (before, after))
        return migrate("verify", "--before", old, "--after", new, "--calls", "calls.json", *words)

    return run


@pytest.fixture
def differences(verify):
    def run(before, after, era="modern", **keys):
        done = verify(before, after, "--output-format", "json", "--era", era, **keys)
        report = json.loads(done.stdout)
        assert (report["version"], done.exit_code) == (1, 0 if report["same"] else 1)
        return [found["subject"] for found in report["differences"]]

    return run


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (saying('{"a":1,"b":2.0}'), saying('{\n  "b": 2,\n  "a": 1\n}')),
        (saying("x", isError=False, structuredContent=None), saying("x", _meta={META + "serverInfo": {}})),
        (saying("errors.pydantic.dev/2.11/v/missing"), saying("errors.pydantic.dev/2.14/v/missing")),
        (saying(TRACE % "line 4"), saying(TRACE % "line 9")),
        (saying("[]"), after_sending()),
        (taking({"type": "string", "title": "Load"}, required=[]), taking({"type": "string"})),
        (taking({"const": "a", "title": "Load"}), taking({"const": "a"})),
        (taking({"$ref": "#/$defs/L"}, **{"$defs": {"L": {"type": "string"}}}), taking({"type": "string"})),
        (listing(execution={"taskSupport": "optional"}), listing()),
        ({"tools/call": error(0)}, {"tools/call": error(-32603)}),
        ({"tools/call": error(-32601)}, {"tools/call": error(-32601, data="tools/call")}),
        (saying("Unknown tool: weigh"), saying("Unknown tool: 'weigh'")),
        (saying("Input validation error: no", isError=True), saying("1 validation error for call[w]", isError=True)),
        (listing(outputSchema={"type": "object"}), listing(outputSchema={"type": "object", "description": "A load."})),
        (listing() | legacy("tools"), listing()),
        ({"tools/list": result(tools=[], nextCursor="")}, {"tools/list": result(tools=[])}),
        (legacy(*OFFERED, version="1.30.0"), modern(*OFFERED, version="")),
        (after_sending(notification("tasks/status")), after_sending()),
    ],
)
def test_harmless(differences, before, after):
    assert differences(before, after) == []


def test_the_label_of_a_choice_counts(differences):
    assert differences(taking({"oneOf": [{"const": "a", "title": "Apple"}]}), taking({"oneOf": [{"const": "a"}]}))


@pytest.mark.parametrize(
    ("before", "after", "subject"),
    [
        (saying("x", isError=True), saying("x"), RESULT),
        (saying("Input validation error: no", isError=True), saying("1 validation error for call[w]"), RESULT),
        (saying("a b"), saying("a  b"), RESULT),
        (saying("x", structuredContent={"ttlMs": None}), saying("x", structuredContent={}), RESULT),
        (saying("x", structuredContent={"n": 1}), saying("x", structuredContent={"n": True}), RESULT),
        (saying("x", _meta={"example.com/trace": 1}), saying("x"), RESULT),
        ({"tools/call": error(-32602)}, {"tools/call": error(-32603)}, RESULT),
        ({"tools/call": error(0, "no crate")}, {"tools/call": error(-32603, "Internal error")}, RESULT),
        (taking({"default": {"title": "Dr"}}), taking({"default": {}}), "tool weigh"),
        (taking({"properties": {"title": {}}}), taking({"properties": {"name": {}}}), "tool weigh"),
        (listing(), {"tools/list": result(tools=[])}, "tool weigh"),
        (legacy(*OFFERED, version="1.0.0"), modern(*OFFERED, version=""), "identity"),
        (listing(), listing() | modern("tools"), "capabilities"),
        (listing(outputSchema={"description": "A load."}), listing(outputSchema={"description": "A"}), "tool weigh"),
        (after_sending(log("info")), after_sending(), "call 1, tool weigh: logs"),
        (after_sending(notification("progress", progress=1)), after_sending(), "call 1, tool weigh: progress"),
        (after_sending(notification("tools/list_changed")), after_sending(), "call 1, tool weigh: notifications"),
        (after_sending(), {"tools/call": {"result": {"content": []}}}, "protocol"),
        (after_sending(), {"tools/call": "exit"}, "connection"),
    ],
)
def test_harmful(differences, before, after, subject):
    assert differences(before, after) == [subject]


def test_not_found_may_change_its_code_but_modern_clients_must_not_get_the_old_one(differences):
    old, new = {"resources/read": error(-32002)}, {"resources/read": error(-32602, data={"uri": "a://b"})}
    assert differences(old, new, calls=[{"resource": "a://b"}]) == []
    assert differences(old, old, calls=[{"resource": "a://b"}]) == ["protocol"]


def test_legacy_clients_keep_their_tasks(differences):
    in_background = {"tools/call": result(task={"taskId": "t"}), "tasks/result": saying("x")["tools/call"]}
    before = listing(execution={"taskSupport": "optional"}) | in_background
    found = differences(before, listing() | saying("x"), "legacy", calls=[CALL | {"task": True}])
    assert found == ["tool weigh", RESULT]


def test_a_log_level_counts_if_the_old_server_heeded_it(differences):
    quiet, chatty, calls = after_sending(), after_sending(log("debug")), [CALL | {"log_level": "error"}]
    assert differences(chatty, quiet, calls=calls) == []
    assert differences(quiet, chatty, calls=calls) == ["call 1, tool weigh: logs below the level asked for"]


def test_masks_of_the_file_apply_everywhere_and_those_of_a_call_to_it_alone(differences):
    before, after = saying('{"id": 1, "at": "noon, 12:00"}'), saying('{"id": 2, "at": "noon, 12:01"}')
    calls = [CALL | {"mask_keys": ["id"]}, CALL]
    assert differences(before, after, calls=calls, masks=[r"\d\d:\d\d"]) == ["call 2, tool weigh: result"]


def test_only_enabled_calls_are_made(verify):
    calls = [{"tool": "burn", "enabled": False}, CALL | {"times": 2}]
    assert verify(listing(name="burn"), listing(name="burn"), calls=calls).exit_code == 0
    made = [line for line in Path("requests.log").read_text().splitlines() if line.startswith("tools/call")]
    assert made == ["tools/call weigh"] * 6


def test_a_server_cannot_steer_the_terminal(verify, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    done = verify(saying("calm") | listing(name="\x1b[2J"), saying("\x9b2J\u202e"))
    assert r"tool \x1b[2J" in done.stdout
    assert r"\x9b2J\u202e" in done.stdout


def test_a_crash_is_a_difference_after_and_a_failure_before(verify):
    crashing = {"tools/call": "exit"}
    done = verify({}, crashing)
    assert (done.exit_code, done.stderr.count("The last output")) == (1, 1)
    done = verify(crashing, {})
    assert (done.exit_code, done.stdout) == (2, "")
    assert "(in call 1, tool weigh)\n  | giving up" in done.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"version": 1, "calls": [{"tool": "a"},]}', "line 1 column"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b'{"version": 1, "calls": [{"tool": "a", "arguments": {"n": NaN}}]}', "NaN is not a number"),
        (b'{"version": 1, "calls": [{"tool": "a", "arguments": {"n": 1e999}}]}', "1e999 is not a number"),
        (b"[]", "should be an object"),
        (b'{"version": 2, "calls": []}', "version"),
        (b'{"version": 1, "calls": [{"name": "a"}]}', "unknown key 'calls[0].name'"),
        (b'{"version": 1, "calls": [{"tool": "a", "enabled": "false"}]}', "calls[0].enabled"),
        (b'{"version": 1, "calls": [{"tool": "a", "prompt": "b"}]}', "exactly one of"),
        (b'{"version": 1, "calls": [], "masks": ["("]}', "masks[0]: not a regular expression"),
        (b'\xef\xbb\xbf{"version": 1,\r\n"calls": []}', "no enabled call"),
    ],
)
def test_a_bad_calls_file(refusal, content, cause):
    Path("calls.json").write_bytes(content)
    assert cause in refusal("verify", "--before", "old", "--after", "new", "--calls", "calls.json")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--after"),
        (["--after", ""], "--after is empty"),
        (["--after", "python 'server.py"], "--after: no closing quotation"),
        (["--after", "new", "--calls", "absent.json"], "cannot read absent.json"),
        (["--after", "new", "--header", "Name: value"], "--header"),
        (["--calls", "a.json", "--init-calls", "b.json"], "pass one"),
        (["--init-calls", "b.json"], "--before: "),
    ],
)
def test_bad_arguments(refusal, project, words, cause):
    assert cause in refusal("verify", "--before", "no-such-program", *words)
    assert list(project.iterdir()) == []
