"""Questions as `input_required`, and the handles that resume their calls."""

import asyncio

import pytest

from tests.shims.asgi_client import ASKABLE, FORMS, YES, quiet, said
from tests.shims.played_server import form, text

SAMPLE = {"messages": [], "maxTokens": 5}
SAMPLED = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}}
PAGE = {"mode": "url", "message": "Sign in", "url": "https://example.com/in"}
ROOTS = {"roots": [{"uri": "file:///project"}]}


async def suspend(client, played, **options):
    """A call that has asked one question: the call upstream, its future answer, and the `input_required` result."""
    first = client.call(**options)
    call = await played.next()
    answer = call.elicit("Confirm")
    return call, answer, await first.result()


@pytest.mark.parametrize("caller", [None, "ann"])
@pytest.mark.parametrize(
    ("method", "params", "shown", "given"),
    [
        ("elicitation/create", form(), form(), {"action": "accept", "content": {"name": "Zoë"}}),
        ("elicitation/create", form(), form(), {"action": "decline"}),
        ("elicitation/create", form(), form(), {"action": "cancel"}),
        ("elicitation/create", PAGE | {"elicitationId": "e1"}, PAGE, {"action": "accept"}),
        ("sampling/createMessage", SAMPLE, SAMPLE, SAMPLED),
        ("roots/list", {}, {}, ROOTS),
    ],
)
async def test_each_kind_of_question_goes_out_and_its_answer_in(front, played, caller, method, params, shown, given):
    client = front.modern(caller, ASKABLE)
    first = client.call()
    call = await played.next()
    answer = call.ask(method, params)
    asked = await first.result()
    assert asked["resultType"] == "input_required"
    [(key, question)] = asked["inputRequests"].items()
    assert question == {"method": method, "params": shown}
    retry = client.retry(asked, {key: given})
    assert (await answer)["result"] == given
    call.reply(text("done"))
    assert said(await retry.result()) == "done"
    assert len(played.got("tools/call")) == 1


@pytest.mark.parametrize(("method", "params"), [("prompts/get", {"name": "p"}), ("resources/read", {"uri": "a://b"})])
async def test_prompts_and_resources_may_ask(front, played, method, params):
    client = front.modern(None, FORMS)
    first = client.send(method, params)
    call = await played.next(method)
    answer = call.elicit("Confirm")
    asked = await first.result()
    assert "ttlMs" not in asked
    retry = client.send(method, params | {"requestState": asked["requestState"], "inputResponses": {"confirm": YES}})
    assert (await answer)["result"] == YES
    call.reply({"said": 1})
    assert (await retry.result())["said"] == 1


async def test_each_round_has_a_new_handle_and_a_new_key(front, played):
    client = front.modern(None, FORMS)
    turn, keys, handles = client.call(), [], set()
    call = await played.next()
    for _ in range(3):
        answer = call.elicit("UserName")
        asked = await turn.result()
        keys += asked["inputRequests"]
        handles.add(asked["requestState"])
        turn = client.retry(asked, {keys[-1]: YES})
        await answer
    call.reply(text("done"))
    assert said(await turn.result()) == "done"
    assert (keys, len(handles), len(played.got("tools/call"))) == (["user_name", "user_name_2", "user_name_3"], 3, 1)


async def test_questions_share_a_round_and_a_missing_answer_is_asked_for_again(front, played):
    client = front.modern(None, ASKABLE)
    first = client.call()
    call = await played.next()
    confirmed, sampled = call.elicit("Confirm"), call.ask("sampling/createMessage", SAMPLE)
    asked = await first.result()
    assert list(asked["inputRequests"]) == ["confirm", "sampling"]
    again = await client.retry(asked, {"confirm": YES, "unknown": YES}).result()
    assert (list(again["inputRequests"]), confirmed.done(), sampled.done()) == (["sampling"], True, False)


async def test_an_answer_to_a_question_that_was_never_shown_does_not_count(front, played):
    client = front.modern(None, FORMS)
    call, _, asked = await suspend(client, played)
    unseen = call.elicit("Delete all")
    await quiet()
    again = await client.retry(asked, {"confirm": YES, "delete_all": YES}).result()
    assert (list(again["inputRequests"]), unseen.done()) == (["delete_all"], False)


async def test_answers_without_a_handle_start_a_call_and_answer_it(front, played):
    turn = front.modern(None, FORMS).send("tools/call", {"name": "work", "inputResponses": {"confirm": YES}})
    call = await played.next()
    assert (await call.elicit("Confirm"))["result"] == YES
    call.reply(text("done"))
    assert said(await turn.result()) == "done"


