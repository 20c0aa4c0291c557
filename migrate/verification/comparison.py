"""Where two recordings differ."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from migrate.client.base import LISTINGS, NOUNS, TOOLS
from migrate.client.json_values import Json
from migrate.verification import tolerance
from migrate.verification.calls import Call, Calls
from migrate.verification.recording import Observation, Recording
from migrate.verification.tolerance import Masks, plain

ABSENT = "(absent)"
UNWANTED = "logs below the level asked for"


Pair = tuple[str, Any, Any]


@dataclass(frozen=True)
class Difference:
    subject: str
    before: Any
    after: Any
    call: Call | None = None

    @property
    def is_real(self) -> bool:
        return _lines(self.before) != _lines(self.after)

    def diff(self) -> list[str]:
        if ABSENT in (self.before, self.after):
            return (
                ["- it is offered", "+ it is gone"] if self.after == ABSENT else ["- it is not offered", "+ it is new"]
            )
        sides = (_lines(self.before), _lines(self.after))
        lines = list(difflib.unified_diff(*sides, n=4, lineterm=""))[3:]
        return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


def compare(before: Recording, after: Recording, calls: Calls, *, modern: bool) -> list[Difference]:
    masks = Masks(calls.masks, calls.mask_keys)
    # A server that never heeded the level is not held to it now.
    heeded_level = not any(observation.unwanted_logs for observation in before.calls.values())
    pairs = [(subject, masks.apply(old), masks.apply(new)) for subject, old, new in _surface(before, after, modern)]
    found = [Difference(*pair) for pair in pairs]
    for label, call in calls.enabled.items():
        if label in after.calls:
            masks = Masks([*calls.masks, *call.masks], [*calls.mask_keys, *call.mask_keys])
            sides = before.calls[label], after.calls[label]
            replies = tolerance.replies(sides[0].replies, sides[1].replies, call.request[0], call.resource)
            if not call.can_be_asked and sides[0].failed and all(map(tolerance.names_a_capability, sides[1].replies)):
                replies = [], []
            old, new = (
                _masked({"result": results} | _alongside(side, calls, modern), call, masks)
                for side, results in zip(sides, replies, strict=True)
            )
            kinds = [kind for kind in old if heeded_level or kind != UNWANTED]
            found += [Difference(f"{label}: {kind}", old[kind], new[kind], call) for kind in kinds]
    if calls.enabled and not after.failure:
        found.append(Difference("asks for roots", before.asked_for_roots, after.asked_for_roots))
    found += [Difference("protocol", [], after.breaches), Difference("connection", "works", after.failure or "works")]
    return [difference for difference in found if difference.is_real]


def _surface(before: Recording, after: Recording, modern: bool) -> Iterator[Pair]:
    if before.introduction and after.introduction:
        tools = after.entries(TOOLS)
        unused = {each.capability for each in LISTINGS} - {each.capability for each in LISTINGS if before.entries(each)}
        yield "identity", *tolerance.identities(before.introduction, after.introduction, tools)
        yield "capabilities", *tolerance.capabilities(before.introduction, after.introduction, unused)
        yield "address", before.address, after.address
        doors = ["is let in" if side.admits_strangers else "is refused" for side in (before, after)]
        yield "a client without credentials", doors[0], doors[1]
    for listing, new in after.lists.items():
        old = before.lists[listing]
        if isinstance(old, str) or isinstance(new, str):
            yield listing.method, plain(old), plain(new)
        else:
            was, now = ({str(entry.get(listing.key)): entry for entry in side} for side in (old, new))
            for name in was | now:
                sides = tolerance.entries(was.get(name, {}), now.get(name, {}), modern=modern)
                yield (
                    f"{NOUNS[listing.field]} {name}",
                    sides[0] if name in was else ABSENT,
                    sides[1] if name in now else ABSENT,
                )


def _alongside(observation: Observation, calls: Calls, modern: bool) -> Json:
    return {
        "questions": plain(observation.questions),
        "logs": plain(observation.logs),
        UNWANTED: plain(observation.unwanted_logs),
        "progress": plain(observation.progress),
        "notifications": [
            plain(note) for note in observation.notifications if not modern or _reaches_modern(note, calls)
        ],
    }


def _masked(seen: Json, call: Call, masks: Masks) -> Json:
    seen = {kind: masks.apply(items) for kind, items in seen.items()}
    # Calls that run at the same time finish in any order.
    return {kind: sorted(items, key=_lines) for kind, items in seen.items()} if call.times > 1 else seen


def _reaches_modern(notification: Json, calls: Calls) -> bool:
    if notification["method"] == "notifications/resources/updated":
        return str(notification.get("uri")).startswith(tuple(calls.subscribe))
    return bool(notification["method"] != "notifications/elicitation/complete")


def _lines(value: Any) -> list[str]:
    return json.dumps(_whole_numbers(value), indent=2, sort_keys=True, ensure_ascii=False).split("\n")


def _whole_numbers(value: Any) -> Any:
    """JSON has one kind of number, so 1.0 is 1."""
    if isinstance(value, dict):
        return {key: _whole_numbers(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
