"""The places where a function becomes a tool, a resource or a prompt."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.syntax import argument, last_name
from codemods.project.values import Instance
from codemods.rules.fastmcp.generation import importers
from codemods.rules.fastmcp.objects import is_server, mentions
from codemods.rules.memory import per_project
from codemods.rules.rewrites import literal

MIXIN = "fastmcp.contrib.mcp_mixin"
_KINDS = ("tool", "resource", "prompt")
_DECORATES = rb"@\w[\w.]*\.(?:tool|resource|prompt)\b"
_COMPONENT = re.compile(r"fastmcp\..*\.(?:Function)?(Tool|Resource|Prompt)(?:Template)?\.from_function")


@dataclass(frozen=True)
class Handler:
    kind: str
    method: cst.Attribute | cst.Name
    """`server.tool`, `Tool.from_function`, or a free decorator such as `tool`."""
    call: cst.Call | None
    """What holds the options. None for a bare decorator."""
    server: cst.BaseExpression | None
    decorator: cst.Decorator | None
    passed: cst.BaseExpression | None
    """The function, where it is an argument."""
    function: cst.FunctionDef | None

    def option(self, keyword: str) -> cst.Arg | None:
        return argument(self.call, keyword) if self.call else None


@per_project
def handlers(project: Project) -> list[Handler]:
    return [*_find(project)] if importers(project) else []


def _find(project: Project) -> Iterator[Handler]:
    modules = [*dict.fromkeys([*project.modules, *project.matching(_DECORATES)])]
    for method in project.attributes_in(modules, *_KINDS):
        is_used = project.call_of(method) or isinstance(project.parent(method), cst.Decorator)
        if is_used and is_server(project, method.value) and not _is_passing_on(project, method):
            yield _handler(project, method.attr.value, method, method.value)
    for method in project.attributes("from_function"):
        kinds = [match[1] for match in map(_COMPONENT.fullmatch, project.qualified(method)) if match]
        if kinds and project.call_of(method):
            yield _handler(project, kinds[0].lower(), method, None)
    for kind in _KINDS:
        for name in project.references(f"fastmcp.{kind}s.{kind}", f"{MIXIN}.mcp_{kind}"):
            if project.call_of(name) or isinstance(project.parent(name), cst.Decorator):
                yield _handler(project, kind, name, None)


def _is_passing_on(project: Project, method: cst.Attribute) -> bool:
    """Whether this is a subclass's own `tool()`, or its like, handing its callers' options to the SDK."""
    call = project.call_of(method)
    around = (each for each in project.ancestors(method) if isinstance(each, cst.FunctionDef))
    is_override = (
        any(each.name.value == method.attr.value for each in around)
        and last_name(method.value.func if isinstance(method.value, cst.Call) else None) == "super"
    )
    return is_override and call is not None and any(each.star == "**" for each in call.args)


def _handler(
    project: Project, kind: str, method: cst.Attribute | cst.Name, server: cst.BaseExpression | None
) -> Handler:
    call = project.call_of(method)
    outer = project.parent(call or method)
    if isinstance(outer, cst.Decorator):
        function = project.parent(outer)
        return Handler(
            kind, method, call, server, outer, None, function if isinstance(function, cst.FunctionDef) else None
        )
    assert call
    passed = None
    if applied := project.call_of(call):
        passed = argument(applied, "fn", 0)
    elif kind != "resource" or last_name(method) == "from_function":
        passed = argument(call, "name_or_fn") or argument(call, "fn", 0)
    if passed is None or Instance("str") in project.values(passed.value):
        return Handler(kind, method, call, server, None, None, None)
    inner = passed.value
    if (
        isinstance(inner, cst.Call)
        and inner.args
        and any("mcp_support." in each for each in project.qualified(inner.func))
    ):
        inner = inner.args[0].value
    defined = project.definitions(inner)
    function = defined[0] if len(defined) == 1 and isinstance(defined[0], cst.FunctionDef) else None
    return Handler(kind, method, call, server, None, passed.value, function)


def given_name(handler: Handler) -> cst.Arg | None:
    """The argument that names a tool or a prompt, or gives a resource's URI."""
    if handler.call is None:
        return None
    first = argument(handler.call, "uri" if handler.kind == "resource" else "name", 0)
    return None if first and first.value is handler.passed else first


def selector(project: Project, handler: Handler) -> str:
    """The arguments by which a server's `enable` and `disable` find this component. Empty if they are not known."""
    given = given_name(handler)
    if given and not isinstance(given.value, cst.SimpleString):
        name = project.constant(given.value)
        return selecting(handler.kind, literal(name)) if isinstance(name, str) else ""
    if given:
        return selecting(handler.kind, project.code(given.value))
    is_plain = handler.function and not (handler.call and any(each.star for each in handler.call.args))
    return selecting(handler.kind, literal(handler.function.name.value)) if handler.function and is_plain else ""


def selecting(kind: str, name: str) -> str:
    components = '"resource", "template"' if kind == "resource" else f'"{kind}"'
    return f"names={{{name}}}, components={{{components}}}"


def add_option(handler: Handler, code: str, editor: Editor) -> None:
    if handler.call:
        editor.add_argument(handler.call, code)
    else:
        editor.replace(handler.method, f"{editor.text(handler.method)}({code})")


def is_wrapped(project: Project, handler: Handler, wrapper: str) -> bool:
    """Whether the function goes through this support function on its way to the server."""
    if isinstance(handler.passed, cst.Call) and project.refers_to(handler.passed.func, wrapper):
        return True
    decorators = handler.function.decorators if handler.function else ()
    return any(project.refers_to(each.decorator, wrapper) for each in decorators)


def can_wrap(handler: Handler) -> bool:
    return bool(handler.passed or (handler.decorator and handler.function))


def wrap(handler: Handler, wrapper: str, editor: Editor) -> None:
    if handler.passed:
        editor.wrap(handler.passed, wrapper)
        return
    project, function = editor.project, handler.function
    assert function and handler.decorator
    below = function.decorators[function.decorators.index(handler.decorator) + 1 :]
    start = project.span(below[0].decorator if below else function.name).start
    editor.insert_at_line(project.module_of(function), start, f"@{editor.name(wrapper, function)}")


@per_project
def by_function(project: Project) -> dict[cst.FunctionDef, list[Handler]]:
    found = defaultdict(list)
    for handler in handlers(project):
        if handler.function:
            found[handler.function].append(handler)
    return dict(found)


def handlers_running(project: Project, node: cst.CSTNode) -> list[Handler]:
    """The handlers that hold a node, or lead to it through functions that they name."""
    function = project.function_of(node)
    return _handlers_reaching(project, function) if function else []


@per_project
def _handlers_reaching(project: Project, start: cst.FunctionDef) -> list[Handler]:
    functions, registered = [start], by_function(project)
    for function in functions:
        uses = [each for each in mentions(project, function) if function not in registered or project.call_of(each)]
        functions += [each for each in dict.fromkeys(map(project.function_of, uses)) if each and each not in functions]
    return [handler for function in functions for handler in registered.get(function, ())]
