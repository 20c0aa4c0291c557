"""Finding the servers that a piece of code runs in."""

import re
from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from codemods.model.classes import is_test
from codemods.model.parts import Handler
from codemods.syntax import scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.nodes import decorator_name, dotted
from codemods.syntax.project import Project


def servers_for(project: Project, node: cst.CSTNode, *classes: str) -> list[cst.Call]:
    """The constructor calls of the servers whose handlers may run a node.

    Those that a decorator around the node names, if it is only ever run that way; those of its module, if no other
    imports that; else all in its project.
    """
    for function in (each for each in tree.ancestors(node) if isinstance(each, cst.FunctionDef)):
        owners = map(decorator_name, function.decorators)
        made = [
            call for each in owners if isinstance(each, cst.Attribute) for call in project.origins(each.value, *classes)
        ]
        if made and not project.mentions(function):
            return made
    module = tree.module_of(node)
    by_module, by_home = project.once(("servers", classes), lambda: _grouped(project, classes))
    if is_test(project, node) or (module in by_module and not project.is_imported(module)):
        return by_module.get(module, [])
    return by_home.get(project.layout.project_of(module.path)) or [call for calls in by_home.values() for call in calls]


def _grouped(
    project: Project, classes: tuple[str, ...]
) -> tuple[dict[Module, list[cst.Call]], dict[Path, list[cst.Call]]]:
    """The constructor calls of each module, and those outside tests of each project."""
    by_module: dict[Module, list[cst.Call]] = {}
    by_home: dict[Path, list[cst.Call]] = {}
    for call in project.constructions(*classes):
        by_module.setdefault(module := tree.module_of(call), []).append(call)
        if not is_test(project, call):
            by_home.setdefault(project.layout.project_of(module.path), []).append(call)
    return by_module, by_home


def variable_of(construction: cst.Call) -> str:
    """The name that a new server is assigned to on a line of its own; otherwise the empty string."""
    parent = tree.parent(construction)
    line = parent and tree.parent(parent)
    if not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1:
        return ""
    if isinstance(parent, cst.Assign):
        return dotted(parent.targets[0].target)
    return dotted(parent.target) if isinstance(parent, cst.AnnAssign) else ""


def holder_of(construction: cst.Call) -> str:
    """Like `variable_of`, and `self` for `super().__init__()`, or `b` for `x` in `a, b = w, x` or `b = given or x`."""
    function, parent = scopes.function_of(construction), tree.parent(construction)
    line = tree.statement(construction)
    match line.body if isinstance(line, cst.SimpleStatementLine) else ():
        case [cst.Assign([cst.AssignTarget(cst.Tuple(names))], cst.Tuple(values))] if parent in values:
            return next(dotted(name.value) for name, value in zip(names, values, strict=False) if value is parent)
        case [cst.Assign([cst.AssignTarget(name)], value)] if value is parent and is_one_choice(construction):
            return "" if re.search(r"^None |\bNone$| and ", tree.code(value)) else dotted(name)
        case [cst.Expr(cst.Call(cst.Attribute(attr=cst.Name("__init__")))) as only] if only is parent and function:
            return "".join(each.name.value for each in function.params.params[:1])
    return variable_of(construction)


def is_one_choice(construction: cst.Call) -> bool:
    """Whether its variable may hold another server instead, which must not get this one's options."""
    return isinstance(tree.parent(construction), cst.BooleanOperation | cst.IfExp)


def passed_to(project: Project, construction: cst.Call, function: str) -> bool:
    """Whether a server is the first argument of a call to a function."""
    passed = project.once(("passed to", function), lambda: set(_first_arguments(project, function)))
    return construction in passed or (scopes.scope_of(construction), holder_of(construction)) in passed


def _first_arguments(project: Project, function: str) -> Iterator[object]:
    """Each by the calls that may have made it, and by its variable."""
    for value in (call.args[0].value for call in project.calls_to(function) if call.args):
        yield from (value, *(getattr(each, "origin", None) for each in project.values(value)))
        yield from [(scopes.scope_of(value), dotted(value))] if dotted(value) else ()


def is_same_server(project: Project, node: cst.CSTNode, construction: cst.Call) -> bool:
    made = (getattr(each, "origin", None) for each in project.values(node))
    if node is construction or any(each is construction for each in made):
        return True
    is_beside = scopes.scope_of(node) is scopes.scope_of(construction)
    return is_beside and dotted(node) == holder_of(construction) != ""


def registered_on(project: Project, handler: Handler, *classes: str) -> list[cst.Call]:
    """The servers of these classes that a handler may be registered on."""
    known = project.origins(handler.server, *classes) if handler.server else []
    return known or servers_for(project, handler.method, *classes)
