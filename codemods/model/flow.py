"""Follows a value, a function or an exception to the places that get it."""

import os
import re
from collections.abc import Iterable, Iterator

import libcst as cst

from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project
from codemods.syntax.selection import importers_of

_LOOKUPS = ("get", "setdefault", "pop", "set", "hget", "hset", "hgetall", "setex")
_CONVERSIONS = ("id", "str", "hash", "repr", "ref", "cast")
_MAX_CARRIERS = 200


def carriers(project: Project, origins: Iterable[cst.CSTNode]) -> list[cst.CSTNode]:
    """The expressions that hold one of these values, or a key made from it."""
    found = list(origins)
    limit = len(found) + _MAX_CARRIERS
    for node in found:
        if len(found) < limit:
            found += [each for each in next_holders(project, node) if each not in found]
    return found


def next_holders(project: Project, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    parent = tree.parent(node)
    match parent:
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)]) if parent.value is node:
            yield from readers(name)
        case cst.AnnAssign(target=cst.Name() as name) | cst.NamedExpr(target=cst.Name() as name):
            yield from readers(name) if parent.value is node else ()
        case cst.Await() | cst.BooleanOperation(operator=cst.Or()):
            yield parent
        case cst.IfExp() if parent.test is not node:
            yield parent
        case cst.Element() if isinstance(group := tree.parent(parent), cst.Tuple):
            yield group
        case cst.FormattedStringExpression() if text := tree.enclosing(parent, cst.FormattedString):
            yield text
        case cst.Attribute(attr=cst.Name("decode")) if call := tree.call_of(parent):
            yield call
        case cst.Return() if function := scopes.function_of(parent):
            yield from filter(None, map(tree.call_of, project.mentions(function)))
        case cst.Arg() if conversion := given_to(node, *_CONVERSIONS):
            yield conversion
        case cst.Arg() if not isinstance(node, cst.FormattedString):
            yield from (use for each in receivers(project, node) for use in readers(each))


def is_passed_on(project: Project, node: cst.CSTNode) -> bool:
    """Whether all that happens to a value here is that it gets another name, or goes to a function of the project."""
    parent = tree.parent(node)
    is_named = isinstance(parent, cst.Assign) and isinstance(parent.targets[0].target, cst.Name)
    return is_named or isinstance(parent, cst.Return) or any(next_holders(project, node))


def readers(binding: cst.Name) -> list[cst.Name]:
    return [use for use in scopes.uses(binding) if binding in scopes.bindings(use)]


def given_to(value: cst.CSTNode, *callees: str) -> cst.Call | None:
    """The call that a value is an argument of. With names, only if that is of a function or method so named."""
    passed = tree.parent(value)
    call = tree.parent(passed) if isinstance(passed, cst.Arg) else None
    return call if isinstance(call, cst.Call) and (not callees or last_name(call.func) in callees) else None


def receivers(project: Project, value: cst.CSTNode) -> Iterator[cst.Name]:
    """The parameters of the project's functions that an argument becomes."""
    for function in project.definitions(call.func) if (call := given_to(value)) else ():
        if call and isinstance(function, cst.FunctionDef) and tree.module_of(function).path not in project.support:
            names = [each.name for each in parameters(function) if each.name.value not in ("self", "cls")]
            yield from (name for at, name in enumerate(names) if argument(call, name.value, at) is tree.parent(value))


def keyed_access(node: cst.CSTNode) -> cst.CSTNode | None:
    """`table[node]`, `table.get(node)` or the like, if the node is the key."""
    parent = tree.parent(node)
    if isinstance(parent, cst.Index):
        access = tree.enclosing(parent, cst.Subscript)
        return None if tree.enclosing(node, cst.Annotation) else access
    call = given_to(node, *_LOOKUPS)
    return call if call and call.args[0] is parent and isinstance(call.func, cst.Attribute) else None


def membership(node: cst.CSTNode) -> cst.Comparison | None:
    """`node in collection`."""
    parent = tree.parent(node)
    is_test = isinstance(parent, cst.Comparison) and isinstance(parent.comparisons[0].operator, cst.In | cst.NotIn)
    return parent if is_test and isinstance(parent, cst.Comparison) else None


