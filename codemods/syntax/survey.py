"""A look at a file with the standard parser, ten times as quick as libcst, for what libcst should be spared.

libcst recurses once for each level of a tree, and takes about 500 bytes of memory for each byte of a table of data.
"""

import ast
import warnings
from itertools import accumulate

MAX_NESTING = 2000
"""Levels of the syntax tree. A chain of operators or of `elif` branches takes one level for each link."""
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels; --exclude leaves it out"
_SMALLEST_TABLE = 200


def find_tables(text: str) -> list[tuple[int, int]]:
    """The spans of the long dicts and lists that hold only literals. Raises `RecursionError` past the nesting limit."""
    if len(text) <= MAX_NESTING:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            level: list[ast.AST] = [ast.parse(text)]
    except SyntaxError:  # Newer than this interpreter.
        return []
    except MemoryError:
        raise RecursionError from None
    data = text.encode()
    starts = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]
    edges: list[int] = []
    for _ in range(MAX_NESTING):
        parents, level = level, []
        for node in parents:
            if isinstance(node, ast.stmt | ast.expr) and not getattr(node, "decorator_list", None):
                start = starts[node.lineno] + node.col_offset
                end = starts[node.end_lineno or 0] + (node.end_col_offset or 0)
                if end - start < _SMALLEST_TABLE or isinstance(node, ast.JoinedStr):
                    continue
                if isinstance(node, ast.Dict | ast.List) and _is_literal(node):
                    edges += start, end
                    continue
            level += ast.iter_child_nodes(node)
        if not level:
            edges.sort()
            offsets = [*accumulate(len(data[low:high].decode()) for low, high in zip([0, *edges], edges, strict=False))]
            return [*zip(offsets[::2], offsets[1::2], strict=True)]
    raise RecursionError


def _is_literal(node: ast.AST | None) -> bool:
    if isinstance(node, ast.Dict):
        return all(map(_is_literal, node.keys)) and all(map(_is_literal, node.values))
    if isinstance(node, ast.List | ast.Tuple):
        return all(map(_is_literal, node.elts))
    is_negative = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    return isinstance(node.operand if is_negative and isinstance(node, ast.UnaryOp) else node, ast.Constant)
