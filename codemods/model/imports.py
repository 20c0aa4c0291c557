"""Each place where a module names something in an SDK by its path."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.surface.successors import current_name, existed
from codemods.surface.tables import is_sdk, surfaces_for
from codemods.syntax import scopes, tree
from codemods.syntax.inference import has_twin
from codemods.syntax.module import Module
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project
from codemods.syntax.scopes import binding_of, import_source, local_name


class Named(NamedTuple):
    node: cst.ImportAlias | cst.Attribute | cst.ImportFrom
    """An imported name, a name reached through an imported module, or `from module import *`."""
    path: str


def is_module(path: str) -> bool:
    return any(path in each.modules for each in surfaces_for(path))


def named(project: Project) -> Iterator[Named]:
    for module in project.modules:
        yield from _named_in(project, module)


def _named_in(project: Project, module: Module) -> Iterator[Named]:
    for star in module.nodes(cst.ImportStar):
        if isinstance(statement := tree.parent(star), cst.ImportFrom) and is_sdk(import_source(statement)):
            yield Named(statement, import_source(statement))
    for alias in module.nodes(cst.ImportAlias):
        path = scopes.imported(alias)
        if not is_sdk(path) or project.layout.find(module.path, path.partition(".")[0]) or has_twin(alias):
            continue
        yield Named(alias, path)
        root = path if alias.asname or isinstance(tree.parent(alias), cst.ImportFrom) else local_name(alias)
        for use in scopes.uses(binding_of(alias)) if is_module(root) else ():
            node: cst.CSTNode = use
            reached = root
            while is_module(reached) and isinstance(parent := tree.parent(node), cst.Attribute):
                node, reached = parent, f"{reached}.{parent.attr.value}"
            if isinstance(node, cst.Attribute) and (current_name(root) or not existed(root)):
                yield Named(node, reached)


def is_renamed(project: Project, alias: cst.ImportAlias, new: str) -> bool:
    """Whether an imported name takes its new spelling. It cannot if that is taken, or if others rely on the old one."""
    old, spelling, module = local_name(alias), new.rpartition(".")[2], tree.module_of(alias)
    if alias.asname or old == spelling or is_module(new):
        return False
    binding = binding_of(alias)
    same = [scopes.binder(each) for each in scopes.lookup(old, binding)]
    taken = [each for each in module.names(spelling) if scopes.binder(each)]
    if taken or not all(isinstance(each, cst.ImportAlias) for each in same):
        return False
    if any(string_value(each) == old for each in module.holding(cst.SimpleString, old) if _is_in_all(each, old)):
        return False
    stem = module.path.parent.name if module.path.stem == "__init__" else module.path.stem
    taking = rf"{re.escape(stem)}(?:\.{old}\b(?![\"'.])|[ \t]+import[ \t]+(?:\([^)]*|[^\n]*)\b{old}\b)"
    others = [other for other in project.matching(os.fsencode(taking)) if other is not module]
    return not any(_takes(project, name, binding) for other in others for name in other.names(old))


def _is_in_all(text: cst.SimpleString, name: str) -> bool:
    return name in text.value and tree.code(tree.statement(text)).startswith("__all__")


def _takes(project: Project, name: cst.Name, binding: cst.Name) -> bool:
    parent, home = tree.parent(name), tree.module_of(binding).path
    if isinstance(parent, cst.ImportAlias):
        return project.layout.find(tree.module_of(name).path, scopes.imported(parent).rpartition(".")[0]) == home
    owners = project.values(parent.value) if isinstance(parent, cst.Attribute) and parent.attr is name else ()
    return any(getattr(each, "path", None) == home for each in owners)
