"""Leaving out of a difference what also differs between two runs of the old server, such as times and ids."""

import json
import re
from difflib import SequenceMatcher
from typing import Any

_TOKEN = re.compile(r"[\w+/=-]+|.", re.DOTALL)


def steadied(old: Any, again: Any, new: Any) -> Any:
    """`new`, with the old value wherever `again` shows that it varies and the new one has the same shape."""
    if old == again:
        return new
    if not _kind(old) == _kind(again) == _kind(new):
        return old if _kind(old) != _kind(again) and _kind(new) in (_kind(old), _kind(again)) else new
    if isinstance(old, str):
        return _text(old, again, new)
    if isinstance(old, list):
        return _items(old, again, new)
    if isinstance(old, dict):
        return _members(old, again, new)
    return old


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _members(old: dict[str, Any], again: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    both = old.keys() & again.keys()
    kept = {key: steadied(old[key], again[key], value) for key, value in new.items() if key in both}
    rest = [{key: value for key, value in each.items() if key not in both} for each in (old, again, new)]
    if not rest[0] and not rest[1]:
        return kept | rest[2]
    # The keys vary too, as in a table by id, so the values are matched in order.
    values = [list(each.values()) for each in rest]
    return kept | (rest[0] if _items(*values) == values[0] else rest[2])


def _items(old: list[Any], again: list[Any], new: list[Any]) -> list[Any]:
    if len(old) != len(again):
        return old
    if _unordered(old) == _unordered(again):
        return old if _unordered(new) == _unordered(old) else new
    return [*map(steadied, old, again, new), *new[len(old) :]]


def _unordered(items: list[Any]) -> list[str]:
    return sorted(json.dumps(item, sort_keys=True) for item in items)


def _text(old: str, again: str, new: str) -> str:
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    varying = {place for start, end, _, _ in _changes(was, _TOKEN.findall(again)) for place in _places(start, end)}
    for start, end, new_start, new_end in reversed(_changes(was, now)):
        if varying.issuperset(_places(start, end)):
            now[new_start:new_end] = was[start:end]
    return "".join(now)


def _places(start: int, end: int) -> range:
    """Odd numbers stand for tokens, and even ones for the gaps around them, where text may be inserted."""
    return range(2 * start, 2 * end + 1)


def _changes(first: list[str], second: list[str]) -> list[tuple[int, int, int, int]]:
    if len(first) == len(second):
        return [(at, at + 1, at, at + 1) for at, token in enumerate(first) if token != second[at]]
    return [change[1:] for change in SequenceMatcher(None, first, second).get_opcodes() if change[0] != "equal"]
