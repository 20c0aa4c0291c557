"""The places where a function becomes a tool, a resource or a prompt."""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.editing.rewrites import literal
from codemods.model.handlers import given_name, read_handler
from codemods.model.parts import Handler
from codemods.sdks.fastmcp.generation import importers
from codemods.sdks.fastmcp.objects import is_server
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

MIXIN = "fastmcp.contrib.mcp_mixin"
_KINDS = ("tool", "resource", "prompt")
_DECORATES = rb"@\w[\w.]*\.(?:tool|resource|prompt)\b"
_COMPONENT = re.compile(r"fastmcp\..*\.(?:Function)?(Tool|Resource|Prompt)(?:Template)?\.from_function")


@remembered
def handlers(project: Project) -> list[Handler]:
    return [*_find(project)] if importers(project) else []


def _find(project: Project) -> Iterator[Handler]:
    modules = [*dict.fromkeys([*project.modules, *project.matching(_DECORATES)])]
    for method in project.attributes_in(modules, *_KINDS):
        is_used = tree.call_of(method) or isinstance(tree.parent(method), cst.Decorator)
        if is_used and is_server(project, method.value) and not _is_passing_on(method):
            yield read_handler(project, "fastmcp", method.attr.value, method, method.value)
    for method in project.attributes("from_function"):
        kinds = [match[1] for match in map(_COMPONENT.fullmatch, project.qualified(method)) if match]
        if kinds and tree.call_of(method):
            yield read_handler(project, "fastmcp", kinds[0].lower(), method, None)
    for kind in _KINDS:
        for name in project.references(f"fastmcp.{kind}s.{kind}", f"{MIXIN}.mcp_{kind}"):
            if tree.call_of(name) or isinstance(tree.parent(name), cst.Decorator):
                yield read_handler(project, "fastmcp", kind, name, None)


def _is_passing_on(method: cst.Attribute) -> bool:
    """Whether this is a subclass's own `tool()`, or its like, handing its callers' options to the SDK."""
    call = tree.call_of(method)
    around = (each for each in tree.ancestors(method) if isinstance(each, cst.FunctionDef))
    is_override = (
        any(each.name.value == method.attr.value for each in around)
        and last_name(method.value.func if isinstance(method.value, cst.Call) else None) == "super"
    )
    return is_override and call is not None and any(each.star == "**" for each in call.args)


def selector(project: Project, handler: Handler) -> str:
    """The arguments by which a server's `enable` and `disable` find this component. Empty if they are not known."""
    given = given_name(handler)
    if given and not isinstance(given.value, cst.SimpleString):
        name = project.constant(given.value)
        return selecting(handler.kind, literal(name)) if isinstance(name, str) else ""
    if given:
        return selecting(handler.kind, tree.code(given.value))
    is_plain = handler.function and not (handler.call and any(each.star for each in handler.call.args))
    return selecting(handler.kind, literal(handler.function.name.value)) if handler.function and is_plain else ""


def selecting(kind: str, name: str) -> str:
    components = '"resource", "template"' if kind == "resource" else f'"{kind}"'
    return f"names={{{name}}}, components={{{components}}}"
