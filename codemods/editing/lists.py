"""Removing from and adding to a list with commas, such as a call's arguments, with its layout and comments kept."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from codemods.editing.patches import Patch, quote
from codemods.syntax.module import Module, Span

_AFTER_ITEM = re.compile(r"(\s*,)?([ \t]*#[^\r\n]*)?")


def edit_list(module: Module, items: Sequence[Span], removed: Collection[Span], added: Sequence[str]) -> Patch:
    """`items` must not be empty."""
    text, first, last = module.text, items[0], items[-1]
    one_a_line = all(module.starts_line(item.start) for item in items)
    after = _AFTER_ITEM.match(text, last.end)
    assert after
    # On a shared line, a comment at the end is about the line and not about the last item.
    comma, comment = after[1] or "", (after[2] or "") * one_a_line
    gap = module.tree.default_newline + module.indent_at(last.start) if one_a_line else " "
    following = [text[item.end : later.start] for item, later in pairwise(items)]
    pieces: list[str] = []
    for item, separator in zip(items, [*following, f",{comment}{gap}"], strict=True):
        if item not in removed:
            pieces += [quote(item), separator]
        elif "#" in separator:
            pieces += ["", separator.lstrip(", \t\r\n")]
    for each in added:
        pieces += [each, f",{gap}"]
    span = Span(first.start, last.end + len(comma) + len(comment))
    if not pieces:
        start, end = len(text[: span.start].rstrip()), len(text) - len(text[span.end :].lstrip())
        is_empty = text[start - 1] == "(" and text[end] == ")"
        return Patch(Span(start, end) if is_empty else span, "", outermost=True)
    ending = pieces[-1].rstrip()
    if "#" not in ending:
        pieces[-1] = comma
    else:
        pieces[-1] = ending if comma or not pieces[-2] else ending.removeprefix(",")
        pieces[-1] += "" if text[span.end : span.end + 1] in "\r\n" else module.tree.default_newline
    return Patch(span, "".join(pieces), outermost=True)
