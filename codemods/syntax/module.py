"""One Python file, parsed. Its long tables of literals are parsed only if something looks inside them."""

import io
import re
import tokenize
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import libcst as cst

from codemods.syntax.places import PLACES, Index, start_of
from codemods.syntax.survey import find_tables

N = TypeVar("N", bound=cst.CSTNode)
Token = TypeVar("Token", cst.SimpleString, cst.Integer, cst.Comment)

LINE_END = re.compile(r"\r\n?|\n")
_STAND_IN = "_migrate_table_"
_IN_TABLES = (
    *(cst.Dict, cst.DictElement, cst.List, cst.Tuple, cst.Element, cst.UnaryOperation, cst.Name, cst.Comment),
    *(cst.SimpleString, cst.ConcatenatedString, cst.Integer, cst.Float, cst.Imaginary, cst.Ellipsis),
)


class Span(NamedTuple):
    """Offsets into `Module.text`."""

    start: int
    end: int


class _Table(Sequence[Any]):
    """Takes the place of the elements of a dict or list until they are needed."""

    def __init__(self, module: "Module", node: cst.CSTNode, span: Span) -> None:
        self.module, self.node, self.span = module, node, span

    def __getitem__(self, index: Any) -> Any:
        return self.elements[index]

    def __len__(self) -> int:
        return len(self.elements)

    @cached_property
    def elements(self) -> Sequence[Any]:
        module = self.module
        whole = cst.parse_expression(module.text[slice(*self.span)])
        assert isinstance(whole, cst.Dict | cst.List)
        index = Index(module, module.tree.default_indent, module.tree.default_newline)
        whole._codegen(index)
        index.locate(module.text, self.span.start)
        index.by_type[type(whole)].pop(0)
        own = PLACES.pop(id(whole))
        for kind, nodes in index.by_type.items():
            for place in (PLACES[id(each)] for each in nodes):
                place.parent = PLACES[id(self.node)] if place.parent is own else place.parent
            known = module.by_type[kind]
            at = bisect_right(known, self.span.start, key=start_of)
            module.by_type[kind] = [*known[:at], *nodes, *known[at:]]
        module.tables.remove(self)
        return whole.elements


class Module:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = data.decode(self.encoding)
        spans = [] if _STAND_IN in self.text else [Span(*each) for each in find_tables(self.text)]
        self.tree = cst.parse_module(_without(spans, self.text))
        index = Index(self, self.tree.default_indent, self.tree.default_newline)
        self.tree._codegen(index)
        self.by_type = index.by_type
        self._by_spelling: dict[str, list[cst.Name]] = defaultdict(list)
        for name in self.by_type[cst.Name]:
            self._by_spelling[name.value].append(name)
        self.tables = self._put_back(spans, index) if spans else []
        """Those that have not been parsed yet."""
        index.locate(self.text)
        self.answers: dict[object, Any] = {}
        """What `remembered` has stored."""

    def _put_back(self, spans: list[Span], index: Index) -> list[_Table]:
        """Swaps each `[*_migrate_table_]` for the text that it stands for."""
        tables = []
        for span, name in zip(spans, self._by_spelling.pop(_STAND_IN), strict=True):
            place = PLACES.pop(id(name))
            assert place.parent and place.parent.parent
            starred, node = PLACES.pop(id(place.parent.node)), place.parent.parent.node
            index.tokens[starred.first], index.tokens[place.first] = "", self.text[span.start + 1 : span.end - 1]
            tables.append(_Table(self, node, span))
            object.__setattr__(node, "elements", tables[-1])
        for kind in (cst.Name, cst.StarredElement, cst.StarredDictElement):
            self.by_type[kind] = [each for each in self.by_type[kind] if id(each) in PLACES]
        return tables

    def release(self) -> None:
        """Frees the tree. No node of it may be asked about afterwards."""
        for nodes in self.by_type.values():
            for node in nodes:
                PLACES.pop(id(node), None)
        self.by_type.clear()
        self.answers.clear()

    def __repr__(self) -> str:
        return f"Module({self.path.name})"

    def nodes(self, kind: type[N], within: Span | None = None) -> list[N]:
        """The nodes of exactly this type, in source order. With `within`, some outside that span may be missing."""
        for table in [*self.tables] if kind in _IN_TABLES else ():
            if not within or within.start <= table.span.start < within.end:
                len(table)
        return self.by_type.get(kind, [])

    def holding(self, kind: type[Token], *words: str) -> list[Token]:
        """The strings, integers or comments whose text holds one of the words, in any case. Quicker than `nodes`."""
        wanted = [word.lower() for word in words if word.lower() in self._lowered]
        for table in [*self.tables] if wanted else ():
            if any(word in self.text[slice(*table.span)].lower() for word in wanted):
                len(table)
        found = self.by_type.get(kind, []) if wanted else []
        search = re.compile("|".join(map(re.escape, wanted))).search
        return [each for each in found if search(each.value.lower())]

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

    def names(self, spelling: str) -> list[cst.Name]:
        """Every identifier with this spelling: variables, attribute names, keywords, parameters.

        A `True`, `False` or `None` in a table is left out.
        """
        return self._by_spelling.get(spelling, [])

    def span(self, node: cst.CSTNode, *, parentheses: bool = False) -> Span:
        """A node's text, without comments around it. A tuple or a generator always has its parentheses."""
        place = PLACES[id(node)]
        outer = type(node) in (cst.Tuple, cst.GeneratorExp) or (parentheses and isinstance(node, cst.BaseExpression))
        first, last = (place.first, place.last) if outer else (place.inner_first, place.inner_last)
        start = place.index.starts[first]
        return Span(start, max(start, place.index.ends[max(last, 1) - 1]))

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


def _without(tables: list[Span], text: str) -> str:
    parts: list[str] = []
    position = 0
    for start, end in tables:
        parts += text[position : start + 1], "**" if text[start] == "{" else "*", _STAND_IN
        position = end - 1
    return "".join([*parts, text[position:]])
