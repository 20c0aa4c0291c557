"""All that one client sees of one server."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from migrate.client.base import LISTINGS, Answerer, Client, Introduction, Listing, Rejected, refuse
from migrate.client.connection import Connection, NoReply, connected
from migrate.client.json_values import Json
from migrate.verification.calls import LOG_LEVELS, Call, Calls
from shims.protocol.jsonrpc import member
from shims.upstream import Endpoint, Message

DEFAULT_SAMPLE = "This is a scripted reply."
SETTLE_SECONDS = 0.15
"""Notifications may travel apart from the reply, and nothing says that the last has come."""
STRAGGLER_SECONDS = 2
"""How much longer to wait where the old server sent more."""


@dataclass
class Observation:
    """What one entry of the calls file brought about. It has one reply for each of its `times`."""

    replies: list[Json] = field(default_factory=list)
    questions: list[Json] = field(default_factory=list)
    logs: list[Json] = field(default_factory=list)
    unwanted_logs: list[Json] = field(default_factory=list)
    """Those below the level that the call asked for."""
    progress: list[Json] = field(default_factory=list)
    notifications: list[Json] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return all("error" in reply or member(reply, "result").get("isError") for reply in self.replies)


@dataclass
class Recording:
    introduction: Introduction | None = None
    lists: dict[Listing, list[Json] | str] = field(default_factory=dict)
    """The entries, or the error that came in their place."""
    calls: dict[str, Observation] = field(default_factory=dict)
    asked_for_roots: bool = False
    breaches: list[str] = field(default_factory=list)
    failure: str = ""
    """Why the recording ends early."""
    rejected: bool = False
    """Whether that was an error reply, from a server that is still running."""


class _Script:
    """Answers questions from the calls file, and notes them."""

    def __init__(self, calls: Calls, recording: Recording) -> None:
        self._roots, self._recording = calls.roots, recording
        self._answers: list[Json] = []
        self._samples: list[str] = []
        self._questions: list[Json] = []

    def begin(self, call: Call, observation: Observation) -> None:
        self._answers = [answer.model_dump(exclude_none=True) for answer in call.answers]
        self._samples = list(call.samples)
        self._questions = observation.questions

    def answer(self, method: str, params: Json) -> Json:
        if method == "roots/list":
            self._recording.asked_for_roots = True
            return {"roots": [{"uri": uri} for uri in self._roots]}
        self._questions.append({"method": method, **params})
        if method == "elicitation/create":
            return self._answers.pop(0) if self._answers else refuse(method, params)
        content = {"type": "text", "text": self._samples.pop(0) if self._samples else DEFAULT_SAMPLE}
        return {"role": "assistant", "model": "scripted", "content": content, "stopReason": "endTurn"}


async def record(
    endpoint: Endpoint,
    era: Callable[[Connection, Answerer], Client],
    calls: Calls,
    timeout: float,
    expected: Recording | None = None,
) -> Recording:
    """`expected` only tells how many notifications are worth waiting for."""
    recording = Recording()
    script = _Script(calls, recording)
    async with connected(endpoint, timeout) as connection:
        client = era(connection, script.answer)
        recording.breaches = client.breaches
        stage = ""
        try:
            await _record_surface(client, recording)
            if calls.enabled:
                await client.subscribe(calls.subscribe)
            for stage, call in calls.enabled.items():
                observation = Observation()
                script.begin(call, observation)
                await _observe(client, call, observation, expected.calls[stage] if expected else Observation())
                recording.calls[stage] = observation
        except NoReply as error:
            recording.failure = f"{error} (in {stage})" if stage else str(error)
            recording.rejected = isinstance(error, Rejected)
    return recording


async def _record_surface(client: Client, recording: Recording) -> None:
    await client.open()
    recording.introduction = client.introduction
    for listing in LISTINGS:
        try:
            recording.lists[listing] = await client.entries(listing)
        except Rejected as rejection:
            recording.lists[listing] = f"error: {rejection.error.get('message')}"


async def _observe(client: Client, call: Call, observation: Observation, expected: Observation) -> None:
    method, params = call.request
    connection = client.connection
    connection.notifications.clear()

    def caught_up() -> bool:
        while connection.notifications:
            _note(connection.notifications.pop(0), call, observation)
        kinds = ("logs", "progress", "notifications")
        return all(len(getattr(observation, kind)) >= len(getattr(expected, kind)) for kind in kinds)

    observation.replies = await asyncio.gather(
        *(
            client.call(
                method, params | {"_meta": {"progressToken": token}}, log_level=call.log_level, as_task=call.task
            )
            for token in range(1, call.times + 1)
        )
    )
    await connection.wait_until(caught_up, STRAGGLER_SECONDS)
    await asyncio.sleep(SETTLE_SECONDS)
    caught_up()


def _note(notification: Message, call: Call, observation: Observation) -> None:
    method, params = str(notification["method"]), member(notification, "params")
    if method == "notifications/message":
        unwanted = params.get("level") in LOG_LEVELS[: LOG_LEVELS.index(call.log_level)]
        (observation.unwanted_logs if unwanted else observation.logs).append(params)
    elif method == "notifications/progress":
        observation.progress.append({key: value for key, value in params.items() if key != "progressToken"})
    elif not method.startswith(("notifications/tasks", "notifications/subscriptions", "notifications/cancelled")):
        observation.notifications.append({"method": method, **params})
