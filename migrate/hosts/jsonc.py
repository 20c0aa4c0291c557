"""JSON with comments and trailing commas, parsed to spans so that it can be edited in place."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

MAX_DEPTH = 200
GAP = re.compile(r"[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
DECODER = json.JSONDecoder()


@dataclass
class Node:
    kind: Literal["object", "array", "scalar"]
    start: int
    end: int = 0
    value: Any = None
    children: list["Node"] = field(default_factory=list)
    key: "Node | None" = None
    comma: int | None = None
    """Where the comma that follows this member or element stands."""

    @property
    def members(self) -> dict[str, "Node"]:
        return {child.key.value: child for child in self.children if child.key}


def parse(text: str) -> Node:
    """Raises `json.JSONDecodeError`."""
    root = _value(text, _skip(text, 0), 0)
    if (rest := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, rest)
    return root


def _skip(text: str, position: int) -> int:
    while gap := GAP.match(text, position):
        position = gap.end()
    return position


def _value(text: str, start: int, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise json.JSONDecodeError(f"Nested more than {MAX_DEPTH} levels deep", text, start)
    if not text.startswith(("{", "["), start):
        value, end = DECODER.raw_decode(text, start)
        return Node("scalar", start, end, value)
    node, closer = (Node("object", start), "}") if text[start] == "{" else (Node("array", start), "]")
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        child = (_member if node.kind == "object" else _value)(text, position, depth + 1)
        node.children.append(child)
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
    node.end = position + 1
    return node


def _member(text: str, start: int, depth: int) -> Node:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, start)
    key = _value(text, start, depth)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    member = _value(text, _skip(text, colon + 1), depth)
    member.key = key
    return member
