"""Each place where a module names something in an SDK by its path."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.project import Project
from codemods.project.module import Module
from codemods.project.scopes import import_source, local_name
from codemods.project.syntax import last_name
from codemods.surface import is_sdk, surfaces_for
from codemods.surface.successors import exists_now


class Named(NamedTuple):
    node: cst.ImportAlias | cst.Attribute | cst.ImportFrom
    """An imported name, a name reached through an imported module, or `from module import *`."""
    path: str


def is_module(path: str) -> bool:
    return any(path in each.modules for each in surfaces_for(path))


def binding_of(project: Project, alias: cst.ImportAlias) -> cst.Name:
    return next(each for each in project.inside(alias, cst.Name) if project.binder(each))


def named(project: Project) -> Iterator[Named]:
    for module in project.modules:
        yield from _named_in(project, module)


def _named_in(project: Project, module: Module) -> Iterator[Named]:
    for star in module.nodes(cst.ImportStar):
        if isinstance(statement := project.parent(star), cst.ImportFrom) and is_sdk(import_source(statement)):
            yield Named(statement, import_source(statement))
    for alias in module.nodes(cst.ImportAlias):
        path = project.imported(alias)
        if not is_sdk(path) or project.layout.find(module.path, path.partition(".")[0]) or _has_twin(project, alias):
            continue
        yield Named(alias, path)
        root = path if alias.asname or isinstance(project.parent(alias), cst.ImportFrom) else local_name(alias)
        for use in project.uses(binding_of(project, alias)) if is_module(root) else ():
            node: cst.CSTNode = use
            reached = root
            while is_module(reached) and isinstance(parent := project.parent(node), cst.Attribute):
                node, reached = parent, f"{reached}.{parent.attr.value}"
            if isinstance(node, cst.Attribute):
                yield Named(node, reached)


def _has_twin(project: Project, alias: cst.ImportAlias) -> bool:
    """Whether `try` and `except ImportError` choose between this import and one that the new SDK has."""
    attempt = project.enclosing(alias, cst.Try)
    caught = (
        {last_name(name) for each in attempt.handlers for name in project.inside(each, cst.Name)} if attempt else ()
    )
    if attempt is None or not {"ImportError", "ModuleNotFoundError"}.intersection(caught):
        return False
    branch = next(each for each in project.ancestors(alias) if project.parent(each) is attempt)
    others = [each for each in project.inside(attempt, cst.ImportAlias) if not project.contains(branch, each)]
    return any(is_sdk(path) and exists_now(path) for path in map(project.imported, others))
