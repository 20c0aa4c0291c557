"""Seeded mixes of callers, questions, cancellations and crashes, checked against three guarantees.

A call runs once. Nothing reaches another caller. An abandoned question never reads as a yes.
"""

import asyncio
import random
import re
from collections import Counter

import pytest

from tests.shims.asgi_client import FORMS, said
from tests.shims.played_server import text

CALLS = 120
QUESTION_TIMEOUT = 5
# On both sides of each of the shim's own waits, and often none, so that events coincide.
PAUSES = (0, 0, 0, 0.001, 0.02, 0.025, 0.05, 0.25, 0.3, 1)


class Story:
    """All that the server says of a call holds its label, `<caller:number>`."""

    def __init__(self, seed, front, played):
        self.random = random.Random(seed)
        self.front, self.played = front, played
        self.runs = Counter()
        self.questions = {}
        """For each question's text, its session and the response that the server awaits."""
        self.given = {}
        """For each question's text, what a client answered."""
        self.turns = []
        self.work = []
        played.handlers["tools/call"] = lambda call: self.work.append(asyncio.create_task(self.serve(call)))

    async def pause(self):
        await asyncio.sleep(self.random.choice(PAUSES))

    async def serve(self, call):
        """Like many real servers, it may carry on after a cancellation."""
        label, rounds = call.params["arguments"]["label"], call.params["arguments"]["rounds"]
        self.runs[label] += 1
        for round_ in range(rounds + 1):
            await self.pause()
            if call.is_cancelled and self.random.random() < 0.5:
                return
            call.log(label)
            call.progress(label)
            messages = [f"{label} {round_}.{number}" for number in range(self.random.choice((1, 1, 2)))]
            for message in messages if round_ < rounds else ():
                self.questions[message] = call.session, call.elicit("Confirm", message)
            for message in messages if round_ < rounds else ():
                await asyncio.shield(self.questions[message][1])
        call.reply(text(label))

    async def crash_now_and_then(self):
        for _ in range(6):
            await asyncio.sleep(self.random.uniform(0, 4))
            if sessions := [session for session in self.played.sessions if session.is_open and session.messages]:
                self.random.choice(sessions).crash()

    async def visit(self, number):
        await asyncio.sleep(self.random.uniform(0, 20))
        caller = self.random.choice(["ada", "ada", "grace", None, None])
        askable = self.random.random() < 0.8
        name, client = caller or f"anonymous{number}", self.front.modern(caller, FORMS if askable else {})
        arguments = {"label": f"<{name}:{number}>", "rounds": self.random.randrange(4) if askable else 0}
        options = {"meta": {"progressToken": 1}, "level": self.random.choice([None, "info"])}
        turns = [client.call(arguments, **options)]
        while result := await self.outcome(name, turns):
            if result["resultType"] == "complete":
                assert said(result) == arguments["label"]
                return
            await self.pause()
            if self.random.random() < 0.1:
                stolen = self.front.modern("mallory", FORMS).retry(result, {}, arguments)
                assert await stolen.refusal() == (200, -32602)
            if self.random.random() < 0.1:
                await asyncio.sleep(QUESTION_TIMEOUT)
                assert await client.retry(result, self.answers(result, late=True), arguments).error()
                return
            answers = self.answers(result)
            turns = [client.retry(result, answers, arguments, **options)]
            if self.random.random() < 0.3:
                await self.pause()
                turns.append(client.retry(result, answers, arguments, **options))

    def answers(self, result, late=False):
        """Some are left out. Each says which question it is for."""
        answers = {}
        for key, request in result["inputRequests"].items():
            message = request["params"]["message"]
            if late or self.random.random() < 0.85:
                action = "accept" if late else self.random.choice(["accept", "accept", "decline"])
                answers[key] = {"action": action, "content": {"for": message}}
                if not late:
                    self.given[message] = answers[key]
        return answers

    async def outcome(self, name, turns):
        """The result of a request and of its repetition, or None if the client hung up or got an error."""
        self.turns += [(name, turn) for turn in turns]
        if self.random.random() < 0.1:
            await self.pause()
            for turn in turns:
                turn.hang_up()
            await asyncio.gather(*turns)
            return None
        first, *others = [(await turn).messages[-1] for turn in turns]
        assert all(other == first for other in others)
        return first.get("result")


@pytest.mark.parametrize("seed", range(40))
async def test_the_guarantees_hold_in_any_order_of_events(start_front, played, seed):
    played.names_origins = seed % 4 == 0
    limits = {"question_timeout": QUESTION_TIMEOUT, "max_sessions": 8 if seed % 3 == 0 else 64}
    front = await start_front(isolate="call" if seed % 5 == 0 else "caller", **limits)
    story = Story(seed, front, played)
    await asyncio.gather(story.crash_now_and_then(), *map(story.visit, range(CALLS)))
    await asyncio.sleep(10 * QUESTION_TIMEOUT)

    assert set(story.runs.values()) == {1}
    for name, turn in story.turns:
        assert set(re.findall(r"<(\w+):", turn.body.decode())) <= {name}
    actions = set()
    for message, (session, response) in story.questions.items():
        assert response.done() or not session.is_open
        if response.done():
            assert response.result().get("result") in (story.given.get(message, ...), {"action": "cancel"})
            actions.add(response.result()["result"]["action"])
    assert actions == {"accept", "decline", "cancel"}
    assert b"mcp_shim_suspended_calls 0.0" in (await front.http(method="GET", path="/metrics")).body

    await asyncio.sleep(3600)
    assert not [session for session in played.sessions if session.is_open], "something still holds a session"
    for work in story.work:
        assert not work.done() or not work.exception()
        work.cancel()
