"""One Python file. Each question parses only the parts that may hold its answer, so narrow questions are cheap."""

import io
import re
import sys
import tokenize
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import libcst as cst

from codemods.syntax import forms
from codemods.syntax.parsing import START, Fold, Parsed
from codemods.syntax.parsing import Span as Span
from codemods.syntax.places import PLACES, start_of

N = TypeVar("N", bound=cst.CSTNode)
Token = TypeVar("Token", cst.SimpleString, cst.Integer, cst.Comment)

LINE_END = re.compile(r"\r\n?|\n")


class Module:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = data.decode(self.encoding)
        self.parsed = Parsed(self, self.text)
        self.tree = self.parsed.tree
        self.answers: dict[object, Any] = {}
        """What `remembered` has stored."""

    def release(self) -> None:
        """Frees the tree. No node of it may be asked about afterwards."""
        for nodes in self.parsed.by_type.values():
            for node in nodes:
                PLACES.pop(id(node), None)
        self.parsed.by_type.clear()
        self.answers.clear()

    def __repr__(self) -> str:
        return f"Module({self.path.name})"

    def nodes(self, kind: type[N], within: Span | None = None) -> list[N]:
        """The nodes of exactly this type, in source order."""
        if kind in forms.SPELLED_WITH:
            self._open_word(forms.SPELLED_WITH[kind], forms.WORD, within)
        elif kind not in forms.NEVER_FOLDED:
            self._open(lambda fold: bool(fold.indent) or kind in forms.IN_TABLES, within)
        return _cut(self.parsed.by_type.get(kind, []), within)

    def among(self, spellings: Iterable[str]) -> list[str]:
        """Those that may be identifiers here. Asking for many names at once is far quicker this way."""
        return [*filter(self.vocabulary.__contains__, spellings)]

    def names(self, spelling: str, within: Span | None = None) -> list[cst.Name]:
        """Every identifier with this spelling: variables, attribute names, keywords, parameters.

        A `True`, `False` or `None` in a table may be left out.
        """
        return self._names(spelling, forms.WORD, within)

    def bindable(self, spelling: str, within: Span | None) -> list[cst.Name]:
        """Some of `names`, among them all that are given a value."""
        return self._names(spelling, forms.MAY_BE_BOUND, within)

    def readable(self, spelling: str, within: Span | None) -> list[cst.Name]:
        """Some of `names`, among them all that read a variable."""
        return self._names(spelling, forms.MAY_BE_READ, within)

    def attributes(self, spelling: str, within: Span | None = None) -> list[cst.Attribute]:
        """Each `x.spelling`."""
        names = self._names(spelling, forms.ATTRIBUTE, within)
        return _owners(names, cst.Attribute, "attr") if names else []

    def keywords(self, *spellings: str) -> list[cst.Arg]:
        """Each `spelling=value` in a call."""
        names = [name for each in self.among(spellings) for name in self._names(each, forms.KEYWORD, None)]
        return _owners(names, cst.Arg, "keyword")

    def _names(self, spelling: str, form: re.Pattern[str], within: Span | None) -> list[cst.Name]:
        self._open_word(spelling, form, within)
        names = self.parsed.by_spelling.get(spelling)
        return _cut(names, within) if names else []

    def holding(self, kind: type[Token], *words: str) -> list[Token]:
        """The strings, integers or comments whose text holds one of the words, in any case."""
        if not (wanted := [word.lower() for word in words if word.lower() in self._lowered]):
            return []
        search = re.compile("|".join(map(re.escape, wanted))).search
        self._open(lambda fold: bool(search(self.text[slice(*fold.span)].lower())))
        return [each for each in self.parsed.by_type.get(kind, []) if search(each.value.lower())]

    def near(self, kind: type[N], pattern: str) -> list[N]:
        """The nodes of a type whose own statement matches a regular expression, and perhaps others of that type."""
        search = re.compile(pattern).search
        self._open(lambda fold: bool((fold.indent or kind in forms.IN_TABLES) and search(self.text, *fold.span)))
        return [*self.parsed.by_type[kind]]

    def _open(self, is_wanted: Callable[[Fold], bool], within: Span | None = None) -> None:
        for fold in filter(is_wanted, self.parsed.closed_in(within) if within else [*self.parsed.closed]):
            self.parsed.open(fold)
            if fold.tables:
                self._open(is_wanted, fold.span)

    def _open_word(self, word: str, form: re.Pattern[str], within: Span | None) -> None:
        """Opens the runs in which a word stands in this form. A word in a string or a comment may open one too."""
        runs = self.vocabulary.get(word, ())
        if within and runs:
            runs = runs[slice(*(bisect_left(runs, edge, key=START) for edge in within))]
        for run in runs:
            if run.content is None and form is not forms.WORD and form not in run.words:
                run.words[form] = set(form.findall(self.text, *run.span))
            if run.content is None and (form is forms.WORD or word in run.words[form]):
                self.parsed.open(run)

    @cached_property
    def vocabulary(self) -> dict[str, Sequence[Fold]]:
        """Each word that may be an identifier, with the runs that held it while they were folded."""
        found = defaultdict(list)
        for run in (each for each in self.parsed.closed if each.indent):
            for word in set(forms.WORD.findall(self.text, *run.span)):
                found[word].append(run)
        folded = {sys.intern(word): tuple(runs) for word, runs in found.items()}
        return {**dict.fromkeys(self.parsed.by_spelling, ()), **folded}

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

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


def _cut(nodes: list[N], within: Span | None) -> list[N]:
    """A copy, since the list grows when a fold is opened."""
    if within and nodes:
        return nodes[bisect_left(nodes, within.start, key=start_of) : bisect_left(nodes, within.end, key=start_of)]
    return nodes[:]


def _owners(names: list[cst.Name], kind: type[N], field: str) -> list[N]:
    parents = ((name, above.node) for name in names if (above := PLACES[id(name)].parent))
    return [each for name, each in parents if type(each) is kind and getattr(each, field) is name]
