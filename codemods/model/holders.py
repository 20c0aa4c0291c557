"""Follows a value into collections, and out of them again."""

from collections.abc import Iterator

import libcst as cst

from codemods.model.flow import carriers
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import dotted
from codemods.syntax.project import Project


def holders(project: Project, origin: cst.CSTNode) -> list[cst.CSTNode]:
    """The expressions that hold a value, or a collection with the value in it."""
    found = [origin]
    for node in found:
        reached = dict.fromkeys((*carriers(project, [node]), *_through_collections(node)))
        found += [each for each in reached if each and each not in found]
    return found


def _through_collections(node: cst.CSTNode) -> Iterator[cst.CSTNode | None]:
    match parent := tree.parent(node):
        case cst.Element() | cst.DictElement():
            yield tree.parent(parent)
        case cst.Subscript():
            yield parent
        case cst.Attribute(attr=cst.Name("get" | "values" | "items" | "pop")):
            yield tree.call_of(parent)
        case cst.For(target=target) | cst.CompFor(target=target):
            yield from (use for name in tree.inside(target, cst.Name) for use in scopes.uses(name))
        case cst.Assign(targets=[cst.AssignTarget(cst.Subscript(table) | (cst.Attribute() as table))]):
            yield from _spelled_alike(table)
        case cst.Arg():
            match tree.parent(parent):
                case cst.Call(cst.Attribute(table, cst.Name("append"))):
                    yield from _spelled_alike(table)


def _spelled_alike(table: cst.BaseExpression) -> list[cst.CSTNode]:
    module, spelling = tree.module_of(table), dotted(table)
    alike = module.attributes(table.attr.value) if isinstance(table, cst.Attribute) else module.names(spelling)
    return [each for each in alike if dotted(each) == spelling != ""]
