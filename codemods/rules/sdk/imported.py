"""Each place where a module names something in an SDK by its path."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.project import Project
from codemods.project.era import has_twin
from codemods.project.module import Module
from codemods.project.scopes import import_source, local_name
from codemods.surface import is_sdk, surfaces_for
from codemods.surface.successors import current_name, existed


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
        if not is_sdk(path) or project.layout.find(module.path, path.partition(".")[0]) or has_twin(project, alias):
            continue
        yield Named(alias, path)
        root = path if alias.asname or isinstance(project.parent(alias), cst.ImportFrom) else local_name(alias)
        for use in project.uses(binding_of(project, alias)) if is_module(root) else ():
            node: cst.CSTNode = use
            reached = root
            while is_module(reached) and isinstance(parent := project.parent(node), cst.Attribute):
                node, reached = parent, f"{reached}.{parent.attr.value}"
            if isinstance(node, cst.Attribute) and (current_name(root) or not existed(root)):
                yield Named(node, reached)
