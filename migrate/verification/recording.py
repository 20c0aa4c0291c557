"""All that one client sees of one server."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from migrate.client.base import LISTINGS, TOOLS, Client, Introduction, Listing, Rejected, is_read_only, refuse
from migrate.client.connection import Connection, NoReply
from migrate.client.json_values import Json, objects_in
from migrate.terminal import Progress, silent
from migrate.verification.calls import Call, Calls
from shims.protocol import names
from shims.protocol.jsonrpc import member
from shims.upstream import Message

DEFAULT_SAMPLE = "This is a scripted reply."
SETTLE_SECONDS = 0.15
"""Notifications may travel apart from the reply, and nothing says that the last has come."""
QUIET_SETTLE_SECONDS = 0.02
"""The same for generated calls, of which there may be hundreds, while the server has sent no notification."""
STRAGGLER_SECONDS = 2
"""How much longer to wait where the old server sent more."""

Connect = Callable[[], AbstractAsyncContextManager[Connection]]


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
    address: str = ""
    admits_strangers: bool | None = None
    breaches: list[str] = field(default_factory=list)
    failure: str = ""
    """Why the recording ends early."""
    rejected: bool = False
    """Whether that was an error reply, from a server that is still running."""

    def entries(self, listing: Listing) -> list[Json]:
        return objects_in(self.lists.get(listing))


class Visit:
    """One connection, on which calls are made and their questions are answered and noted."""

    def __init__(
        self, connection: Connection, era: type[Client], calls: Calls, recording: Recording, *, can_be_asked: bool
    ) -> None:
        self.client = era(connection, self._answer if can_be_asked else None)
        self.client.breaches = recording.breaches
        self.is_quiet = False
        self._calls, self._recording = calls, recording
        self._answers: list[Json] = []
        self._samples: list[str] = []
        self._questions: list[Json] = []
        self._accepts = False

    async def open(self) -> None:
        await self.client.open()
        is_first = self._recording.introduction is None
        if is_first:
            self._recording.introduction = self.client.introduction
            self._recording.address = self.client.connection.address
            self._recording.admits_strangers = self.client.connection.admits_strangers
        # A later connection lists too, as a client would: a server may learn its tools' schemas that way.
        for listing in LISTINGS:
            entries: list[Json] | str
            try:
                entries = await self.client.entries(listing)
            except Rejected as rejection:
                entries = f"error: {rejection.error.get('message')}"
            if is_first:
                self._recording.lists[listing] = entries

    async def observe(self, call: Call, expected: Observation | None = None) -> Observation:
        """`expected` only tells how many notifications are worth waiting for."""
        method, params = call.request
        connection, observation = self.client.connection, Observation()
        connection.notifications.clear()
        self._answers = [answer.model_dump(exclude_none=True) for answer in call.answers]
        self._samples, self._questions = list(call.samples), observation.questions
        self._accepts = call.otherwise == "accept"

        def caught_up() -> bool:
            while connection.notifications:
                self.is_quiet = False
                _note(connection.notifications.pop(0), call, observation)
            kinds = ("logs", "progress", "notifications") if expected else ()
            return all(len(getattr(observation, kind)) >= len(getattr(expected, kind)) for kind in kinds)

        requests = (params | {"_meta": {"progressToken": token}} for token in range(1, call.times + 1))
        observation.replies = await asyncio.gather(
            *(self.client.call(method, each, log_level=call.log_level, as_task=call.task) for each in requests)
        )
        await connection.wait_until(caught_up, STRAGGLER_SECONDS)
        await asyncio.sleep(QUIET_SETTLE_SECONDS if self.is_quiet else SETTLE_SECONDS)
        caught_up()
        return observation

    def _answer(self, method: str, params: Json) -> Json:
        if method == names.LIST_ROOTS:
            self._recording.asked_for_roots = True
            return {"roots": [{"uri": uri} for uri in self._calls.roots]}
        self._questions.append({"method": method, **params})
        if method == names.SAMPLE:
            content = {"type": "text", "text": self._samples.pop(0) if self._samples else DEFAULT_SAMPLE}
            return {"role": "assistant", "model": "scripted", "content": content, "stopReason": "endTurn"}
        if self._answers:
            return self._answers.pop(0)
        if not self._accepts:
            return refuse(method, params)
        from migrate.verification.arguments import filled_form

        form = {} if params.get("mode") == "url" else {"content": filled_form(member(params, "requestedSchema"))}
        return {"action": "accept", **form}


async def record(
    connect: Connect,
    era: type[Client],
    calls: Calls,
    expected: Recording | None = None,
    *,
    is_generated: bool = False,
    only_reads: bool = False,
    progress: Progress = silent,
) -> Recording:
    """A Legacy client says once whether it can be asked, so the calls of one that cannot get a second connection."""
    recording, stage, enabled = Recording(), "", calls.enabled
    try:
        for can_be_asked in (True, False):
            batch = {label: call for label, call in enabled.items() if call.can_be_asked == can_be_asked}
            if not batch and not can_be_asked:
                break
            async with connect() as connection:
                visit = Visit(connection, era, calls, recording, can_be_asked=can_be_asked)
                visit.is_quiet = is_generated
                await visit.open()
                if batch:
                    await visit.client.subscribe(calls.subscribe)
                # The calls were chosen by what the old server says of its tools, and this one may say otherwise.
                barred = {
                    tool.get("name") for tool in recording.entries(TOOLS) if only_reads and not is_read_only(tool)
                }
                for stage, call in ((label, call) for label, call in batch.items() if call.tool not in barred):
                    progress(f"{len(recording.calls) + 1} of {len(enabled)}: {call}", minor=True)
                    recording.calls[stage] = await visit.observe(call, expected.calls[stage] if expected else None)
    except NoReply as error:
        recording.failure = f"{error} (in {stage})" if stage else str(error)
        recording.rejected = isinstance(error, Rejected)
    return recording


def _note(notification: Message, call: Call, observation: Observation) -> None:
    method, params = str(notification["method"]), member(notification, "params")
    if method == "notifications/message":
        unwanted = params.get("level") in names.LOG_LEVELS[: names.LOG_LEVELS.index(call.log_level)]
        (observation.unwanted_logs if unwanted else observation.logs).append(params)
    elif method == "notifications/progress":
        observation.progress.append({key: value for key, value in params.items() if key != "progressToken"})
    elif not method.startswith(("notifications/tasks", "notifications/subscriptions", "notifications/cancelled")):
        observation.notifications.append({"method": method, **params})