@pytest.mark.parametrize("bad", [{"action": "yes"}, {}, {"action": "accept", "content": "x"}, "accept", None])
async def test_a_malformed_answer_is_refused_and_the_handle_stays_good(front, played, bad):
    client = front.modern(None, FORMS)
    _, answer, asked = await suspend(client, played)
    assert await client.retry(asked, {"confirm": bad}).refusal() == (400, -32602)
    assert not answer.done()
    client.retry(asked, {"confirm": YES})
    assert (await answer)["result"] == YES


async def test_a_handle_is_bound_to_its_caller_method_and_arguments(front, played):
    ann, arguments = front.modern("ann", FORMS), {"path": "a", "force": False}
    _, answer, asked = await suspend(ann, played, arguments=arguments)
    answers, handle = {"confirm": YES}, asked["requestState"]
    misuses = [
        ann.retry({"requestState": handle + "x"}, answers, arguments),
        ann.retry({"requestState": 5}, answers, arguments),
        ann.retry(asked, answers, {"path": "b", "force": False}),
        ann.retry(asked, answers, arguments, name="other"),
        ann.send("prompts/get", {"name": "work", "arguments": arguments, "requestState": handle}),
        front.modern("bob", FORMS).retry(asked, answers, arguments),
        front.modern(None, FORMS).retry(asked, answers, arguments),
    ]
    assert {(await misuse.error())["code"] for misuse in misuses} == {-32602}
    assert (answer.done(), played.waiting.empty()) == (False, True)
    ann.retry(asked, answers, {"force": False, "path": "a"})
    assert (await answer)["result"] == YES


async def test_a_repeated_retry_gets_the_same_outcome_and_only_its_caller_does(front, played):
    ann = front.modern("ann", FORMS)
    call, answer, asked = await suspend(ann, played)
    together = [ann.retry(asked, {"confirm": YES}), ann.retry(asked, {"confirm": {"action": "decline"}})]
    assert (await answer)["result"] == YES
    call.reply(text("done"))
    outcomes = [await retry.result() for retry in together]
    outcomes.append(await ann.retry(asked, {"confirm": YES}).result())
    assert ([said(outcome) for outcome in outcomes], len(played.got("tools/call"))) == (["done"] * 3, 1)
    assert (await front.modern("bob", FORMS).retry(asked, {}).error())["code"] == -32602


async def test_a_retry_that_was_cancelled_gives_an_error_when_repeated(front, played):
    client = front.modern(None, FORMS)
    call, answer, asked = await suspend(client, played)
    retry = client.retry(asked, {"confirm": YES})
    await answer
    retry.hang_up()
    await quiet()
    assert call.is_cancelled
    assert "cancelled" in (await client.retry(asked, {"confirm": YES}).error())["message"]
    assert len(played.got("tools/call")) == 1


@pytest.mark.parametrize("cause", ["expiry", "shutdown"])
async def test_an_abandoned_question_cancels_the_call_first_and_is_never_an_error(front, played, cause):
    client = front.modern(None, FORMS)
    call, answer, asked = await suspend(client, played)
    if cause == "shutdown":
        await front.stop()
    assert (await answer)["result"] == {"action": "cancel"}
    assert call.session.messages[-2]["params"]["requestId"] == call.id
    assert (await client.retry(asked, {"confirm": YES}).error())["code"] in (-32602, -32603)
    assert len(played.got("tools/call")) == 1


async def test_a_question_over_the_limit_of_suspended_calls_is_cancelled(start_front, played):
    client = (await start_front(max_suspended_calls=1)).modern("ann", FORMS)
    _, kept, _ = await suspend(client, played)
    second = client.call()
    call = await played.next()
    assert (await call.elicit())["result"] == {"action": "cancel"}
    assert "--max-suspended-calls" in (await second.error())["message"]
    assert (call.is_cancelled, kept.done()) == (True, False)


async def test_a_question_with_no_call_to_carry_it_is_cancelled(front, played):
    await front.modern("ann", FORMS).send("tools/list")
    assert (await played.sessions[0].ask("elicitation/create", form()))["result"] == {"action": "cancel"}


async def test_a_crash_while_suspended_fails_the_retry_and_runs_nothing_again(front, played):
    client = front.modern("ann", FORMS)
    call, _, asked = await suspend(client, played)
    call.session.crash()
    await quiet()
    assert "status 3" in (await client.retry(asked, {"confirm": YES}).error())["message"]
    assert len(played.got("tools/call")) == 1


