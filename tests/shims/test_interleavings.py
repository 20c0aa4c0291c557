"""Seeded mixes of callers, questions, cancellations, crashes and expiry, in every mode.

A call runs once. Nothing reaches another caller. No memory is lost untold. An abandoned question never reads as a yes.
"""

import asyncio
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pytest

from tests.shims.asgi_client import FORMS, said
from tests.shims.played_server import text

CALLS = 100
SECONDS = 300
QUESTION_TIMEOUT = 5
# On both sides of each of the shim's own waits, and often none, so that events coincide.
PAUSES = (0, 0, 0, 0, 0.001, 0.02, 0.025, 0.05, 0.25, 0.3, 1, 6)
MODES = {
    "single client": {"single_client": True},
    "identity": {"identified": True},
    "handles": {"handles": True},
    "handles and identity": {"handles": True, "identified": True},
    "isolate call": {"isolate": "call"},
    "stateless": {"stateless": True},
    "stateless and identity": {"stateless": True, "identified": True},
}


@dataclass
class Person:
    """One who counts on the server's memory, where the mode keeps it."""

    name: str
    handle: dict = field(default_factory=dict)
    acknowledged: dict = field(default_factory=dict)
    """The label of each call that succeeded, with how often this person had been told of a loss at its start."""
    turns: list = field(default_factory=list)

    @property
    def times_told(self):
        return sum(b"remembered of earlier calls is gone" in turn.body for turn in set(self.turns))


