"""Where the protocol's models get to, in code that does not say what it is handed.

Inference works back from an expression, and stops at a callback or a parameter that takes anything. This works forward
from each place that makes or fetches a model, so it parses only the modules that a model reaches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import libcst as cst

from codemods.model.fields import model_calls, models, renamed_fields
from codemods.surface.tables import surface
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.nodes import last_name, parameters, string_value
from codemods.syntax.project import Project
from codemods.syntax.values import Instance, Values, from_hint

URI = "uri"
"""Stands for the `uri` of a model, as if it were one."""

_Step = tuple[cst.CSTNode, str, int]
"""An expression, a model, and in how many containers the expression holds it."""
_DEEPEST = 3
_SAME = cst.Await | cst.IfExp | cst.BooleanOperation | cst.BinaryOperation | cst.NamedExpr
_PASS_ON = ("list", "tuple", "sorted", "reversed", "filter", "iter", "enumerate", "zip", "cast", "copy", "deepcopy")


def reaching(project: Project, node: cst.CSTNode) -> list[str]:
    """The models that an expression can be, by inference or else by where they are passed."""
    return (models(project, node) if project.values(node) else []) or passed_to(project, node)


def passed_to(project: Project, node: cst.CSTNode) -> list[str]:
    return sorted(_reached(project).get(node, ()))


@remembered
def reached_modules(project: Project) -> list[Module]:
    modules = dict.fromkeys([*project.modules, *map(tree.module_of, _reached(project))])
    return [each for each in modules if each.path not in project.support]


@remembered
def _reached(project: Project) -> dict[cst.CSTNode, set[str]]:
    seen, pending = set(), [step for node in _origins(project) for step in _held(node, project.values(node))]
    found = defaultdict(set)
    for step in pending:
        node, model, depth = step
        if step not in seen and depth <= _DEEPEST:
            seen.add(step)
            pending += _onward(project, *step)
            if not depth:
                found[node].add(model)
    return found


def _origins(project: Project) -> Iterator[cst.CSTNode]:
    yield from (call for call, _ in model_calls(project))
    yield from (tree.call_of(each) or each for each in project.attributes(*_providers()))
    for parameter in (each for module in project.modules for each in module.nodes(cst.Param) if each.annotation):
        if parameter.annotation and any(_held(parameter, project.described(parameter.annotation.annotation))):
            yield from scopes.uses(parameter.name)


@cache
def _providers() -> list[str]:
    """The members of sessions, servers and contexts that give models."""
    classes = (each for release in ("mcp1", "fastmcp2", "fastmcp3") for each in surface(release).classes.items())
    tables = (entry.get(kind, {}) for cls, entry in classes if ".types." not in cls for kind in ("fields", "methods"))
    return sorted({name for table in tables for name, hint in table.items() if "mcp.types." in str(hint)})


def _held(node: cst.CSTNode, values: Values, depth: int = 0) -> Iterator[_Step]:
    for value in (each for each in values if isinstance(each, Instance)):
        if isinstance(value.cls, str) and value.cls.startswith("mcp.types."):
            yield node, value.cls, depth
        yield from (step for items in value.items for step in _held(node, items, depth + 1))


def _onward(project: Project, node: cst.CSTNode, model: str, depth: int) -> Iterator[_Step]:
    parent = tree.parent(node)
    outer = parent and tree.parent(parent)
    targets: Iterable[cst.CSTNode | None] = ()
    match parent:
        case cst.Element() | cst.DictElement():
            targets, depth = [outer], depth + 1
        case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() | cst.DictComp():
            targets, depth = [parent], depth + 1
        case cst.For() | cst.CompFor() if depth and parent.iter is node:
            targets, depth = _readers(parent.target), depth - 1
        case cst.Assign():
            targets = (each for target in parent.targets for each in _readers(target.target))
        case cst.AnnAssign() | cst.AugAssign() | cst.NamedExpr() if parent.value is node:
            targets = [*_readers(parent.target), parent]
        case cst.Subscript() if depth:
            targets, depth = [parent], depth - isinstance(parent.slice[0].slice, cst.Index)
        case cst.Attribute() if depth:
            targets, depth = [tree.call_of(parent)], depth - (parent.attr.value in ("get", "pop"))
        case cst.Attribute():
            yield from _field(parent, model, parent.attr.value)
        case cst.Return() if function := scopes.function_of(parent):
            targets = map(tree.call_of, project.mentions(function))
        case cst.Arg() if isinstance(outer, cst.Call):
            yield from _passed(project, outer, parent, model, depth)
        case cst.StarredElement() | cst.StarredDictElement():
            targets = [outer]
        case _ if isinstance(parent, _SAME) and getattr(parent, "test", None) is not node:
            targets = [parent]
    yield from ((each, model, depth) for each in targets if each)


def _field(node: cst.CSTNode, model: str, name: str) -> Iterator[_Step]:
    name = next((old for old, new in renamed_fields().items() if new == name), name)
    if (hint := surface("mcp1").field(model, name)) is not None:
        yield from [(node, URI, 0)] if name == "uri" and "Root" not in model else _held(node, from_hint(hint))


def _readers(target: cst.CSTNode) -> list[cst.CSTNode]:
    """The expressions that read what is assigned to a target."""
    if isinstance(target, cst.Attribute):
        around = tree.enclosing(target, cst.ClassDef)
        same = tree.module_of(target).attributes(target.attr.value, tree.extent(around)) if around else []
        return [each for each in same if each is not target]
    return [use for name in tree.inside(target, cst.Name) if scopes.binder(name) for use in scopes.uses(name)]


def _passed(project: Project, call: cst.Call, given: cst.Arg, model: str, depth: int) -> Iterator[_Step]:
    name, position = last_name(call.func), call.args.index(given)
    if name == "getattr" and not position and not depth and call.args[1:]:
        yield from _field(call, model, string_value(call.args[1].value) or "")
    elif name in ("append", "extend") and isinstance(call.func, cst.Attribute):
        owner = call.func.value
        for target in scopes.bindings(owner) if isinstance(owner, cst.Name) else [owner]:
            yield from ((each, model, depth + (name == "append")) for each in _readers(target))
    elif name in (*_PASS_ON, "next"):
        yield call, model, max(depth - (name == "next"), 0)
    if name in ("map", "filter", "sorted", "min", "max", "dump", "dumps") and depth + name.startswith("dump"):
        callbacks = (each for other in call.args if other is not given for each in _functions(project, other.value))
        yield from ((use, model, 0) for taken in callbacks for each in taken[:1] for use in scopes.uses(each.name))
    for taken in _functions(project, call.func):
        named = [each for each in taken if each.name.value == last_name(given.keyword)]
        for parameter in named if given.keyword else taken[position : position + 1]:
            yield from ((use, model, depth) for use in scopes.uses(parameter.name))


def _functions(project: Project, callee: cst.CSTNode) -> Iterator[list[cst.Param]]:
    """For each function of the project's that an expression names, the parameters that its caller fills."""
    for found in project.definitions(callee):
        members = map(tree.parent, scopes.members(found, "__init__")) if isinstance(found, cst.ClassDef) else [found]
        for function in (each for each in members if isinstance(each, cst.FunctionDef | cst.Lambda)):
            yield [each for each in parameters(function) if each.name.value not in ("self", "cls")]
