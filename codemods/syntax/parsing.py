"""Parses a module in parts. libcst first reads an outline, with a stand-in for each stretch that the survey found.

A stretch is parsed when something asks for a word in it or walks into it, and then looks like the rest of the tree.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import libcst as cst

from codemods.syntax.places import PLACES, Index, Place, start_of
from codemods.syntax.survey import Stretch, find_stretches

REFUSALS = (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, ValueError)
START = attrgetter("span.start")
_STAND_IN = "_migrate_fold_"
_OF_STAND_INS = (cst.Name, cst.Expr, cst.SimpleStatementLine, cst.Comment, cst.StarredElement, cst.StarredDictElement)


class Span(NamedTuple):
    """Offsets into `Module.text`."""

    start: int
    end: int


@dataclass(eq=False)
class Fold:
    """A stretch in its place. The span of a run takes in the comments above it and its last line end."""

    span: Span
    holder: Place
    """The dict, list or block."""
    tables: list[Stretch]
    indent: str
    """Empty for a table."""
    content: Sequence[cst.CSTNode] | None = None
    words: dict[object, set[str]] = field(default_factory=dict)
    """Those of its text, by the form that they were sought in."""


class Parsed:
    """The nodes that exist so far, each list in source order, and the folds that are still closed."""

    def __init__(self, owner: object, text: str) -> None:
        self._owner, self._text = owner, text
        self.by_type: dict[type, list[Any]] = defaultdict(list)
        self.by_spelling: dict[str, list[cst.Name]] = defaultdict(list)
        self.closed: list[Fold] = []
        self.refusal: Exception | None = None
        """Why libcst could not read a fold. It rejects a little of what Python accepts."""
        stretches = _grouped([] if _STAND_IN in text else find_stretches(text))
        self.tree = cst.parse_module(self._outline(Span(0, len(text)), stretches))
        self._adopt([self.tree], Index(owner, self.tree.default_indent, self.tree.default_newline), 0, stretches)

    def closed_in(self, span: Span) -> list[Fold]:
        return self.closed[slice(*(bisect_left(self.closed, edge, key=START) for edge in span))]

    def open(self, fold: Fold) -> Sequence[cst.CSTNode]:
        if fold.content is None:
            del self.closed[bisect_left(self.closed, fold.span.start, key=START)]
            fold.words.clear()
            try:
                fold.content = self._open_run(fold) if fold.indent else self._open_table(fold)
            except REFUSALS as error:
                fold.content, self.refusal = (), error
        return fold.content

    def _open_run(self, fold: Fold) -> Sequence[cst.CSTNode]:
        tables = _grouped(fold.tables)
        whole = cst.parse_module(f"if 1:{self.tree.default_newline}{self._outline(fold.span, tables)}")
        statements = cst.ensure_type(whole.body[0], cst.If).body.body
        index = Index(self._owner, whole.default_indent, whole.default_newline, fold.holder)
        index.increase_indent(fold.indent)
        self._adopt(statements, index, fold.span.start, tables)
        return statements

    def _open_table(self, fold: Fold) -> Sequence[cst.CSTNode]:
        whole = cst.parse_expression(self._text[slice(*fold.span)])
        assert isinstance(whole, cst.Dict | cst.List)
        index = Index(self._owner, self.tree.default_indent, self.tree.default_newline, fold.holder.parent)
        self._adopt([whole], index, fold.span.start, {})
        known = self.by_type[type(whole)]
        del known[bisect_right(known, fold.span.start, key=start_of) - 1]
        PLACES.pop(id(whole)).node = fold.holder.node
        return whole.elements

    def _outline(self, span: Span, stretches: dict[Stretch, list[Stretch]]) -> str:
        parts, position = [], span.start
        for start, end, is_table in stretches:
            table = f"{{**{_STAND_IN}}}" if self._text[start] == "{" else f"[*{_STAND_IN}]"
            parts += [self._text[position:start], table if is_table else _STAND_IN]
            position = end
        return "".join([*parts, self._text[position : span.end]])

    def _adopt(
        self, roots: Sequence[cst.CSTNode], index: Index, offset: int, stretches: dict[Stretch, list[Stretch]]
    ) -> None:
        """Gives new nodes their places, and puts a fold where each stand-in was."""
        for root in roots:
            root._codegen(index)
        names = (PLACES[id(each)] for each in index.by_type[cst.Name] if each.value == _STAND_IN) if stretches else ()
        stand_ins = [self._put_back(name, stretch, index) for name, stretch in zip(names, stretches, strict=True)]
        index.locate(self._text, offset)
        folds = {
            each.node: self._fold(each, stretch, tables)
            for each, (stretch, tables) in zip(stand_ins, stretches.items(), strict=True)
        }
        for holder in {fold.holder.node for fold in folds.values()}:
            part = "body" if type(holder) is cst.IndentedBlock else "elements"
            object.__setattr__(holder, part, _Parts(self, [folds.get(each, each) for each in getattr(holder, part)]))
        for comment in index.by_type[cst.Comment] if folds else ():
            if (above := PLACES[id(comment)].parent) and above.node in folds:
                del PLACES[id(comment)]
        for kind in _OF_STAND_INS if folds else ():
            index.by_type[kind] = [each for each in index.by_type[kind] if id(each) in PLACES]
        at = bisect_left(self.closed, offset, key=START)
        self.closed[at:at] = folds.values()
        by_spelling = defaultdict(list)
        for name in index.by_type[cst.Name]:
            by_spelling[name.value].append(name)
        _merge(self.by_type, index.by_type, offset)
        _merge(self.by_spelling, by_spelling, offset)
        index.by_type.clear()

    def _put_back(self, name: Place, stretch: Stretch, index: Index) -> Place:
        """Prints a stretch in place of its stand-in. Returns the element or the statement that the stand-in was."""
        assert name.parent and name.parent.parent
        whole, inset = (name.parent, 1) if stretch.is_table else (name.parent.parent, 0)
        index.tokens[name.parent.first] = ""
        index.tokens[name.first] = self._text[stretch.start + inset : stretch.end - inset]
        for each in {name, name.parent, whole}:
            del PLACES[id(each.node)]
        return whole

    def _fold(self, stand_in: Place, stretch: Stretch, tables: list[Stretch]) -> Fold:
        assert stand_in.parent
        if stretch.is_table:
            return Fold(Span(stretch.start, stretch.end), stand_in.parent, [], "")
        span = Span(stand_in.index.starts[stand_in.first], stand_in.index.starts[stand_in.last])
        lead = self._text[span.start : stretch.start]
        return Fold(span, stand_in.parent, tables, lead[len(lead.rstrip(" \t")) :])


class _Parts(Sequence[Any]):
    """Takes the place of the elements of a dict or list, or of the statements of a block."""

    def __init__(self, parsed: Parsed, parts: list[cst.CSTNode | Fold]) -> None:
        self._parsed, self._parts = parsed, parts

    def __getitem__(self, index: Any) -> Any:
        return next(iter(self)) if index == 0 else self._whole[index]

    def __iter__(self) -> Iterator[Any]:
        for part in self._parts:
            yield from self._parsed.open(part) if type(part) is Fold else [part]

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._whole)

    @cached_property
    def _whole(self) -> tuple[cst.CSTNode, ...]:
        return tuple(iter(self))


def _grouped(stretches: list[Stretch]) -> dict[Stretch, list[Stretch]]:
    """The outermost ones, each with those inside it."""
    found: dict[Stretch, list[Stretch]] = {}
    for each in stretches:
        if found and each.start < (last := next(reversed(found))).end:
            found[last].append(each)
        else:
            found[each] = []
    return found


def _merge(known: dict[Any, list[Any]], new: dict[Any, list[Any]], offset: int) -> None:
    for key, nodes in new.items():
        earlier = known[key]
        at = bisect_right(earlier, offset, key=start_of) if earlier else 0
        earlier[at:at] = nodes
