"""Breaks the lines that a fix made too long, as a formatter would."""

import ast
import warnings

import libcst as cst

from codemods.syntax.module import Module

_NARROWEST, _WIDEST = 88, 120


def wrap_new_lines(module: Module, text: str) -> str:
    old = module.text.splitlines()
    lengths = sorted(map(len, old))
    width = min(_WIDEST, max([_NARROWEST, *lengths[-1 - len(old) // 200 :][:1]]))
    known = {line.strip() for line in old}
    newline, step = module.tree.default_newline, module.tree.default_indent
    lines = text.split(newline)
    long = [index for index, line in enumerate(lines) if len(line) > width and line.strip() not in known]
    strings = _long_strings(module) if long else []
    for index in long:
        if not any(lines[index].strip()[:20] in each for each in strings):
            lines[index] = newline.join(_broken(lines[index], step, width))
    return newline.join(lines)


def _long_strings(module: Module) -> list[str]:
    spans = (module.span(each) for each in module.nodes(cst.FormattedString))
    return [text for span in spans if "\n" in (text := module.text[slice(*span)])]


def _broken(line: str, step: str, width: int) -> list[str]:
    """A line that is an import, a signature, or a call that ends it, with its items on lines of their own."""
    indent, code = line[: len(line) - len(line.lstrip())], line.strip()
    if len(line) <= width or "#" in code or not (found := _items(code)):
        return [line]
    head, items, tail = found
    together = indent + step + ", ".join(items)
    if len(together) <= width and not code.startswith("from "):
        return [indent + head, together, indent + tail]
    inner = [each for item in items for each in _broken(f"{indent}{step}{item},", step, width)]
    return [indent + head, *inner, indent + tail]


def _items(code: str) -> tuple[str, list[str], str] | None:
    """The text before the items, the items, and the text after them."""
    is_signature = code.startswith(("def ", "async def "))
    try:
        with warnings.catch_warnings(action="ignore"):
            statement = ast.parse(f"{code} ..." if is_signature else code.removesuffix(",")).body[0]
    except (SyntaxError, IndexError):  # Only part of a statement, or newer than this interpreter.
        return None
    if isinstance(statement, ast.ImportFrom):
        head, _, names = code.partition(" import ")
        return f"{head} import (", names.strip("()").split(", "), ")"
    spans = _parameters(statement) if is_signature else _arguments(statement)
    if not spans:
        return None
    data = code.encode()  # `ast` counts columns in UTF-8.
    head, tail = data[: spans[0][0]].decode(), data[spans[-1][1] :].decode()
    items = [data[start:end].decode() for start, end in spans]
    is_whole = head + ", ".join(items) + tail == code and head.endswith("(")
    return (head, items, tail) if is_whole and (tail in (")", "),") or (is_signature and tail[:1] == ")")) else None


def _arguments(statement: ast.stmt) -> list[tuple[int, int]]:
    call = getattr(statement, "value", None) or getattr(statement, "exc", None)
    call = call.value if isinstance(call, ast.Await) else call
    items: list[ast.expr | ast.keyword] = [*call.args, *call.keywords] if isinstance(call, ast.Call) else []
    is_generator = len(items) == 1 and isinstance(items[0], ast.GeneratorExp)
    return [] if is_generator else sorted((each.col_offset, each.end_col_offset or 0) for each in items)


def _parameters(statement: ast.stmt) -> list[tuple[int, int]]:
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    given, defaults = statement.args.args, statement.args.defaults
    last: list[ast.arg | ast.expr] = [*given[: max(0, len(given) - len(defaults))], *defaults]
    return [(first.col_offset, end.end_col_offset or 0) for first, end in zip(given, last, strict=False)]
