"""One Python file, parsed and indexed in a single walk."""

import io
import re
import tokenize
from bisect import bisect_right
from collections import defaultdict
from contextlib import nullcontext
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import libcst as cst
from libcst._nodes.internal import CodegenState

N = TypeVar("N", bound=cst.CSTNode)

LINE_END = re.compile(r"\r\n?|\n")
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


class Span(NamedTuple):
    """Offsets into `Module.text`."""

    start: int
    end: int


class Place:
    """Where a node stands: its module, its parent, and its tokens with and without what surrounds it."""

    __slots__ = ("first", "inner_first", "inner_last", "last", "module", "node", "parent")
    last: int
    inner_last: int

    def __init__(self, module: "Module", node: cst.CSTNode, parent: "Place | None", first: int) -> None:
        self.module, self.node, self.parent, self.first = module, node, parent, first
        self.inner_first = -1


PLACES: dict[int, Place] = {}
"""By the `id` of each node of every module in use. libcst's nodes are frozen and cannot be weakly referenced."""


class _Indexer(CodegenState):
    """Rides on libcst's printer, which yields parents, types and positions in less time than one visitor takes."""

    def __init__(self, module: "Module") -> None:
        super().__init__(module.tree.default_indent, module.tree.default_newline)
        self.module = module
        self.current: Place | None = None
        self.ends: list[tuple[Place, cst.CSTNode | None, cst.CSTNode | None]] = []

    def before_codegen(self, node: cst.CSTNode) -> None:
        if type(node) not in _TRIVIA:
            self.current = PLACES[id(node)] = Place(self.module, node, self.current, len(self.tokens))
            self.module.by_type[type(node)].append(node)

    def after_codegen(self, node: cst.CSTNode) -> None:
        if (place := self.current) and place.node is node:
            place.last = len(self.tokens)
            if place.inner_first < 0:
                place.inner_first, place.inner_last = place.first, place.last
            self.current = place.parent

    def record_syntactic_position(
        self, node: cst.CSTNode, *, start_node: cst.CSTNode | None = None, end_node: cst.CSTNode | None = None
    ) -> Any:
        if type(node) in _TRIVIA:
            return _NOTHING
        place = PLACES[id(node)]
        place.inner_first = len(self.tokens)
        self.ends.append((place, start_node, end_node))
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        place, start_node, end_node = self.ends.pop()
        if start_node is not None:
            place.inner_first = PLACES[id(start_node)].inner_first
        place.inner_last = len(self.tokens) if end_node is None else PLACES[id(end_node)].inner_last


class Module:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = data.decode(self.encoding)
        self.tree = cst.parse_module(self.text)
        self.by_type: dict[type, list[Any]] = defaultdict(list)
        indexer = _Indexer(self)
        self.tree._codegen(indexer)
        self._starts, self._ends = _locate(indexer.tokens, self.text)
        self.answers: dict[object, Any] = {}
        """What `remembered` has stored."""

    def release(self) -> None:
        """Frees the tree. No node of it may be asked about afterwards."""
        for nodes in self.by_type.values():
            for node in nodes:
                PLACES.pop(id(node), None)
        self.by_type.clear()
        self.answers.clear()

    def __repr__(self) -> str:
        return f"Module({self.path.name})"

    def nodes(self, kind: type[N]) -> list[N]:
        """Every node of exactly this type, in source order."""
        return self.by_type.get(kind, [])

    @cached_property
    def _names(self) -> dict[str, list[cst.Name]]:
        names = defaultdict(list)
        for name in self.nodes(cst.Name):
            names[name.value].append(name)
        return names

    def names(self, spelling: str) -> list[cst.Name]:
        """Every identifier with this spelling: variables, attribute names, keywords, parameters."""
        return self._names.get(spelling, [])

    def span(self, node: cst.CSTNode, *, parentheses: bool = False) -> Span:
        """A node's text, without comments around it. A tuple or a generator always has its parentheses."""
        place = PLACES[id(node)]
        outer = isinstance(node, cst.Tuple | cst.GeneratorExp) or (parentheses and isinstance(node, cst.BaseExpression))
        first, last = (place.first, place.last) if outer else (place.inner_first, place.inner_last)
        start = self._starts[min(first, len(self._starts) - 1)]
        return Span(start, max(start, self._ends[min(last, len(self._ends)) - 1]))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_span(self, line: int) -> Span:
        """A whole line, with its line end."""
        starts = self._line_starts
        return Span(starts[line - 1], starts[line] if line < len(starts) else len(self.text))

    def line_at(self, offset: int) -> Span:
        return self.line_span(self.position(offset)[0])

    def indent_at(self, offset: int) -> str:
        line = self.text[slice(*self.line_at(offset))]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_at(offset).start : offset].strip()


def _locate(tokens: list[str], text: str) -> tuple[list[int], list[int]]:
    """Where each printed token starts and ends in the text that was parsed."""
    if "".join(tokens) == text:
        offsets = [0, *accumulate(map(len, tokens))]
        return offsets, offsets[1:] or [0]
    # libcst loses some whitespace (`except E :`, form feeds), so find each token in the real text.
    starts, ends, offset = [], [], 0
    for token in tokens:
        if token.strip():
            offset = text.index(token, offset)
        starts.append(offset)
        offset += len(token) if text.startswith(token, offset) else 0
        ends.append(offset)
    return [*starts, offset], ends or [0]