@remembered
def mentions(project: Project, function: cst.FunctionDef) -> list[cst.CSTNode]:
    """Each expression that names a function. Of the files that import no SDK, only those that import it are parsed."""
    module, name = tree.module_of(function), function.name.value
    found: list[cst.CSTNode] = [*project.mentions(function)]
    scope = scopes.scope_of(function)
    if isinstance(scope, cst.FunctionDef):
        return found
    dotted = f".{name}" if isinstance(scope, cst.ClassDef) else f"{module.path.stem}.{name}"
    reads = re.compile(os.fsencode(rf"{re.escape(dotted)}\b")).search
    near = project.paths_mentioning(dotted if dotted[0] == "." else f"{module.path.stem}.")
    paths = sorted({*importers_of(project, name), *(path for path in near if reads(project.files[path]))})
    for other in filter(None, map(project.load, paths)):
        for each in other.names(name):
            reference = tree.reference(each)
            is_use = reference is not each or scopes.is_use(each)
            if is_use and reference not in found and function in project.definitions(reference):
                found.append(reference)
    return found


def is_known_at(value: cst.CSTNode, place: cst.CSTNode) -> bool:
    """Whether an expression reads only variables that have their final value by an earlier place in its module."""
    if tree.module_of(value) is not tree.module_of(place) or "\n" in tree.code(value):
        return False
    names = [each for each in tree.inside(value, cst.Name) if scopes.is_use(each)]
    bound = [binding for name in names for binding in scopes.lookup(name.value, name)]
    is_visible = all(each in scopes.lookup(each.value, place) for each in bound)
    is_earlier = all(tree.span(each).end < tree.span(tree.statement(place)).start for each in bound)
    return is_visible and is_earlier and not any(each.value == "self" for each in names)


def is_dead(node: cst.CSTNode) -> bool:
    """Whether a node is in a nested function that nothing names or decorates."""
    nested = (each for each in tree.ancestors(node) if isinstance(each, cst.FunctionDef) and not each.decorators)
    return any(isinstance(scopes.scope_of(each), cst.FunctionDef) and not scopes.uses(each.name) for each in nested)


def reads_of(expression: cst.CSTNode) -> list[cst.CSTNode]:
    """The places that get an expression's value: the uses of the variable that it is assigned to, or else itself."""
    parent = tree.parent(expression)
    target = parent.targets[0].target if isinstance(parent, cst.Assign) else getattr(parent, "target", None)
    if not isinstance(target, cst.Name) or scopes.assigned(target) is not expression:
        return [expression]
    return [*readers(target)]


def catchers(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """The exception classes named by each `except`, `suppress()` or `raises()` around a node, in its function."""
    for each in tree.ancestors(node):
        if isinstance(each, cst.FunctionDef):
            return
        named: list[cst.BaseExpression] = []
        if isinstance(each, cst.Try) and tree.contains(each.body, node):
            named = [handler.type for handler in each.handlers if handler.type]
        elif isinstance(each, cst.With):
            calls = [item.item for item in each.items if isinstance(item.item, cst.Call)]
            named = [arg.value for call in calls if last_name(call.func) in ("suppress", "raises") for arg in call.args]
        for name in named:
            yield from [element.value for element in name.elements] if isinstance(name, cst.Tuple) else [name]


def targets_of(node: cst.CSTNode) -> list[cst.BaseExpression]:
    if isinstance(node, cst.Assign):
        return [each.target for each in node.targets]
    return [node.target] if isinstance(node, cst.AugAssign | cst.AnnAssign) else []


def always_sets(node: cst.CSTNode | None, name: str) -> bool:
    """Whether every way through a statement or a block returns, raises or assigns to a variable."""
    match node:
        case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
            return any(always_sets(each, name) for each in node.body)
        case cst.If():
            return always_sets(node.body, name) and always_sets(node.orelse, name)
        case cst.With() if any("suppress" in tree.code(each.item) for each in node.items):
            return False
        case cst.Else() | cst.With() | cst.ExceptHandler() | cst.MatchCase():
            return always_sets(node.body, name)
        case cst.Try():
            is_set = always_sets(node.body, name) or always_sets(node.orelse, name)
            return is_set and all(always_sets(each, name) for each in node.handlers)
        case cst.Match(cases=[*_, cst.MatchCase(pattern=cst.MatchAs(pattern=None), guard=None)]):
            return all(always_sets(each, name) for each in node.cases)
    targets = targets_of(node) if name and node and getattr(node, "value", None) else []
    is_bound = any(scopes.binder(each) for target in targets for each in tree.names_in(target, name))
    return is_bound or isinstance(node, cst.Return | cst.Raise)
