"""A server with experimental Tasks, run before and after `migrate fix`."""

import httpx
import pytest

from tests.codemods.rules.questions.asking import (
    CAPABLE,
    HERE,
    IDENTITY,
    META,
    NO,
    WITH_TASKS,
    YES,
    calling,
    envelope,
    eventually,
    fixed,
    text_of,
)
from tests.environments import python_with
from tests.loopback import free_port, listening

TASKS = {"_meta": envelope(WITH_TASKS)}


@pytest.fixture(scope="module")
def mill(tmp_path_factory):
    return fixed("mill", tmp_path_factory.mktemp("tasks"))


@pytest.fixture(scope="module")
def running(mill):
    with calling(mill, "mcp2", modern=True) as caller:
        yield caller


@pytest.fixture
def modern(running):
    running.call("ledger")
    return running


@pytest.fixture(scope="module")
def legacy(mill):
    with calling(mill, "mcp2", modern=False) as caller:
        yield caller


def begin(caller, name):
    if caller.modern:
        return caller.finish("tools/call", name=name, **TASKS)["result"]["taskId"]
    return caller.send("tools/call", name=name, task={"ttl": 60_000})["result"]["task"]["taskId"]


def resting(caller, task_id):
    """The task, once it has ended or waits for input."""

    def poll():
        task = caller.send("tasks/get", taskId=task_id, **TASKS if caller.modern else {})["result"]
        return task["status"] != "working" and task

    return eventually(poll)


def complete(caller, task_id):
    keys = []
    while requests := (task := resting(caller, task_id)).get("inputRequests"):
        keys += requests
        responses = {key: caller.answer(request) for key, request in requests.items()}
        caller.send("tasks/update", taskId=task_id, inputResponses=responses, **TASKS)
    assert len(set(keys)) == len(keys)
    return task


def shift(caller):
    """What a Legacy client sees of each kind of task."""
    seen = [caller.handshake["capabilities"]["tasks"], caller.call("grind"), caller.call("jam")]
    seen.append(text_of(caller.send("tools/call", name="weigh", task={})))
    seen.append([tool.get("execution") for tool in caller.send("tools/list")["result"]["tools"]])
    for name, answers in ("grind", []), ("jam", []), ("spoil", []), ("sift", [NO]), ("blend", [YES, NO]):
        caller.answers, caller.asked, caller.notifications = answers, [], []
        task_id = begin(caller, name)
        result = caller.send("tasks/result", taskId=task_id)["result"]
        assert result.pop("_meta") == {META + "related-task": {"taskId": task_id}}
        task = resting(caller, task_id)
        statuses = [(note["params"]["status"], note["params"].get("statusMessage")) for note in caller.notifications]
        refusal = caller.send("tasks/cancel", taskId=task_id)["error"]
        seen.append((result, sorted(task), task["status"], task.get("statusMessage"), caller.asked, statuses, refusal))
    seen.append([task["status"] for task in caller.send("tasks/list")["result"]["tasks"]])
    return [*seen, caller.send("tasks/get", taskId="none")["error"], caller.call("ledger")]


def test_a_legacy_client_sees_what_it_saw(legacy):
    with calling(HERE / "mill", "mcp1", modern=False) as original:
        assert shift(legacy) == shift(original)


def test_a_legacy_task_expires_and_its_question_is_not_a_yes(legacy):
    task_id = legacy.send("tools/call", name="sift", task={"ttl": 200})["result"]["task"]["taskId"]
    eventually(lambda: "error" in legacy.send("tasks/get", taskId=task_id))
    done = []
    eventually(lambda: done.append(legacy.call("ledger")) or "asked" in done[-1])
    assert ", ".join(filter(None, done)) == "sifting, asked"


