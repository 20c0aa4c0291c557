"""A look at a file with the standard parser, ten times as quick as libcst, for what libcst can be spared.

libcst recurses once for each level of a tree, and takes about 500 bytes of memory for each byte of a table of data.
"""

import ast
import re
import warnings
from itertools import accumulate, groupby
from typing import NamedTuple

MAX_NESTING = 2000
"""Levels of the syntax tree. A chain of operators or of `elif` branches takes one level for each link."""
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels; --exclude leaves it out"

_SMALLEST_TABLE = 100
_SMALLEST_RUN, _FULL_RUN, _LARGEST_STATEMENT = 50, 600, 2000
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DECLARATIONS = (*_FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal)
_COMMENTS_AFTER = re.compile(rb"(?<!;)[ \t]*(?=[#\r\n]|\Z)(?:\s*+#[^\r\n]*)*")
_COMMENT_INDENT = re.compile(rb"[\r\n]([ \t]*)#")


class Stretch(NamedTuple):
    """Text that can be parsed later: a long dict or list of literals, or a run of a function's statements.

    A run holds no definition, import, `global` or `nonlocal`, and may hold tables.
    """

    start: int
    end: int
    is_table: bool


def find_stretches(text: str) -> list[Stretch]:
    """In source order, a run before its tables. Raises `RecursionError` past the nesting limit."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError as error:
        if "too many" in error.msg:  # brackets, or levels of indentation
            raise
        return []  # Newer than this interpreter.
    except MemoryError:
        raise RecursionError from None
    survey = _Survey(data := text.encode())
    survey.look_at_block(tree.body, 0, in_function=False)
    found = sorted(survey.found, key=lambda each: (each.start, each.is_table))
    edges = sorted({edge for each in found for edge in each[:2]})
    lengths = (len(data[low:high].decode()) for low, high in zip([0, *edges], edges, strict=False))
    offsets = dict(zip(edges, accumulate(lengths), strict=True))
    return [Stretch(offsets[each.start], offsets[each.end], each.is_table) for each in found]


class _Survey:
    """Counts in bytes of UTF-8, as `ast` does."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.line_starts = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]
        self.found: list[Stretch] = []
        self.has_form_feed = b"\f" in data  # libcst drops some, and then cannot tell where a statement's lines begin.

    def edges(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        end = self.line_starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        return self.line_starts[node.lineno] + node.col_offset, end

    def look_at_block(self, block: list[ast.stmt], depth: int, *, in_function: bool) -> None:
        for can_wait, group in groupby(block, lambda each: in_function and self.can_wait(each)):
            statements = [*group]
            for each in statements:
                self.look_at(each, depth + 1, in_function=isinstance(each, _FUNCTIONS) or (in_function > can_wait))
            first = -1
            for each in statements if can_wait else ():
                start, end = self.edges(each)
                first = start if first < 0 else first
                if end - first >= (_SMALLEST_RUN if each is statements[-1] else _FULL_RUN):
                    self.found.append(Stretch(first, end, is_table=False))
                    first = -1

    def look_at(self, node: ast.AST, depth: int, *, in_function: bool) -> None:
        """`in_function` is false inside a run, as runs do not nest."""
        if depth >= MAX_NESTING:
            raise RecursionError
        if isinstance(node, ast.stmt | ast.expr) and not getattr(node, "decorator_list", None):
            start, end = self.edges(node)
            is_short = end - start < (_SMALLEST_RUN if in_function else _SMALLEST_TABLE)
            if is_short or isinstance(node, ast.JoinedStr):
                return
            if isinstance(node, ast.Dict | ast.List) and _is_literal(node):
                self.found.append(Stretch(start, end, is_table=True))
                return
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                self.look_at_block(value, depth, in_function=in_function and not isinstance(node, ast.ClassDef))
                continue
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    self.look_at(child, depth + 1, in_function=in_function and not isinstance(child, ast.expr))

    def can_wait(self, statement: ast.stmt) -> bool:
        """Whether a statement has its lines to itself, so that libcst reads it alike with or without its neighbours."""
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            return False  # A docstring is quick to parse, and its words would open the run for nothing.
        start, end = self.edges(statement)
        line = self.line_starts[statement.lineno]
        if self.has_form_feed or self.data[line:start].strip() or self.data.startswith(b"elif", start):
            return False
        if self.data[line - 3 : line].rstrip().endswith(b"\\") or not (after := _COMMENTS_AFTER.match(self.data, end)):
            return False
        if any(len(indent) > start - line for indent in _COMMENT_INDENT.findall(after[0])):
            return False
        is_large = end - start > _LARGEST_STATEMENT and bool(_parts(statement))
        return not is_large and not _declares(statement)


def _parts(node: ast.AST) -> list[ast.AST]:
    return [each for field in ("body", "handlers", "cases", "orelse", "finalbody") for each in getattr(node, field, ())]


def _declares(node: ast.AST) -> bool:
    return isinstance(node, _DECLARATIONS) or any(map(_declares, _parts(node)))


def _is_literal(node: ast.AST | None) -> bool:
    if isinstance(node, ast.Dict):
        return all(map(_is_literal, node.keys)) and all(map(_is_literal, node.values))
    if isinstance(node, ast.List | ast.Tuple):
        return all(map(_is_literal, node.elts))
    is_negative = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    return isinstance(node.operand if is_negative and isinstance(node, ast.UnaryOp) else node, ast.Constant)
