"""A server that asks, run before and after `migrate fix`."""

import random
import subprocess

import pytest

from tests.codemods.rules.questions.asking import HERE, META, NO, YES, calling, envelope, eventually, fixed, text_of
from tests.loopback import free_port, listening
from tests.warm import warm_python

CANCEL = {"action": "cancel"}
VISITED = {"action": "accept"}


@pytest.fixture(scope="module")
def hotel(tmp_path_factory):
    return fixed("hotel", tmp_path_factory.mktemp("questions"))


@pytest.fixture(scope="module")
def running(hotel):
    with calling(hotel, "mcp2", modern=True) as caller:
        yield caller


@pytest.fixture
def modern(running):
    running.call("ledger")
    running.notifications.clear()
    return running


def is_refused(reply):
    return "error" in reply or reply["result"].get("isError")


def stay(caller):
    """What a client sees of each tool, with the questions and the effects."""
    seen = []
    for name, answers, arguments in [
        ("book", [YES], {"room": 7}),
        ("book", [CANCEL], {"room": 8}),
        ("slogan", [], {"topic": "sleep"}),
        ("evict", [YES, NO, YES], {"guests": ["ann", "bo", "cy"]}),
        ("demolish", [NO], {}),
        ("upgrade", [YES], {}),
        ("upgrade", [NO], {}),
        ("survey", [YES], {}),
        ("summary", [], {"text": "lengthy"}),
        ("guarded", [NO], {}),
        ("raw", [CANCEL], {}),
        ("pay", [VISITED], {}),
    ]:
        seen.append((caller.call(name, *answers, **arguments), sorted(caller.asked), caller.call("ledger")))
    caller.answers = [YES, NO]
    seen.append(caller.finish("prompts/get", name="welcome")["result"]["messages"])
    seen.append(caller.finish("resources/read", uri="room://9")["result"]["contents"][0]["text"])
    return [*seen, caller.call("ledger")]


def suspend(caller, name, meta=None, **arguments):
    """Starts a call. Returns its first result, and a function that retries it."""
    first = caller.send("tools/call", name=name, arguments=arguments, _meta=meta or {})["result"]

    def retry(answer=None, previous=first, **changes):
        responses = dict.fromkeys(previous["inputRequests"], answer) if answer else {}
        params = {"arguments": arguments, "inputResponses": responses, "requestState": previous["requestState"]}
        return caller.send("tools/call", name=name, **params | changes)

    return first, retry


def test_both_eras_see_what_a_legacy_client_saw(hotel, modern):
    with calling(HERE / "hotel", "mcp1", modern=False) as original, calling(hotel, "mcp2", modern=False) as legacy:
        before = stay(original)
        assert (
            before[3][2] == "knocked for ann, evicted ann, knocked for bo, knocked for cy, evicted cy, left ann+bo+cy"
        )
        assert stay(legacy) == before
        assert legacy.send("tools/call", name="vault")["error"] == original.send("tools/call", name="vault")["error"]
    assert stay(modern) == before


def test_concurrent_questions_share_a_round_and_missing_answers_are_asked_for_again(modern):
    first, retry = suspend(modern, "survey")
    assert len(first["inputRequests"]) == 3
    assert first["_meta"][META + "serverInfo"]["name"] == "hotel"
    roots = next(key for key, request in first["inputRequests"].items() if request["method"] == "roots/list")
    second = retry(inputResponses={roots: {"roots": []}, "unknown": YES})["result"]
    assert second["inputRequests"].keys() == first["inputRequests"].keys() - {roots}
    modern.answers = [NO]
    rest = {key: modern.answer(request) for key, request in second["inputRequests"].items()}
    assert text_of(retry(previous=second, inputResponses=rest)) == "decline POEM []"
    assert modern.call("ledger") == "surveyed"


def test_a_handle_is_for_its_own_call_and_a_repeated_retry_gets_the_same_result(modern):
    first, retry = suspend(modern, "evict", guests=["ann"])
    assert retry(YES, arguments={"guests": ["bo"]})["error"]["code"] == -32602
    assert retry(YES, requestState=first["requestState"][:-2])["error"]["code"] == -32602
    assert text_of(retry(YES)) == "done"
    assert text_of(retry(YES)) == text_of(retry(NO)) == "done"
    assert modern.call("ledger") == "knocked for ann, evicted ann, left ann"


@pytest.mark.parametrize("answer", [{"action": "maybe"}, {"roots": []}, "yes"])
def test_a_malformed_answer_is_refused_and_the_question_stays_open(modern, answer):
    _, retry = suspend(modern, "evict", guests=["ann"])
    assert is_refused(retry(answer))
    assert text_of(retry(NO)) == "done"
    assert modern.call("ledger") == "knocked for ann, left ann"


@pytest.mark.parametrize("name", ["book", "impatient", "raw"])
def test_a_refusal_that_nothing_catches_names_the_capability(modern, name):
    error = modern.send("tools/call", name=name, arguments={"room": 1}, _meta=envelope({}))["error"]
    assert (error["code"], error["data"]) == (-32021, {"requiredCapabilities": {"elicitation": {"form": {}}}})
    assert modern.call("ledger") == ""


