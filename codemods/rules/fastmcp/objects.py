"""Recognising `fastmcp`'s servers and contexts, also where they are handed to code that names no types."""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import last_name, string_value
from codemods.rules.classes import HIGH_LEVEL, LOW_LEVEL, STANDALONE, is_a, is_test, is_unknown
from codemods.rules.fastmcp.generation import importers
from codemods.rules.memory import per_project
from codemods.rules.servers import servers_for

CONTEXT = "fastmcp.Context"
_SERVER_NAME = re.compile(r"(?:^|_)(?:fast)?mcp(?:_server|_app|_instance)?$")
_CONTEXT_NAME = re.compile(r"(?:^|_)ctx$|^_?context$|mcp_context$")


def is_server(project: Project, node: cst.CSTNode) -> bool:
    return is_a(project, node, STANDALONE) or _goes_by(project, node, _SERVER_NAME)


def is_context(project: Project, node: cst.CSTNode) -> bool:
    return is_a(project, node, CONTEXT) or _goes_by(project, node, _CONTEXT_NAME)


def _goes_by(project: Project, node: cst.CSTNode, name: re.Pattern[str]) -> bool:
    """The name counts only where the object cannot be the other SDK's, or a test's stand-in."""
    if not name.search(last_name(node)) or not is_unknown(project, node) or is_test(project, node):
        return False
    home = project.layout.project_of(project.module_of(node).path)
    is_used = any(project.layout.project_of(each.path) == home for each in importers(project))
    return is_used and not servers_for(project, node, *HIGH_LEVEL, LOW_LEVEL)


def calls_named(project: Project, *methods: str, anywhere: bool = False) -> Iterator[tuple[cst.Call, cst.Attribute]]:
    """Each `x.method(...)`, with its `x.method`. `anywhere` also looks at modules that import no SDK."""
    if not importers(project):
        return
    pattern = rf"\.(?:{'|'.join(methods)})\(".encode()
    for attribute in project.attributes_in(project.matching(pattern) if anywhere else project.modules, *methods):
        if call := project.call_of(attribute):
            yield call, attribute


def server_calls(project: Project, *methods: str) -> Iterator[tuple[cst.Call, cst.Attribute]]:
    """Like `calls_named`, for a server's methods. One that a subclass defines for itself is left out."""
    for call, method in calls_named(project, *methods):
        if is_server(project, method.value) and not project.definitions(method):
            yield call, method


def context_calls(project: Project, *methods: str) -> Iterator[tuple[cst.Call, cst.Attribute]]:
    found = calls_named(project, *methods, anywhere=True)
    return ((call, method) for call, method in found if is_context(project, method.value))


def is_probed(project: Project, attribute: cst.Attribute) -> bool:
    """Whether the code asks `hasattr` first, as code for several versions does."""
    scope = project.code(project.function_of(attribute) or project.statement(attribute))
    return re.search(rf"""hasattr\([^,]+,\s*["']{attribute.attr.value}["']""", scope) is not None


def probes(project: Project, *methods: str) -> Iterator[cst.BaseExpression]:
    """The name in each `hasattr(ctx, "method")`."""
    pattern = rf"""hasattr\([^,]+,\s*["'](?:{"|".join(methods)})["']""".encode()
    for module in project.matching(pattern) if importers(project) else ():
        for call in filter(None, map(project.call_of, module.names("hasattr"))):
            if string_value(call.args[-1].value) in methods and is_context(project, call.args[0].value):
                yield call.args[-1].value


@per_project
def mentions(project: Project, function: cst.FunctionDef) -> list[cst.CSTNode]:
    """Each expression that names a function. Of the files that import no SDK, only those that import it are parsed."""
    module, name = project.module_of(function), function.name.value
    found: list[cst.CSTNode] = [*project.mentions(function)]
    scope = project.scope_of(function)
    if isinstance(scope, cst.FunctionDef):
        return found
    owner = "" if isinstance(scope, cst.ClassDef) else re.escape(module.path.stem)
    takes = re.compile(rf"{owner}\.{name}\b|import[ \t]+(?:\([^)]*|[^\n]*)\b{name}\b".encode())
    paths = (path for path in project.paths_mentioning(name) if takes.search(project.files[path]))
    for other in filter(None, map(project.load, paths)):
        for each in other.names(name):
            parent = project.parent(each)
            reference = parent if isinstance(parent, cst.Attribute) and parent.attr is each else each
            is_use = reference is not each or project.is_use(each)
            if is_use and reference not in found and function in project.definitions(reference):
                found.append(reference)
    return found


def reads_of(project: Project, expression: cst.CSTNode) -> list[cst.CSTNode]:
    """The places that get an expression's value: the uses of the variable that it is assigned to, or else itself."""
    parent = project.parent(expression)
    target = parent.targets[0].target if isinstance(parent, cst.Assign) else getattr(parent, "target", None)
    if not isinstance(target, cst.Name) or project.assigned(target) is not expression:
        return [expression]
    return [use for use in project.uses(target) if target in project.bindings(use)]


def catchers(project: Project, node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """The exception classes named by each `except`, `suppress()` or `raises()` around a node, in its function."""
    for each in project.ancestors(node):
        if isinstance(each, cst.FunctionDef):
            return
        named: list[cst.BaseExpression] = []
        if isinstance(each, cst.Try) and project.contains(each.body, node):
            named = [handler.type for handler in each.handlers if handler.type]
        elif isinstance(each, cst.With):
            calls = [item.item for item in each.items if isinstance(item.item, cst.Call)]
            named = [arg.value for call in calls if last_name(call.func) in ("suppress", "raises") for arg in call.args]
        for name in named:
            yield from [element.value for element in name.elements] if isinstance(name, cst.Tuple) else [name]
