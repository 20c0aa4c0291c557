"""The limit on nesting. libcst recurses once for each level of a tree, and slows down on a deep one."""

import ast
import warnings
from itertools import accumulate

MAX_NESTING = 2000
"""Levels of the syntax tree. A chain of operators or of `elif` branches takes one level for each link."""
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels; --exclude leaves it out"


def is_too_deep(data: bytes) -> bool:
    if len(data) <= MAX_NESTING:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            level: list[ast.AST] = [ast.parse(data)]
    except SyntaxError:  # Newer than this interpreter.
        return False
    except (RecursionError, MemoryError):
        return True
    ends = [0, *accumulate(map(len, data.splitlines(keepends=True)))]

    def size(node: ast.AST) -> int:
        """A level takes at least a byte, so a short node cannot be deep."""
        is_placed = isinstance(node, ast.stmt | ast.expr) and not getattr(node, "decorator_list", None)
        return ends[node.end_lineno] - ends[node.lineno - 1] if is_placed else len(data)  # type: ignore[attr-defined]

    for room in range(MAX_NESTING, 0, -1):
        level = [child for node in level if size(node) >= room for child in ast.iter_child_nodes(node)]
        if not level:
            return False
    return True
