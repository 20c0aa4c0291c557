"""How a file imports the support module, so that it still starts in each way that it did.

Its imports of the project's other modules show those ways: as part of a package, as a script, or either.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from codemods.manifests.locks import is_lock_name
from codemods.syntax import scopes, tree
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.project import Project

Import = cst.Import | cst.ImportFrom

_STARTS = re.compile(rb"""(?:python[\d.]*|args":\s*\[|mcp["',\s]+(?:run|dev|install))["',\s]+(?:\S*[/\\])?(\w+\.py)""")
_CHANGES_PATH = re.compile(r"\bsys\.path\b(?:\.(?:insert|append|extend)\(|\S* \+?= )|\baddsitedir\(")


class OwnImport(NamedTuple):
    statement: Import
    name: str
    path: Path
    """The module without its suffix, or the package."""


@remembered
def own_imports(project: Project, module: Module) -> list[OwnImport]:
    """Those of the project's modules, in source order."""
    named: list[tuple[Import, str]] = [(each, scopes.import_source(each)) for each in module.nodes(cst.ImportFrom)]
    named += [(each, alias.evaluated_name) for each in module.nodes(cst.Import) for alias in each.names]
    return [
        OwnImport(statement, name, path.parent if path.name == "__init__.py" else path.with_suffix(""))
        for statement, name in sorted(named, key=lambda each: tree.span(each[0]))
        if (path := project.layout.find(module.path, name))
    ]


def spellings(project: Project, module: Module, file: Path, anchor: Import | None) -> list[str]:
    """The name to import `file` by beside `anchor`, and perhaps a second to try if that fails."""
    start, is_later = (tree.span(anchor).start, scopes.function_of(anchor)) if anchor else (0, None)
    named = {each.statement: name for each in own_imports(project, module) if (name := _like(project, each, file))}
    ready = {each: name for each, name in named.items() if is_later or name[0] == "." or _path_change(each) <= start}
    if sure := [name for each, name in ready.items() if _always_runs(each)]:
        return [next((each for each in sure if each[0] == "."), max(sure, key=sure.count))]
    layout, is_beside = project.layout, module.path.parent == file.parent
    is_installed, is_imported = _is_installed(project, file), _is_named_with_folder(project, module)
    relative = _relative(module, file) if is_imported or layout.import_root(file) != file.parent else ""
    ways = [*dict.fromkeys(ready.values())]
    if is_beside and (named != ready or is_script(project, module)):
        ways += [relative] * (not ways and (is_installed or is_imported)) + [SUPPORT_MODULE] + [relative] * bool(named)
    elif _has_guard(module) and ways in ([], [relative]):
        ways = [layout.module_name(file)]
    last_resort = relative or (SUPPORT_MODULE if is_beside else layout.module_name(file))
    return [*dict.fromkeys(filter(None, ways))][:2] or [last_resort]


def after_path_change(project: Project, anchor: Import | None, at: cst.CSTNode) -> Import | None:
    """A later anchor, where a file extends `sys.path` before it imports the project's modules."""
    module = tree.module_of(at)
    first = next((each.statement for each in own_imports(project, module) if _always_runs(each.statement)), None)
    change = _path_change(first) if first else 0
    if not anchor or scopes.function_of(anchor) or change <= tree.span(anchor).start:
        return anchor
    imports: list[Import] = [*module.nodes(cst.Import), *module.nodes(cst.ImportFrom)]
    usable = (each for each in imports if change <= tree.span(each).start < tree.span(at).start and _always_runs(each))
    return first if first and tree.span(first) < tree.span(at) else max(usable, key=tree.span, default=anchor)


@remembered
def is_script(project: Project, module: Module) -> bool:
    """Whether a file may be started by its path, with its package not installed. `mcp run` needs no guard for that."""
    if os.fsencode(module.path.name) in _started(project, project.layout.project_of(module.path)):
        return True
    in_folder = f"{module.path.parent.name}/{module.path.name}"
    is_named = os.fsencode(in_folder) in _guides(project, project.layout.project_of(module.path))
    return _has_guard(module) and (
        is_named or not _is_installed(project, module.path) or bool(project.paths_mentioning(in_folder))
    )


@remembered
def _started(project: Project, root: Path) -> set[bytes]:
    return set(_STARTS.findall(_guides(project, root)))


@remembered
def _guides(project: Project, root: Path) -> bytes:
    """The manifests and the README, which say how the project is started."""
    manifests = (data for path, data in project.files.items() if path.suffix != ".py" and not is_lock_name(path))
    return b"\n".join([*manifests, *(each.read_bytes() for each in root.glob("README*") if each.is_file())])


def _has_guard(module: Module) -> bool:
    return '"__main__"' in module.text.replace("'", '"')


def _is_installed(project: Project, path: Path) -> bool:
    is_built = any(project.layout.project_of(path) / name in project.files for name in ("pyproject.toml", "setup.py"))
    parts = project.layout.module_name(path).split(".")
    return is_built and project.layout.import_root(path) != path.parent and all(map(str.isidentifier, parts[:-1]))


def _like(project: Project, own: OwnImport, file: Path) -> str:
    """A name that can be imported wherever this one can. Empty if there is none."""
    module = tree.module_of(own.statement)
    if own.name.startswith("."):
        is_inside = project.layout.import_root(file) != file.parent or module.path.parent == file.parent
        return _relative(module, file) if is_inside else ""
    root = own.path.parents[own.name.count(".")]
    parts = file.relative_to(root).with_suffix("").parts if root in file.parents else ()
    return ".".join(parts) if all(map(str.isidentifier, parts)) else ""


def _relative(module: Module, file: Path) -> str:
    folder = module.path.parent
    levels = len(folder.parts) - len(file.parent.parts) + 1
    return "." * levels + SUPPORT_MODULE if folder.is_relative_to(file.parent) else ""


def _always_runs(statement: Import) -> bool:
    """At the top level, or in a `try` there that gives up if it fails."""
    block = tree.parent(tree.statement(statement))
    attempt = block and tree.parent(block)
    if isinstance(attempt, cst.Try) and attempt.body is block:
        gives_up = all(re.search(r"\braise\b|\bexit\(", tree.code(each)) for each in attempt.handlers)
        return gives_up and "import " not in "".join(map(tree.code, attempt.handlers)) and _is_top(attempt)
    return isinstance(block, cst.Module)


def _is_top(statement: cst.CSTNode) -> bool:
    return isinstance(tree.parent(statement), cst.Module)


def _path_change(statement: Import) -> int:
    """Where the last change to `sys.path` above a statement ends, or 0."""
    start = tree.span(statement).start
    return max((each for each in _path_changes(tree.module_of(statement)) if each <= start), default=0)


@remembered
def _path_changes(module: Module) -> list[int]:
    return [each.end() for each in _CHANGES_PATH.finditer(module.text)]


def _is_named_with_folder(project: Project, module: Module) -> bool:
    """As `shop.server`, in an import, an entry point or a command."""
    folder, stem = module.path.parent, module.path.stem
    name, siblings = os.fsencode(f"{folder.name}.{stem}"), project.paths_mentioning(f"from .{stem} import")
    root = project.layout.project_of(module.path)
    texts = [*project.files.values(), _guides(project, root)]
    return folder != root and (any(each.parent == folder for each in siblings) or any(name in each for each in texts))
