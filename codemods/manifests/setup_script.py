"""The literal arguments of the `setup()` call in a setup.py, which is parsed and never run."""

import ast
import re
import warnings
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from codemods.manifests.manifest import Manifest, Role, Shipped, Span

_ROLES: dict[str, Role] = {"install_requires": "runtime", "extras_require": "optional", "tests_require": "optional"}


def read(manifest: Manifest) -> None:
    script = _Script(manifest.text)
    seen: set[Span] = set()
    for key, role in _ROLES.items():
        for section, value, span in script.strings(key):
            if span not in seen:  # One list may serve as the dependencies and as part of an extra.
                seen.add(span)
                manifest.note_requirement(value, span, section, role, "string")
    for _, _, span in script.strings("python_requires"):
        manifest.note_python(span)
    for _, name, _ in script.strings("name"):
        manifest.name = canonicalize_name(name)
    manifest.classifiers += [span for _, _, span in script.strings("classifiers")]
    manifest.shipped += [Shipped("", "string", span, is_module=True) for _, _, span in script.strings("py_modules")]


class _Script:
    def __init__(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except SyntaxError as error:
            raise ValueError(f"line {error.lineno}: {error.msg}") from None
        except (RecursionError, MemoryError):
            raise ValueError("nested too deeply") from None
        self._text = text
        self._line_starts = [0, *(ending.end() for ending in re.finditer(r"\r\n|[\r\n]", text))]
        self._arguments: dict[str, list[ast.expr]] = {}
        self._variables: dict[str, list[ast.expr]] = {}
        for node in ast.walk(tree):
            self._note(node)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Call(func=ast.Name(id="setup" | "dict") | ast.Attribute(attr="setup")):
                for keyword in node.keywords:
                    self._arguments.setdefault(keyword.arg or "", []).append(keyword.value)
            case ast.Dict():  # For `setup(**arguments)`.
                for key, item in zip(node.keys, node.values, strict=True):
                    if isinstance(key, ast.Constant) and key.value in (*_ROLES, "python_requires"):
                        self._arguments.setdefault(str(key.value), []).append(item)
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(id=name), value=value)
            ):
                self._variables.setdefault(name, []).append(value)

    def strings(self, argument: str) -> Iterator[tuple[str, str, Span]]:
        """Each string literal that reaches an argument: the list that holds it, its value and its place."""
        pending = [(node, "") for node in reversed(self._arguments.get(argument, []))]
        variables = dict(self._variables)
        while pending:
            node, section = pending.pop()
            parts: list[ast.expr] = []
            match node:
                case ast.Constant(value=str(value)):
                    yield section, value, self._inside_quotes(node)
                case ast.List(elts=parts) | ast.Tuple(elts=parts):
                    section = f"{node.lineno}:{node.col_offset}"
                case ast.Dict():
                    parts = node.values
                case ast.Name():
                    parts = variables.pop(node.id, [])
                case ast.BinOp(op=ast.Add()):
                    parts = [node.left, node.right]
                case ast.Starred():
                    parts = [node.value]
            pending += [(part, section) for part in reversed(parts)]

    def _inside_quotes(self, node: ast.Constant) -> Span:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        unprefixed = self._text[start:end].lstrip("rRuU")
        quotes = 3 if unprefixed[:3] in ('"""', "'''") else 1
        return Span(end - len(unprefixed) + quotes, end - quotes)

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        start = self._line_starts[line - 1]
        return start + len(self._text[start : start + column].encode()[:column].decode())
