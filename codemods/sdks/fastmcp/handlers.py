"""The places where a function becomes a tool, a resource or a prompt."""

import re
from collections.abc import Callable, Iterator

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import literal
from codemods.model.classes import STANDALONE, is_test
from codemods.model.handlers import given_name, is_applied, read_handler, registrars
from codemods.model.parts import Handler
from codemods.model.sight import is_in_sight, known_functions
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.objects import is_server, server_calls
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

MIXIN = "fastmcp.contrib.mcp_mixin"
_KINDS = ("tool", "resource", "prompt")
_DECORATES = rb"@\w[\w.]*\.(?:tool|resource|prompt)\b"
_RETURNS_A_BARE_LIST = rb"-> *(?:[lL]ist|[tT]uple)(?:\[Any\])? *:"
_COMPONENT = re.compile(r"fastmcp\..*\.(?:Function)?(Tool|Resource|Prompt)(?:Template)?\.from_function")


@remembered
def handlers(project: Project) -> list[Handler]:
    return [*_find(project)] if importers(project) else []


def _find(project: Project) -> Iterator[Handler]:
    modules = [*dict.fromkeys([*project.modules, *project.matching(_DECORATES)])]
    for method in project.attributes_in(modules, *_KINDS):
        if is_server(project, method.value) and not _is_passing_on(method):
            for use in registrars(project, method):
                yield read_handler(project, "fastmcp", method.attr.value, use, method.value)
    for call, method in server_calls(project, "add_tool", "add_prompt"):
        if call.args and _plain_functions(project, call.args[0].value):
            yield read_handler(project, "fastmcp", method.attr.value.removeprefix("add_"), method, method.value)
    for server in project.calls_to(STANDALONE):
        tools = argument(server, "tools")
        lists = (
            (each for each in project.sources(tools.value) if isinstance(each, cst.List | cst.Tuple)) if tools else ()
        )
        for name in (element.value for each in lists for element in each.elements):
            if isinstance(name, cst.Name | cst.Attribute) and (functions := _plain_functions(project, name)):
                yield Handler("fastmcp", "tool", name, None, server, None, name, functions[0])
    for method in project.attributes("from_function"):
        kinds = [match[1] for match in map(_COMPONENT.fullmatch, project.qualified(method)) if match]
        if kinds and tree.call_of(method):
            yield read_handler(project, "fastmcp", kinds[0].lower(), method, None)
    for kind in _KINDS:
        for name in filter(tree.call_of, project.references(f"fastmcp.{kind}s.Function{kind.title()}")):
            yield read_handler(project, "fastmcp", kind, name, None)
        for name in project.references(f"fastmcp.{kind}s.{kind}", f"{MIXIN}.mcp_{kind}"):
            yield from [read_handler(project, "fastmcp", kind, name, None)] if is_applied(name) else ()


def _plain_functions(project: Project, node: cst.BaseExpression) -> list[cst.FunctionDef]:
    """The functions that an expression names, but for those that a decorator has made a component of."""
    functions = (each for each in project.definitions(node) if isinstance(each, cst.FunctionDef))
    return [each for each in functions if not any(re.search(r"tool|prompt", tree.code(d)) for d in each.decorators)]


def add_options(handler: Handler, options: str, editor: Editor, *, override: bool = False) -> None:
    """Adds keywords to a registration, or to a function in a server's `tools`. `override` is `Editor.replace`'s."""
    if handler.call:
        editor.add_argument(handler.call, options)
        return
    code = tree.code(handler.method) if override else editor.text(handler.method)
    made = (
        f"{editor.name('fastmcp.tools.Tool', handler.method)}.from_function({code}, " if handler.passed else f"{code}("
    )
    editor.replace(handler.method, f"{made}{options})", override=override)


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
    name = name_of(project, handler)
    return selecting(handler.kind, literal(name)) if name else ""


def selecting(kind: str, name: str) -> str:
    components = '"resource", "template"' if kind == "resource" else f'"{kind}"'
    return f"names={{{name}}}, components={{{components}}}"


def functions_of(project: Project, handler: Handler) -> list[cst.FunctionDef]:
    """Where a helper registers whatever it is given, any function near it may be meant."""
    return known_functions(project, handler) if is_in_sight(project, handler) else _any_function(project)


def may_hold(project: Project, handler: Handler, test: Callable[[cst.FunctionDef], bool]) -> bool:
    """Whether something may be true of a handler's function, as anything may of one that is not known."""
    return not is_in_sight(project, handler) or any(map(test, known_functions(project, handler)))


@remembered
def _any_function(project: Project) -> list[cst.FunctionDef]:
    """Of the modules that import no SDK, only those are parsed that show a return type which needs a fix."""
    modules = dict.fromkeys([*project.modules, *project.matching(_RETURNS_A_BARE_LIST)])
    taken = {each.function for each in handlers(project) if is_in_sight(project, each)}
    own = (each for each in modules if not project.layout.is_test(each.path))
    return [each for module in own for each in module.nodes(cst.FunctionDef) if each not in taken]


def old_handlers(project: Project, *kinds: str) -> list[Handler]:
    """Those of these kinds, outside tests, that may be written for a version before 4."""
    found = (each for each in handlers(project) if each.kind in kinds and not is_test(project, each.method))
    return [each for each in found if came_from(project, each.method) < 4]


def name_of(project: Project, handler: Handler) -> str | None:
    """What clients ask for a component by, if that is a constant: its name, or a resource's URI or template."""
    given = given_name(handler)
    is_plain = handler.function and not (handler.call and any(each.star for each in handler.call.args))
    name = project.constant(given.value) if given else handler.function and is_plain and handler.function.name.value
    return name if isinstance(name, str) else None
