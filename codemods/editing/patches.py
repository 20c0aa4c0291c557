"""Replacements of spans of one text, which may nest.

A replacement's text can quote a span of the original. The quotation is filled in last, with the replacements inside
that span applied, so fixes that know nothing of each other combine in one pass.
"""

import re
from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.syntax.module import Span

_QUOTATION = re.compile(r"\0(\d+):(\d+)\0")  # Python source cannot hold a NUL.

GAP = "\0"
"""Stands for lines that were taken out, so that the blank lines around them do not add up."""
_AROUND_GAP = re.compile(r"(?m)^(?:[ \t]*\r?\n)*\0(?:\0|[ \t]*\r?\n)*")


class Conflict(Exception):
    """Two fixes want the same text. The later one waits for the next pass."""


def quote(span: Span) -> str:
    return f"\0{span.start}:{span.end}\0"


@dataclass(frozen=True)
class Patch:
    span: Span
    text: str
    outermost: bool = False
    rank: tuple[int, bool] = (1, False)
    """The order of insertions at one place: the end of an inner block comes before what follows an outer one."""

    @property
    def wraps(self) -> bool:
        return self.outermost or quote(self.span) in self.text


class Claims:
    """The spans that are being replaced. They may nest, and be equal if one wraps, but never cross."""

    def __init__(self) -> None:
        self._edges: list[tuple[int, Span]] = []
        self._replaced: set[Span] = set()

    def take(self, patch: Patch) -> None:
        start, end = span = patch.span
        if start == end:
            return
        within = self._edges[bisect_left(self._edges, (start + 1,)) : bisect_left(self._edges, (end,))]
        if any(each.start < start or end < each.end for _, each in within) or (
            not patch.wraps and span in self._replaced
        ):
            raise Conflict
        self._replaced.update([] if patch.wraps else [span])
        for edge in span:
            insort(self._edges, (edge, span))

    def release(self, patch: Patch) -> None:
        self._replaced.difference_update([] if patch.wraps else [patch.span])
        for edge in patch.span if patch.span.start < patch.span.end else ():
            del self._edges[bisect_left(self._edges, (edge, patch.span))]


class Rendering:
    """The patched text, and what went into it."""

    def __init__(self, source: str, patches: list[Patch]) -> None:
        def outer_first(patch: Patch) -> tuple[int, bool, int, tuple[int, bool], bool, bool]:
            start, end = patch.span
            return start, start != end, -end, patch.rank, not patch.outermost, not patch.wraps

        self._source = source
        self._patches = sorted(patches, key=outer_first)
        self.kept: list[Span] = []
        self.written: list[str] = []
        text = "".join(self._render(Span(0, len(source)), frozenset()))
        self.text = _AROUND_GAP.sub(_longest_run, text).replace(GAP, "") if GAP in text else text

    def _render(self, span: Span, open_patches: frozenset[Patch]) -> Iterator[str]:
        position = span.start
        first_index = bisect_left(self._patches, span.start, key=lambda each: each.span.start)
        for patch in map(self._patches.__getitem__, range(first_index, len(self._patches))):
            start, end = patch.span
            if start > span.end:
                break
            at_edge = start == end and start in span and bool(open_patches)  # An insertion beside a quotation.
            if start < position or end > span.end or at_edge or patch in open_patches:
                continue
            yield self._keep(Span(position, start))
            parts = _QUOTATION.split(patch.text)
            self.written += parts[::3]
            for literal, first, last in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
                yield literal
                yield from self._render(Span(int(first), int(last)), open_patches | {patch})
            yield parts[-1]
            position = end
        yield self._keep(Span(position, span.end))

    def _keep(self, span: Span) -> str:
        self.kept.append(span)
        return self._source[span.start : span.end]


def _longest_run(blank_lines: re.Match[str]) -> str:
    return max(blank_lines[0].split(GAP), key=lambda run: run.count("\n"))