class Story:
    """All that the server says of a call holds its label, `<caller:number>`. Its result is the session's memory."""

    def __init__(self, seed, mode, front, played):
        self.random = random.Random(seed)
        self.mode, self.front, self.played = mode, front, played
        self.keeps_memory = mode.keys().isdisjoint(["stateless", "isolate"])
        self.people = [Person(name) for name in ["ada", "grace", "alan"][: 1 if "single_client" in mode else 3]]
        self.memories = defaultdict(list)
        self.runs = Counter()
        self.questions = {}
        """For each question's text, its session and the response that the server awaits."""
        self.given = {}
        """For each question's text, what a client answered."""
        self.work = []
        played.handlers["tools/call"] = lambda call: self.work.append(asyncio.create_task(self.serve(call)))

    async def pause(self):
        await asyncio.sleep(self.random.choice(PAUSES))

    async def serve(self, call):
        """Like many real servers, it may carry on after a cancellation."""
        label, rounds = call.params["arguments"]["label"], call.params["arguments"]["rounds"]
        self.runs[label] += 1
        memory = list(self.memories[call.session])
        if "stateless" not in self.mode:
            self.memories[call.session].append(label)
        for round_ in range(rounds + 1):
            await self.pause()
            if call.is_cancelled and self.random.random() < 0.5:
                return
            call.log(label)
            if "_meta" in call.params:
                call.progress(label)
            messages = [f"{label} {round_}.{number}" for number in range(self.random.choice((1, 1, 2)))]
            for message in messages if round_ < rounds else ():
                self.questions[message] = call.session, call.elicit("Confirm", message)
            for message in messages if round_ < rounds else ():
                await asyncio.shield(self.questions[message][1])
        call.reply(text(" ".join([*memory, label])))

    async def crash_now_and_then(self):
        for _ in range(8):
            await asyncio.sleep(self.random.uniform(0, SECONDS / 4))
            if sessions := [session for session in self.played.sessions if session.is_open and session.messages]:
                self.random.choice(sessions).crash()

    async def visit_as_legacy(self):
        """Its session holds all of its calls and nobody else's, or is not found."""
        person, labels = Person("legacy"), []
        client = await self.front.legacy("ada" if "identified" in self.mode else None)
        for number in range(10):
            labels.append(f"<legacy:{number}>")
            person.turns.append(turn := client.send("tools/call", {"arguments": {"label": labels[-1], "rounds": 0}}))
            if "result" in (await turn).messages[-1]:
                assert "stateless" in self.mode or said(await turn.result()).split() == labels
            else:
                assert (await client.send("tools/list")).status == 404
            await asyncio.sleep(self.random.uniform(0, 10))
        return person

    async def visit(self, number):
        # In bursts, so that calls overlap and sessions also fall idle.
        await asyncio.sleep(self.random.randrange(0, SECONDS, 25) + self.random.uniform(0, 6))
        person = self.random.choice(self.people) if self.keeps_memory else Person(f"stranger{number}")
        caller, askable = person.name if "identified" in self.mode else None, self.random.random() < 0.8
        client = self.front.modern(caller, FORMS if askable else {})
        if "handles" in self.mode and not person.handle:
            opened = (await client.call(name="open_session")).messages[-1].get("result", {})
            person.handle = person.handle or opened.get("structuredContent", {})
        label, handle, told = f"<{person.name}:{number}>", person.handle, person.times_told
        arguments = {"label": label, "rounds": self.random.randrange(3) if askable else 0} | handle
        expected, options = dict(person.acknowledged), {"level": self.random.choice([None, "info"])}
        turns = [client.call(arguments, meta={"progressToken": 1}, **options)]
        while result := await self.outcome(person, turns):
            if result.get("isError"):
                person.handle = {} if person.handle is handle else person.handle
                break
            if result["resultType"] == "complete":
                *memory, own = said(result).split()
                assert own == label
                assert self.keeps_memory or not memory
                for earlier, (told_before, its_handle) in expected.items():
                    assert earlier in memory or (its_handle != handle if handle else told > told_before)
                person.acknowledged[label] = told, handle
                break
            await self.pause()
            if self.random.random() < 0.1 and ("identified" in self.mode):
                stolen = self.front.modern("mallory", FORMS).retry(result, {}, arguments)
                assert await stolen.refusal() == (200, -32602)
            if is_late := self.random.random() < 0.1:
                await asyncio.sleep(QUESTION_TIMEOUT + 1)
            answers = self.answers(result, is_late)
            turns = [client.retry(result, answers, arguments, **options)]
            person.turns += turns
            if self.random.random() < 0.3:
                await self.pause()
                turns.append(client.retry(result, answers, arguments, **options))
        return person

    def answers(self, result, late):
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

    async def outcome(self, person, turns):
        """The result of a request and of its repetition, or None if the client hung up or got an error."""
        person.turns += turns
        if self.random.random() < 0.1:
            await self.pause()
            for turn in turns:
                turn.hang_up()
            await asyncio.gather(*turns)
            return None
        first, *others = [(await turn).messages[-1] for turn in turns]
        assert all(other == first or "expired requestState" in str(other) for other in others)
        return first.get("result")


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 22, 50])
@pytest.mark.parametrize("mode", MODES)
async def test_the_guarantees_hold_in_any_order_of_events(start_front, played, mode, seed):
    played.names_origins = seed % 4 == 0
    limits = {"question_timeout": QUESTION_TIMEOUT, "idle_timeout": 12, "max_sessions": 3 if seed % 3 == 0 else 64}
    front = await start_front(**MODES[mode], **limits)
    story = Story(seed, MODES[mode], front, played)
    visits = [story.visit_as_legacy(), *map(story.visit, range(CALLS))]
    _, *people = await asyncio.gather(story.crash_now_and_then(), *visits)
    await asyncio.sleep(SECONDS)

    assert set(story.runs.values()) == {1}
    for person in people:
        assert {name for turn in person.turns for name in re.findall(r"<(\w+):", turn.body.decode())} <= {person.name}
    assert any(person.times_told for person in story.people) == story.keeps_memory
    actions = set()
    for message, (session, response) in story.questions.items():
        assert response.done() or not session.is_open
        if response.done():
            assert response.result().get("result") in (story.given.get(message, ...), {"action": "cancel"})
            actions.add(response.result()["result"]["action"])
    assert actions == {"accept", "decline", "cancel"}
    assert b"mcp_shim_suspended_calls 0.0" in (await front.http(method="GET", path="/metrics", caller="monitor")).body

    await asyncio.sleep(SECONDS)
    assert not [session for session in played.sessions if session.is_open], "something still holds a session"
    for work in story.work:
        assert not work.done() or not work.exception()
        work.cancel()
