"""Reading the place where a function is registered."""

import re

import libcst as cst

from codemods.model.flow import carriers
from codemods.model.parts import Flavour, Handler
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance


def is_applied(method: cst.CSTNode) -> bool:
    return bool(tree.call_of(method)) or isinstance(tree.parent(method), cst.Decorator)


def registrars(project: Project, method: cst.Attribute) -> list[cst.Attribute | cst.Name]:
    """Where a server's method is applied: here, or under the names that it gets, with or without `partial`."""
    if is_applied(method):
        return [method]
    call = tree.enclosing(method, cst.Call)
    value = call if call and last_name(call.func) == "partial" and call.args[0].value is method else method
    found = carriers(project, [value])
    match tree.parent(value):
        case cst.Assign(targets=[cst.AssignTarget(cst.Name(alias))]) if not scopes.function_of(value):
            named = project.matching(rf"(?:@{alias}\b|(?<![\w.]){alias}\()".encode())
            found += [each for module in named for each in module.names(alias) if value in project.sources(each)]
    return [each for each in dict.fromkeys(found) if isinstance(each, cst.Name) and is_applied(each)]


def read_handler(
    project: Project, flavour: Flavour, kind: str, method: cst.Attribute | cst.Name, server: cst.BaseExpression | None
) -> Handler:
    """Reads a registration, whether it decorates its function or is handed it."""
    call = tree.call_of(method)
    outer = tree.parent(call or method)
    if isinstance(outer, cst.Decorator):
        function = tree.parent(outer)
        return Handler(
            flavour,
            kind,
            method,
            call,
            server,
            outer,
            None,
            function if isinstance(function, cst.FunctionDef) else None,
        )
    assert call
    passed = None
    if applied := tree.call_of(call):
        passed = argument(applied, "fn", 0)
    elif kind != "resource" or last_name(method) in ("from_function", "FunctionResource"):
        passed = argument(call, "name_or_fn") or argument(call, "fn", 0)
    if passed is None or Instance("str") in project.values(passed.value):
        return Handler(flavour, kind, method, call, server, None, None, None)
    inner = passed.value
    if (
        isinstance(inner, cst.Call)
        and inner.args
        and any("mcp_support." in each for each in project.qualified(inner.func))
    ):
        inner = inner.args[0].value
    defined = project.definitions(inner)
    if not defined and isinstance(inner, cst.Attribute) and inner.attr.value == "fn":  # of a decorated function
        defined = project.definitions(inner.value)
    function = defined[0] if len(defined) == 1 and isinstance(defined[0], cst.FunctionDef) else None
    return Handler(flavour, kind, method, call, server, None, passed.value, function)


def given_name(handler: Handler) -> cst.Arg | None:
    """The argument that names a tool or a prompt, or gives a resource's URI."""
    if handler.call is None:
        return None
    first = argument(handler.call, "uri" if handler.kind == "resource" else "name", 0)
    return None if first and first.value is handler.passed else first


def is_wrapped(project: Project, handler: Handler, wrapper: str) -> bool:
    """Whether the function goes through this support function on its way to the server."""
    if isinstance(handler.passed, cst.Call) and project.refers_to(handler.passed.func, wrapper):
        return True
    decorators = handler.function.decorators if handler.function else ()
    return any(project.refers_to(each.decorator, wrapper) for each in decorators)


def is_respelled(uri: str) -> bool:
    """Whether the old SDKs, which parsed each URI as a URL, spelled this one or this template's URIs another way."""
    from pydantic_core import Url  # Slow to import, and few servers have resources.

    sample = re.sub(r"\{[^}]*\}", "a", uri)
    try:
        return str(Url(sample)) != sample
    except ValueError:
        return False
