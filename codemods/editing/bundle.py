"""Builds a project's support module from `codemods.runtime`, with only the definitions that the project needs.

Top-level names are unique across the runtime, so `mcp_support.Name` says which definition is meant. A class may list
other runtime classes before its last base. Those are optional: each is written only if a fix asked for it.
"""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from codemods.surface.tables import canonical
from codemods.syntax.layout import SUPPORT_MARK

_PACKAGE = "codemods.runtime"
_FOLDER = Path(__file__).parents[1] / "runtime"
_HEADER = f'''"""What this project needs from MCP 2026-07-28 beyond what the SDK has.

{SUPPORT_MARK.decode()}. It is yours now: edit it freely, and delete what you stop using.
"""
'''


@dataclass(frozen=True)
class _Imported:
    source: str
    """Empty for a plain `import`."""
    name: str
    comment: str = ""

    @property
    def target(self) -> str:
        return canonical(f"{self.source}.{self.name.partition(' ')[0]}")


@dataclass(frozen=True)
class Definition:
    name: str
    code: str
    node: ast.stmt
    imports: dict[str, _Imported]
    """What its module imports from outside the runtime."""
    is_block: bool
    bases: tuple[str, ...]

    @cached_property
    def mentions(self) -> frozenset[str]:
        return frozenset(_mentions(self.node))


@cache
def runtime() -> list[Definition]:
    """Every definition, each after those of the modules that its own imports."""
    texts = {
        ".".join([_PACKAGE, *path.relative_to(_FOLDER).with_suffix("").parts]): path.read_text("utf-8")
        for path in sorted(_FOLDER.rglob("*.py"))
    }

    def with_imports(name: str) -> list[str]:
        imported = re.findall(rf"(?m)^from ({_PACKAGE}\S*) import", texts[name])
        return [*(each for source in imported for each in with_imports(source)), name]

    order = (each for name in sorted(texts, key=lambda name: ".fastmcp" in name) for each in with_imports(name))
    return [each for name in dict.fromkeys(order) for each in _definitions(texts[name])]


def build(names: Collection[str], mixins: Collection[str] = (), existing: bytes | None = None) -> str:
    """The module's text, with imports for ruff to sort. An existing one may be edited, and only gains what it lacks."""
    old = existing.decode("utf-8-sig").replace("\r\n", "\n") if existing else ""
    have = {each.name: each for each in _definitions(old)}
    known = {each.name: each for each in runtime()}
    needed = [name for name in names if name not in have]
    for each in runtime():
        optional = [base for base in each.bases[:-1] if _name_of(base) in known]
        asked = [base for base in optional if _name_of(base) in mixins]
        if each.name not in have and optional:
            known[each.name] = _with_bases(each, [base for base in each.bases if base in asked or base not in optional])
        elif each.name in have and (lacking := [base for base in asked if _name_of(base) not in have]):
            own = have.pop(each.name)  # It moves to the end, below its new bases.
            old = re.sub(rf"\n*{re.escape(own.code)}", "", old, count=1)
            known[each.name] = _with_bases(own, [*lacking, *own.bases])
            needed.append(each.name)
    for name in needed:
        used = known[name].mentions - known[name].imports.keys()
        needed += [each for each in used if each in known and each not in have and each not in needed]
    bound = _imports(old)
    wanted, chosen = _gather_imports([each for each in known.values() if each.name in needed], bound)
    imports = "\n".join(sorted(map(_import_line, wanted - set(bound.values()))))
    body = "".join(
        ("\n\n\n" if each.is_block or (before and before.is_block) else "\n\n") + each.code
        for before, each in pairwise([None, *chosen])
        if each
    )
    if not old:
        return f"{_HEADER}\n{imports}{body}\n"
    last = max(
        (each.end_lineno or 0 for each in ast.parse(old).body if isinstance(each, ast.Import | ast.ImportFrom)),
        default=0,
    )
    lines = old.rstrip("\n").split("\n")
    return "\n".join([*lines[:last], *filter(None, imports.split("\n")), *lines[last:]]) + body + "\n"


def _name_of(base: str) -> str:
    return base.partition("[")[0]


def _with_bases(cls: Definition, bases: list[str]) -> Definition:
    head = f"class {cls.name}({', '.join(bases)}):"
    code = re.sub(rf"(?ms)^class {cls.name}\(.*?\):", lambda _: head, cls.code, count=1)
    return replace(next(_definitions(code)), imports=cls.imports)


def _imports(text: str) -> dict[str, _Imported]:
    lines = text.split("\n")
    return {
        alias.asname or alias.name: _Imported(
            getattr(node, "module", ""),
            f"{alias.name} as {alias.asname}" if alias.asname else alias.name,
            "".join(lines[node.lineno - 1].partition("  #")[1:]),
        )
        for node in _statements(text)
        if isinstance(node, ast.Import | ast.ImportFrom)
        and not (getattr(node, "module", "") or "").startswith(_PACKAGE)
        for alias in node.names
    }


@cache
def _statements(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def _definitions(text: str) -> Iterator[Definition]:
    lines, imports, start = text.split("\n"), _imports(text), 0
    for node in _statements(text):
        code, start = "\n".join(lines[start : node.end_lineno]).strip("\n"), node.end_lineno or start
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
        if name := getattr(target, "name", "") or getattr(target, "id", ""):
            bases = tuple(map(ast.unparse, getattr(node, "bases", ())))
            yield Definition(name, code, node, imports, target is node, bases)


def _mentions(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            yield each.id
        annotations = [getattr(each, field, None) for field in ("annotation", "returns")]
        for part in (part for annotation in annotations if annotation for part in ast.walk(annotation)):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield from re.findall(r"\w+", part.value)


def _gather_imports(chosen: list[Definition], bound: dict[str, _Imported]) -> tuple[set[_Imported], list[Definition]]:
    """Both SDKs have a `Context`, so a project that uses both gets the second under another name."""
    bound, renamed = dict(bound), []
    for definition in chosen:
        code = definition.code
        for name in sorted(definition.mentions & definition.imports.keys()):
            imported = definition.imports[name]
            if bound.setdefault(name, imported).target != imported.target:
                package, *modules = (imported.source or name).split(".")
                other = package.title() + name
                if other in bound and bound[other].target != imported.target:
                    other = "".join(map(str.title, [package, *modules])) + name
                bound[other] = _Imported(imported.source, f"{imported.name.partition(' ')[0]} as {other}")
                code = re.sub(rf"(?<![\w.]){name}\b", other, code)
        renamed.append(replace(definition, code=code))
    return set(bound.values()), renamed


def _import_line(imported: _Imported) -> str:
    if imported.source:
        return f"from {imported.source} import {imported.name}"
    return f"import {imported.name}{imported.comment}"