def test_the_server_decides_from_the_tool_and_the_capability(modern):
    assert META + "tasks" in modern.send("server/discover")["result"]["capabilities"]["extensions"]
    assert modern.call("grind") == "grind at once"
    assert text_of(modern.send("tools/call", name="weigh", task={"ttl": 1}, **TASKS)) == "weigh at once"
    assert modern.send("tools/call", name="jam")["error"]["code"] == -32021
    assert modern.send("tasks/get", taskId="any")["error"]["code"] == -32021
    assert modern.send("tasks/get", taskId="any", **TASKS)["error"]["code"] == -32602
    assert {modern.send(f"tasks/{name}", taskId="a", **TASKS)["error"]["code"] for name in ("list", "result")} == {
        -32601
    }
    created = modern.send("tools/call", name="grind", **TASKS)["result"]
    assert (created["resultType"], created["status"], created["pollIntervalMs"]) == ("task", "working", 500)
    assert created["_meta"][META + "model-immediate-response"] == "started"
    task = complete(modern, created["taskId"])
    assert (task["status"], task["statusMessage"], text_of(task)) == ("completed", "grinding", "flour")
    assert modern.call("ledger") == "ground"


def test_a_tool_error_completes_and_an_exception_fails(modern):
    spoiled, jammed = (complete(modern, begin(modern, name)) for name in ("spoil", "jam"))
    assert (spoiled["status"], spoiled["result"]["isError"]) == ("completed", True)
    assert (jammed["status"], jammed["error"]) == ("failed", {"code": -32603, "message": "the wheel is stuck"})


def test_input_before_and_during_a_task(modern):
    modern.answers = [YES, NO, NO, YES]
    assert text_of(complete(modern, begin(modern, "blend"))) == "accept NAME IT decline"
    assert text_of(complete(modern, begin(modern, "order"))) == "decline accept"


def test_cancelling_abandons_the_question(modern):
    task_id = begin(modern, "sift")
    [key] = resting(modern, task_id)["inputRequests"]
    assert modern.send("tasks/update", taskId=task_id, inputResponses={key: {}}, **TASKS)["error"]["code"] == -32602
    for _ in range(2):
        assert modern.send("tasks/cancel", taskId=task_id, **TASKS)["result"].keys() == {"resultType", "_meta"}
    modern.send("tasks/update", taskId=task_id, inputResponses={key: YES}, **TASKS)
    assert resting(modern, task_id)["status"] == "cancelled"
    assert modern.call("ledger") == "sifting, asked"


def test_work_that_ends_after_it_was_cancelled_changes_nothing(modern):
    task_id = begin(modern, "soak")
    eventually(lambda: modern.send("tasks/get", taskId=task_id, **TASKS)["result"].get("statusMessage"))
    modern.send("tasks/cancel", taskId=task_id, **TASKS)
    assert eventually(lambda: modern.call("ledger")) == "drained"
    task = resting(modern, task_id)
    assert (task["status"], task["statusMessage"], "result" in task) == ("cancelled", "soaking since True", False)
    begin(modern, "soak")  # the server must still exit when its input ends


def test_over_http_a_task_belongs_to_its_caller(mill):
    port = free_port()
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"accept": "application/json, text/event-stream"})

    def post(headers, method, **params):
        return http.post("/", headers=headers, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def session():
        opened = post({}, "initialize", protocolVersion="2025-11-25", capabilities=CAPABLE, clientInfo=IDENTITY)
        return {"mcp-session-id": opened.headers["mcp-session-id"], "mcp-protocol-version": "2025-11-25"}

    def routed(method, routing_name, **params):
        headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": routing_name}
        return post(headers, method, **params, **TASKS).json()

    with listening([python_with("mcp2"), "server.py", port], port, cwd=mill), http:
        owner, stranger = session(), session()
        task_id = post(owner, "tools/call", name="soak", task={}).text.partition('"taskId":"')[2].partition('"')[0]
        assert '"ttl":null' in post(owner, "tasks/get", taskId=task_id).text
        assert task_id in post(owner, "tasks/list").text
        assert task_id not in post(stranger, "tasks/list").text
        assert "Task not found" in post(stranger, "tasks/cancel", taskId=task_id).text
        assert routed("tasks/get", task_id, taskId=task_id)["error"]["code"] == -32602
        task_id = routed("tools/call", "soak", name="soak")["result"]["taskId"]
        assert routed("tasks/get", task_id, taskId=task_id)["result"]["status"] == "working"
        assert routed("tasks/get", "other", taskId=task_id)["error"]["code"] == -32020