def test_guards_and_fallbacks_for_missing_capabilities_still_work(modern):
    def call(name, **arguments):
        return modern.send("tools/call", name=name, arguments=arguments, _meta=envelope({}))

    assert text_of(call("guarded")) == "not asked"
    assert (text_of(call("demolish")), modern.call("ledger")) == ("True", "demolished")
    assert text_of(call("summary", text="lengthy")) == "len"
    assert call("tour")["error"]["data"] == {"requiredCapabilities": {"roots": {}}}
    assert modern.send("tools/call", name="pay", _meta=envelope({"elicitation": {}}))["error"]["code"] == -32021


def test_logs_and_progress_follow_the_request_of_each_round(modern):
    def heard():
        notes, modern.notifications = [note["params"] for note in modern.notifications], []
        return [note.get("data") or (note["progressToken"], note["progress"]) for note in notes]

    _, retry = suspend(modern, "upgrade", {META + "logLevel": "info", "progressToken": "first"})
    assert heard() == ["looking", ("first", 1)]
    retry(NO, _meta={META + "logLevel": "error", "progressToken": "second"})
    assert heard() == [("second", 2)]
    _, retry = suspend(modern, "upgrade")
    retry(NO, _meta={META + "logLevel": "debug", "progressToken": "late"})
    assert heard() == ["deciding", "declined", ("late", 2)]


def test_url_elicitation_keeps_retired_fields_and_errors_off_the_wire(modern):
    first, retry = suspend(modern, "pay")
    [request] = first["inputRequests"].values()
    assert request["params"] == {"mode": "url", "message": "Pay here", "url": "https://pay.example/1"}
    assert text_of(retry(VISITED)) == "accept"
    assert modern.notifications == []
    assert (modern.call("vault", VISITED), modern.asked) == ("open", ["Sign in"])
    _, retry = suspend(modern, "vault")
    assert text_of(retry(NO)).endswith("URL elicitation required")
    assert modern.call("vault") == "open"


def test_a_handler_that_stops_waiting_keeps_its_result_for_the_retry(modern):
    _, retry = suspend(modern, "impatient")
    assert eventually(lambda: modern.call("ledger")) == "gave up"
    assert text_of(retry(YES)) == "too slow"


def test_waiting_handlers_are_capped_and_expire_without_going_ahead(hotel, tmp_path):
    for path in hotel.glob("*.py"):
        text = path.read_text().replace("len(parked_calls) > 1000", "len(parked_calls) > 1")
        (tmp_path / path.name).write_text(text.replace("patience: float = 600", "patience: float = 1"))
    with calling(tmp_path, "mcp2", modern=True) as caller:
        retries = [suspend(caller, "evict", guests=[guest])[1] for guest in ("ann", "bo")]
        done = []
        eventually(lambda: done.append(caller.call("ledger")) or "left bo" in done[-1])
        assert ", ".join(filter(None, done)) == "knocked for ann, knocked for bo, left ann, left bo"
        assert all(is_refused(retry(YES)) for retry in retries)
        suspend(caller, "evict", guests=["cy"])  # the server must still exit when its input ends


@pytest.mark.parametrize("seed", range(2))
def test_interleaved_calls_get_their_own_answers_and_act_once(modern, seed):
    chance = random.Random(seed)
    calls, expected = [], []
    for number in range(8):
        guests = [f"g{number}.{index}" for index in range(chance.randint(1, 3))]
        calls.append((guests, *suspend(modern, "evict", guests=guests)))
        expected.append(f"knocked for {guests[0]}")
    while calls:
        guests, current, retry = calls.pop(chance.randrange(len(calls)))
        [request] = current["inputRequests"].values()
        guest = request["params"]["message"].removeprefix("Evict ").removesuffix("?")
        answer = chance.choice([YES, YES, NO, CANCEL, None, "abandon"])
        if answer == "abandon":
            continue
        result = retry(answer, current)["result"]
        if chance.random() < 0.3:
            again = retry(YES, current)["result"]
            assert again | {"requestState": ""} == result | {"requestState": ""}
        if answer:
            following = guests[guests.index(guest) + 1 :]
            expected += [f"evicted {guest}"] if answer is YES else []
            expected.append(f"knocked for {following[0]}" if following else f"left {'+'.join(guests)}")
        if result["resultType"] == "input_required":
            calls.append((guests, result, retry))
    assert modern.call("ledger").split(", ") == expected


SDK_CLIENT = """
import asyncio, sys
from mcp import Client, types

async def answer(context, params):
    return types.ElicitResult(action="accept", content={"sure": "bo" not in params.message})

async def main():
    for mode in "2026-07-28", "legacy":
        async with Client(sys.argv[1], mode=mode, elicitation_callback=answer) as client:
            await client.call_tool("book", {"room": 1})
            await client.call_tool("evict", {"guests": ["ann", "bo"]})
            print(client.protocol_version, (await client.call_tool("ledger", {})).content[0].text)

asyncio.run(main())
"""


def test_the_sdk_client_is_asked_over_http_in_both_eras(hotel):
    port, python = free_port(), warm_python("mcp2")
    with listening([python, "server.py", port], port, cwd=hotel):
        seen = subprocess.check_output([python, "-c", SDK_CLIENT, f"http://127.0.0.1:{port}/mcp"], text=True)
    effects = "accept 1, knocked for ann, evicted ann, knocked for bo, left ann+bo"
    assert seen.splitlines() == [f"2026-07-28 {effects}", f"2025-11-25 {effects}"]