async def test_a_server_that_stops_waiting_has_its_result_kept_for_the_retry(front, played):
    client = front.modern(None, FORMS)
    call, answer, asked = await suspend(client, played)
    call.session.notify("notifications/cancelled", {"requestId": 1})
    call.reply(text("timed out"))
    await quiet()
    assert said(await client.retry(asked, {"confirm": YES}).result()) == "timed out"
    assert not answer.done()


async def test_logs_and_progress_follow_the_retry(front, played):
    client = front.modern(None, FORMS)
    call, answer, asked = await suspend(client, played, level="debug", meta={"progressToken": "first"})
    call.log("too low", "debug")
    call.log("while suspended", "error")
    await quiet()
    retry = client.retry(asked, {"confirm": YES}, level="warning", meta={"progressToken": "second"})
    await answer
    call.progress("half")
    call.reply(text("done"))
    await retry
    assert [line["data"] for line in retry.heard("notifications/message")] == ["while suspended"]
    assert [report["progressToken"] for report in retry.heard("notifications/progress")] == ["second"]


@pytest.mark.parametrize(
    ("declared", "method", "params", "required"),
    [
        ({}, "elicitation/create", form(), {"elicitation": {}}),
        (FORMS, "elicitation/create", PAGE, {"elicitation": {"url": {}}}),
        ({"elicitation": {"url": {}}}, "elicitation/create", form(), {"elicitation": {"form": {}}}),
        (FORMS, "sampling/createMessage", SAMPLE, {"sampling": {}}),
        ({"sampling": {}}, "sampling/createMessage", SAMPLE | {"tools": [{}]}, {"sampling": {"tools": {}}}),
        ({}, "roots/list", {}, {"roots": {}}),
    ],
)
async def test_a_call_that_fails_for_want_of_a_capability_names_it(front, played, declared, method, params, required):
    turn = front.modern(None, declared).call()
    call = await played.next()
    refusal = (await call.ask(method, params))["error"]
    call.reply(text(refusal["message"]) | {"isError": True})
    assert await turn.refusal() == (400, -32021)
    assert (await turn.error())["data"] == {"requiredCapabilities": required}


async def test_a_call_that_does_without_the_capability_keeps_its_result(front, played):
    turn = front.modern().call()
    call = await played.next()
    assert "error" in await call.elicit()
    call.reply(text("used the default"))
    assert said(await turn.result()) == "used the default"


async def test_a_refusal_is_not_blamed_on_a_neighbour_that_fails_for_its_own_reasons(front, played):
    asking, neighbour = front.modern().call(), front.modern().call()
    call, other = await played.next(), await played.next()
    call.fail(-32603, (await call.elicit())["error"]["message"])
    other.fail(-32603, "Disk full")
    assert [(await turn.error())["code"] for turn in (asking, neighbour)] == [-32021, -32603]


async def visit(client, played):
    first = client.call()
    (await played.next()).fail(-32042, "Sign in first", data={"elicitations": [PAGE | {"elicitationId": "e1"}]})
    return await first


async def test_a_demand_to_visit_a_page_is_a_question_whose_retry_calls_again(front, played):
    client = front.modern(None, ASKABLE)
    asked = await (await visit(client, played)).result()
    assert asked["inputRequests"] == {"elicitation": {"method": "elicitation/create", "params": PAGE}}
    retry = client.retry(asked, {"elicitation": {"action": "accept"}})
    (await played.next()).reply(text("signed in"))
    assert said(await retry.result()) == "signed in"


async def test_declining_to_visit_a_page_calls_nothing(front, played):
    client = front.modern(None, ASKABLE)
    asked = await (await visit(client, played)).result()
    error = await client.retry(asked, {"elicitation": {"action": "decline"}}).error()
    assert (error["message"], len(played.got("tools/call"))) == ("Sign in first", 1)


async def test_a_demand_to_visit_a_page_needs_url_mode(front, played):
    assert await (await visit(front.modern(None, FORMS), played)).refusal() == (400, -32021)


async def test_a_call_that_takes_too_long_is_cancelled_but_waiting_for_an_answer_does_not_count(start_front, played):
    client = (await start_front(call_timeout=5)).modern(None, FORMS)
    call, _, asked = await suspend(client, played)
    await asyncio.sleep(60)
    assert not call.is_cancelled
    assert "--call-timeout" in (await client.retry(asked, {"confirm": YES}).error())["message"]
    assert call.is_cancelled
