"""Breaks the lines that a fix made too long, as a formatter would."""

import ast
import warnings

from codemods.project.module import Module

_NARROWEST, _WIDEST = 88, 120


def wrap_new_lines(module: Module, text: str) -> str:
    old = module.text.splitlines()
    lengths = sorted(map(len, old))
    width = min(_WIDEST, max([_NARROWEST, *lengths[-1 - len(old) // 200 :][:1]]))
    known = {line.strip() for line in old}
    newline = module.tree.default_newline
    for _ in range(2):  # The second round reaches the arguments that the first put on lines of their own.
        lines = text.split(newline)
        long = {number for number, line in enumerate(lines, 1) if len(line) > width and line.strip() not in known}
        if not long or any("\n" in line or "\r" in line for line in lines):
            break
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except SyntaxError:  # Newer than this interpreter.
            break
        for number, node in _outermost(tree, long).items():
            lines[number - 1] = newline.join(_broken(lines[number - 1], node, module.tree.default_indent, width))
        text = newline.join(lines)
    return text


def _outermost(tree: ast.AST, long: set[int]) -> dict[int, ast.Call | ast.ImportFrom]:
    """For each line, the call or import on it that reaches furthest."""
    found: dict[int, ast.Call | ast.ImportFrom] = {}
    pending = [tree]
    for node in pending:
        if isinstance(node, ast.Call | ast.ImportFrom) and node.lineno == node.end_lineno and _items(node):
            if node.lineno not in found or (node.end_col_offset or 0) > (found[node.lineno].end_col_offset or 0):
                found[node.lineno] = node
        elif not isinstance(node, ast.JoinedStr):
            pending += [child for child in ast.iter_child_nodes(node) if _reaches(child, long)]
    return {number: node for number, node in found.items() if number in long}


def _reaches(node: ast.AST, lines: set[int]) -> bool:
    first = min(getattr(each, "lineno", 0) for each in [node, *getattr(node, "decorator_list", ())])
    return not first or any(first <= line <= getattr(node, "end_lineno", first) for line in lines)


def _items(node: ast.Call | ast.ImportFrom) -> list[ast.expr | ast.keyword | ast.alias]:
    items: list[ast.expr | ast.keyword | ast.alias]
    items = [*node.args, *node.keywords] if isinstance(node, ast.Call) else [*node.names]
    return sorted(items, key=lambda item: item.col_offset)


def _broken(line: str, node: ast.Call | ast.ImportFrom, step: str, width: int) -> list[str]:
    data, items = line.encode(), _items(node)  # `ast` counts columns in UTF-8.
    head, tail = data[: items[0].col_offset].decode(), data[items[-1].end_col_offset :].decode()
    parts = [data[item.col_offset : item.end_col_offset].decode() for item in items]
    if isinstance(node, ast.ImportFrom) and not tail:
        head, tail = f"{head}(", ")"
    if (
        not head.endswith("(")
        or not tail.startswith(")")
        or "#" in tail
        or head + ", ".join(parts)
        not in (
            line.removesuffix(tail),
            head + line[len(head) - 1 :],
        )
    ):
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    together = indent + step + ", ".join(parts)
    fits = len(together) <= width and isinstance(node, ast.Call)
    return [head, *([together] if fits else [f"{indent}{step}{part}," for part in parts]), indent + tail]
