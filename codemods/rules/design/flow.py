"""Follows a value that identifies a session to the places that keep state under it."""

from collections.abc import Iterable, Iterator

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import last_name, parameters

_LOOKUPS = ("get", "setdefault", "pop", "set", "hget", "hset", "hgetall", "setex")
_CONVERSIONS = ("id", "str", "hash", "repr", "ref", "cast")
_MAX_CARRIERS = 200


def carriers(project: Project, origins: Iterable[cst.CSTNode]) -> list[cst.CSTNode]:
    """The expressions that hold one of these values, or a key made from it."""
    found = list(origins)
    limit = len(found) + _MAX_CARRIERS
    for node in found:
        if len(found) < limit:
            found += [each for each in _next(project, node) if each not in found]
    return found


def _next(project: Project, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    parent = project.parent(node)
    match parent:
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)]) if parent.value is node:
            yield from _readers(project, name)
        case cst.AnnAssign(target=cst.Name() as name) | cst.NamedExpr(target=cst.Name() as name):
            yield from _readers(project, name) if parent.value is node else ()
        case cst.Await() | cst.BooleanOperation(operator=cst.Or()):
            yield parent
        case cst.IfExp() if parent.test is not node:
            yield parent
        case cst.Element() if isinstance(group := project.parent(parent), cst.Tuple):
            yield group
        case cst.FormattedStringExpression() if text := project.enclosing(parent, cst.FormattedString):
            yield text
        case cst.Attribute(attr=cst.Name("decode")) if call := project.call_of(parent):
            yield call
        case cst.Return() if function := project.function_of(parent):
            yield from filter(None, map(project.call_of, project.mentions(function)))
        case cst.Arg() if isinstance(callee := project.parent(parent), cst.Call):
            if last_name(callee.func) in _CONVERSIONS:
                yield callee
            elif not isinstance(node, cst.FormattedString):
                yield from _received(project, callee, parent)


def _readers(project: Project, binding: cst.Name) -> list[cst.Name]:
    return [use for use in project.uses(binding) if binding in project.bindings(use)]


def _received(project: Project, call: cst.Call, passed: cst.Arg) -> Iterator[cst.Name]:
    for function in project.definitions(call.func):
        if isinstance(function, cst.FunctionDef) and not passed.star:
            named = [each for each in parameters(function) if each.name.value not in ("self", "cls")]
            for position, parameter in enumerate(named):
                if (
                    parameter.name.value == passed.keyword.value
                    if passed.keyword
                    else position == call.args.index(passed)
                ):
                    yield from _readers(project, parameter.name)


def keyed_access(project: Project, node: cst.CSTNode) -> cst.CSTNode | None:
    """`table[node]`, `table.get(node)` or the like, if the node is the key."""
    parent = project.parent(node)
    if isinstance(parent, cst.Index):
        access = project.enclosing(parent, cst.Subscript)
        return None if project.enclosing(node, cst.Annotation) else access
    call = project.parent(parent) if isinstance(parent, cst.Arg) else None
    if isinstance(call, cst.Call) and call.args[0] is parent and isinstance(call.func, cst.Attribute):
        return call if call.func.attr.value in _LOOKUPS else None
    return None


def membership(project: Project, node: cst.CSTNode) -> cst.Comparison | None:
    """`node in collection`."""
    parent = project.parent(node)
    is_test = isinstance(parent, cst.Comparison) and isinstance(parent.comparisons[0].operator, cst.In | cst.NotIn)
    return parent if is_test and isinstance(parent, cst.Comparison) else None
