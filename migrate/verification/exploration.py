"""The first run of the old server, which decides what to call as it goes."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from migrate.client.base import LISTINGS, TOOLS, is_read_only
from migrate.client.connection import NoReply
from migrate.client.legacy import LegacyClient
from migrate.terminal import Progress
from migrate.verification.calls import INVALID, Call, Calls, label
from migrate.verification.generation import CALLS_FOR, MAX_RESOURCES, known_names
from migrate.verification.recording import Connect, Recording, Visit
from shims.protocol import names
from shims.protocol.jsonrpc import member

PATIENCE = 1 / 3
"""The part of the timeout within which a call must answer to be kept, so that it does not miss it by chance later."""
SLOW_SECONDS = 3
"""Without a network a tool may spend long on retries, and would fail the same way with other values."""
MAX_WAITS = 3
"""After so many calls have used up the patience, a call gets only `SLOW_SECONDS`: most tools may need the network."""
MAX_WAITS_IN_A_ROW = 8
"""Each costs a new start of the server, so the rest are not tried."""


@dataclass
class Exploration:
    calls: Calls
    recording: Recording = field(default_factory=Recording)
    unanswered: dict[str, str] = field(default_factory=dict)
    """What hung or crashed the server, and how. The recording is then no measure for runs that leave those out."""
    waits: int = 0
    waits_in_a_row: int = 0


async def explore(connect: Connect, *, all_tools: bool, roots: list[str], progress: Progress) -> Exploration:
    """A call that asks is made three times: to decline, to accept, and as a client that cannot be asked."""
    found = Exploration(Calls(version=1, calls=[], roots=roots))
    waiting: dict[bool, deque[Call]] = {True: deque(), False: deque()}
    for can_be_asked, queue in waiting.items():
        while queue or not found.recording.introduction:
            async with connect() as connection:
                visit = Visit(connection, LegacyClient, found.calls, found.recording, can_be_asked=can_be_asked)
                visit.is_quiet, is_first = True, not found.recording.introduction
                await visit.open()
                if is_first:
                    queue += _planned(found.recording, all_tools)
                    found.calls.subscribe = _subscribable(found.recording)
                await visit.client.subscribe(found.calls.subscribe)
                connection.timeout *= PATIENCE
                if found.waits >= MAX_WAITS:
                    connection.timeout = min(connection.timeout, SLOW_SECONDS)
                await _work_through(queue, waiting[False], visit, found, progress)
    return found


async def _work_through(
    queue: deque[Call], later: deque[Call], visit: Visit, found: Exploration, progress: Progress
) -> None:
    """Ends early at a call that gets no reply, since the server may be stuck."""
    slow: set[str] = set()
    while queue:
        call, number, start = queue.popleft(), len(found.calls.calls) + 1, time.monotonic()
        is_variation = call.note != INVALID and call.otherwise == "decline" and call.can_be_asked
        if str(call) in found.unanswered or (str(call) in slow and is_variation):
            continue
        progress(f"{number} of {number + len(queue)}: {call}", minor=True)
        try:
            seen = await visit.observe(call)
        except NoReply as error:
            found.unanswered[str(call)] = str(error)
            if time.monotonic() - start >= SLOW_SECONDS:
                found.waits += 1
                found.waits_in_a_row += 1
            if found.waits_in_a_row == MAX_WAITS_IN_A_ROW:
                cause = f"not tried, after {MAX_WAITS_IN_A_ROW} others in a row had hung"
                called = {*map(str, found.calls.calls), *found.unanswered}
                found.unanswered |= {str(each): cause for each in queue if str(each) not in called}
                queue.clear()
            return
        found.waits_in_a_row = 0
        found.calls.calls.append(call)
        found.recording.calls[label(number, call)] = seen
        if time.monotonic() - start > SLOW_SECONDS:
            slow.add(str(call))
        if seen.questions and call.otherwise == "decline":
            if any(question["method"] == names.ELICIT for question in seen.questions):
                queue.append(call.model_copy(update={"otherwise": "accept"}))
            later.append(call.model_copy(update={"can_be_asked": False}))


def _planned(recording: Recording, all_tools: bool) -> Iterator[Call]:
    """What only reads comes first, and again after the other tools, where it shows what they did."""
    known, tools = known_names(recording), recording.entries(TOOLS)
    entries = [(listing, entry) for listing in LISTINGS[1:] for entry in recording.entries(listing)[:MAX_RESOURCES]]
    entries += [(TOOLS, tool) for tool in tools if is_read_only(tool)]
    reading = [list(CALLS_FOR[listing](entry, known)) for listing, entry in entries]
    yield from (call for calls in reading for call in calls)
    if all_tools and (others := [tool for tool in tools if not is_read_only(tool)]):
        yield from (call for tool in others for call in CALLS_FOR[TOOLS](tool, known))
        yield from (calls[0] for calls in reading if calls and calls[0].prompt is None)


def _subscribable(recording: Recording) -> list[str]:
    offered = member(recording.introduction.capabilities, "resources") if recording.introduction else {}
    resources = recording.entries(LISTINGS[2])[:MAX_RESOURCES] if offered.get("subscribe") else []
    return [str(resource.get("uri")) for resource in resources]
