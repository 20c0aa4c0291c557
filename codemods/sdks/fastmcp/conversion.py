"""Which handlers relied on how `fastmcp` 2 ran them and converted their values."""

import re

import libcst as cst

from codemods.model.classes import is_test
from codemods.model.flow import mentions
from codemods.model.handlers import is_wrapped
from codemods.model.parts import Handler
from codemods.model.sight import is_closed, starts_plain
from codemods.model.usage import body_around, product_mentioning
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import came_from
from codemods.sdks.fastmcp.objects import is_server
from codemods.sdks.fastmcp.results import returns
from codemods.sdks.install import can_wrap
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_ACCEPTED = {"resource": r"str|bytes|ResourceResult", "prompt": r"str|[lL]ist\[(?:str|Message)\]|PromptResult"}

ON_THE_LOOP = "run_in_thread=False"

_READS_OPTIONS = ("from_function", "add_tool")
_NEEDS_A_THREAD = ("asyncio.run", ".run_until_complete", "from_thread.run", "from_thread.run_sync", "sync_playwright")
_ALLOWS_FOR_A_LOOP = re.compile(r"get_running_loop|is_running|Thread")


def ran_on_the_loop(project: Project, where: cst.CSTNode, function: cst.FunctionDef | None) -> bool:
    """Whether a handler, which may be unknown, is synchronous and would move to a thread."""
    if is_test(project, where) or came_from(project, where) != 2:
        return False
    return not function or (starts_plain(project, function) and function not in _needing_a_thread(project))


@remembered
def _needing_a_thread(project: Project) -> set[cst.FunctionDef | None]:
    """The handlers that start a loop, which fails on the server's. If they ever worked, it was on a thread."""
    modules = product_mentioning(project, *(f"{each}(" for each in _NEEDS_A_THREAD))
    names = (name for each in _NEEDS_A_THREAD for module in modules for name in module.names(each.rpartition(".")[2]))
    starts = (each for each in map(tree.reference, names) if tree.code(each).endswith(_NEEDS_A_THREAD))
    failing = (each for each in starts if not _ALLOWS_FOR_A_LOOP.search(body_around(each)))
    return {handler.function for each in failing for handler in model_of(project).handlers_running(each)}


def takes_options(project: Project, handler: Handler) -> bool:
    """False where a subclass's own `tool()` takes none, or a function replaces it. They go into that one's call."""
    if isinstance(handler.method, cst.Attribute) and handler.method.attr.value == "tool" and _is_replaced(project):
        return False
    overrides = (each for each in project.definitions(handler.method) if isinstance(each, cst.FunctionDef))
    return handler.method is handler.passed or all(each.params.star_kwarg for each in overrides)


@remembered
def _is_replaced(project: Project) -> bool:
    assigned = (each for each in project.attributes("tool") if scopes.binder(each) and not is_test(project, each))
    return any(is_server(project, each.value) for each in assigned)


def inherits_options(project: Project, handler: Handler) -> bool:
    """Since 3, `tool()` leaves its options on the function, where a later registration without any finds them."""
    is_bare = handler.call and len(handler.call.args) == 1 and last_name(handler.method) in _READS_OPTIONS
    if not (is_bare and handler.kind == "tool" and handler.function):
        return False
    tools = [each for each in model_of(project).registered[handler.function] if each.kind == "tool"]
    others = (each.method for each in tools if last_name(each.method) not in (*_READS_OPTIONS, "FunctionTool"))
    return not all(_follows(each, handler.method) for each in others)


def _follows(node: cst.CSTNode, other: cst.CSTNode) -> bool:
    is_near = tree.module_of(node) is tree.module_of(other) and scopes.function_of(node) is scopes.function_of(other)
    return is_near and tree.extent(node) > tree.extent(other)


def moves_to_a_thread(project: Project, handler: Handler) -> bool:
    is_open = handler.kind == "tool" and not handler.option("run_in_thread") and takes_options(project, handler)
    return is_open and ran_on_the_loop(project, handler.method, _function(project, handler))


def _function(project: Project, handler: Handler) -> cst.FunctionDef | None:
    """An `async def` may be only one of the functions that get here."""
    is_doubtful = handler.function and handler.function.asynchronous and not is_closed(project, handler)
    return None if is_doubtful else handler.function


def gets_wrapper(project: Project, handler: Handler) -> bool:
    """Whether a handler's function is, or will be, behind this rule's wrapper."""
    if handler.kind == "tool" or is_kept_by_transform(project, handler):
        return False
    is_due = needs_wrapper(project, handler) and not is_of_two_kinds(project, handler)
    return is_due or is_wrapped(project, handler, wrapper_for(handler))


def is_of_two_kinds(project: Project, handler: Handler) -> bool:
    """Then a wrapper among the function's decorators would change what its other registration gets."""
    others = model_of(project).registered[handler.function] if handler.function else []
    return any(each.kind != handler.kind for each in others)


def is_kept_by_transform(project: Project, handler: Handler) -> bool:
    """Where tests call the `fn` of listed resources, it has to stay as it is. One that takes a context is not plain."""
    takes_context = handler.function and "Context" in tree.code(handler.function.params)
    is_plain = handler.kind == "resource" and not takes_context and came_from(project, handler.method) == 2
    return is_plain and any(b".fn(" in project.files[each] for each in project.paths_mentioning("get_resources("))


def wrapper_for(handler: Handler) -> str:
    return f"mcp_support.plain_{handler.kind}"


def needs_wrapper(project: Project, handler: Handler) -> bool:
    function = handler.function
    if needs_conversion(project, handler):
        return True
    if not can_wrap(handler) or not ran_on_the_loop(project, handler.method, function):
        return False
    is_alone = function and [*function.decorators] == [handler.decorator]
    return not (function and is_alone and not mentions(project, function))


def needs_conversion(project: Project, handler: Handler) -> bool:
    function = handler.function
    if not can_wrap(handler):
        return False
    if function and _is_refused(project, handler.kind, function):
        return True
    if came_from(project, handler.method) != 2 or is_test(project, handler.method):
        return False
    return not (function and _is_accepted(project, handler.kind, function))


def _is_accepted(project: Project, kind: str, function: cst.FunctionDef) -> bool:
    declared = tree.code(function.returns.annotation) if function.returns else ""
    if declared:
        return re.fullmatch(_ACCEPTED[kind], declared) is not None and "PromptResult" not in declared
    return all(project.values(each) == {Instance("str")} for each in returns(function))


def _is_refused(project: Project, kind: str, function: cst.FunctionDef) -> bool:
    """Whether the function plainly returns what `fastmcp` 4 fails on, whichever version it was written for."""
    values = returns(function)
    if kind == "resource":
        made = (value.cls for each in values for value in project.values(each) if isinstance(value, Instance))
        return any(isinstance(cls, cst.ClassDef) and "pydantic.BaseModel" in project.lineage(cls) for cls in made)
    items = [item.value for each in values if isinstance(each, cst.List | cst.Tuple) for item in each.elements]
    return any(
        isinstance(each, cst.Dict) or project.is_instance(each, "mcp.types.PromptMessage") for each in [*values, *items]
    )
