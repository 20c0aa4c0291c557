"""The parent, type and position of each node of a tree, found in a single walk."""

from array import array
from collections import defaultdict
from contextlib import nullcontext
from itertools import accumulate
from typing import Any

import libcst as cst
from libcst._nodes.internal import CodegenState

_TRIVIA = frozenset(
    {
        cst.SimpleWhitespace,
        cst.ParenthesizedWhitespace,
        cst.TrailingWhitespace,
        cst.EmptyLine,
        cst.Newline,
        cst.Comma,
        cst.Dot,
        cst.Colon,
        cst.AssignEqual,
    }
)
_NOTHING = nullcontext()


class Place:
    """Where a node stands: its parent, and its tokens with and without what surrounds it."""

    __slots__ = ("first", "index", "inner_first", "inner_last", "last", "node", "parent")
    last: int
    inner_last: int

    def __init__(self, index: "Index", node: cst.CSTNode, parent: "Place | None", first: int) -> None:
        self.index, self.node, self.parent, self.first = index, node, parent, first
        self.inner_first = -1


PLACES: dict[int, Place] = {}
"""By the `id` of each node of every module in use. libcst's nodes are frozen and cannot be weakly referenced."""


def start_of(node: cst.CSTNode) -> int:
    """The offset of a node, with the comments and parentheses before it."""
    place = PLACES[id(node)]
    return place.index.starts[place.first]


class Index(CodegenState):
    """Rides on libcst's printer, which yields parents, types and positions in less time than one visitor takes."""

    def __init__(self, owner: Any, indent: str, newline: str, parent: Place | None = None) -> None:
        super().__init__(indent, newline)
        self.owner = owner
        self.by_type: dict[type, list[Any]] = defaultdict(list)
        self.starts = self.ends = array("I")
        self._current = parent
        self._open: list[tuple[Place, cst.CSTNode | None, cst.CSTNode | None]] = []

    def before_codegen(self, node: cst.CSTNode) -> None:
        if (kind := type(node)) not in _TRIVIA:
            self._current = PLACES[id(node)] = Place(self, node, self._current, len(self.tokens))
            self.by_type[kind].append(node)

    def after_codegen(self, node: cst.CSTNode) -> None:
        if (place := self._current) and place.node is node:
            place.last = len(self.tokens)
            if place.inner_first < 0:
                place.inner_first, place.inner_last = place.first, place.last
            self._current = place.parent

    def record_syntactic_position(
        self, node: cst.CSTNode, *, start_node: cst.CSTNode | None = None, end_node: cst.CSTNode | None = None
    ) -> Any:
        if type(node) in _TRIVIA:
            return _NOTHING
        place = PLACES[id(node)]
        place.inner_first = len(self.tokens)
        self._open.append((place, start_node, end_node))
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        place, start_node, end_node = self._open.pop()
        if start_node is not None:
            place.inner_first = PLACES[id(start_node)].inner_first
        place.inner_last = len(self.tokens) if end_node is None else PLACES[id(end_node)].inner_last

    def locate(self, text: str, offset: int = 0) -> None:
        """Finds each printed token in the text that was parsed, which begins at `offset`."""
        # The printer takes back the last line end of a file that has none, after nodes have counted it.
        tokens, self.tokens = [*self.tokens, ""], []
        if text.startswith("".join(tokens), offset):
            self.starts = array("I", accumulate(map(len, tokens), initial=offset))
            self.ends = self.starts[1:]
            return
        # libcst loses some whitespace (`except E :`, form feeds).
        self.ends = array("I")
        for token in tokens:
            if token.strip():
                offset = text.index(token, offset)
            self.starts.append(offset)
            offset += len(token) if text.startswith(token, offset) else 0
            self.ends.append(offset)
        self.starts.append(offset)
