"""Finding the `fastmcp` servers that run a piece of code, and giving them middleware and extensions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import STANDALONE, constructor_bindings, is_test
from codemods.model.flow import reads_of
from codemods.model.parts import Handler
from codemods.model.servers import is_same_server, servers_for
from codemods.model.usage import product_paths
from codemods.sdks.fastmcp.generation import importers
from codemods.sdks.fastmcp.objects import calls_named, is_server, server_calls
from codemods.sdks.install import can_set_up, name_server
from codemods.surface.tables import surfaces_for
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project

SETTINGS = (
    *("host", "port", "log_level", "debug", "sse_path", "message_path", "streamable_http_path"),
    *("json_response", "stateless_http"),
)

OPENAPI_SERVERS = ("fastmcp.server.openapi.FastMCPOpenAPI", "fastmcp.experimental.server.openapi.FastMCPOpenAPI")
PROXY_SERVERS = ("fastmcp.server.proxy.FastMCPProxy", "fastmcp.server.providers.proxy.FastMCPProxy")

_TRANSFORMS = (
    *("WholeToolDocstrings", "WholePromptDocstrings", "UncutDocstrings", "OpenSchemas"),
    *("PlainResources", "SchemasOfResults", "JsonResults", "TextResults"),
)
_SERVES = ("run", "run_async", "run_http_async", "http_app", "sse_app", "streamable_http_app")
_FACTORIES = ("from_openapi", "from_fastapi", "as_proxy")
_PROXY = "fastmcp.server.create_proxy"
_IMPORT = "mcp_support.import_components"


def all_servers(project: Project) -> list[cst.Call]:
    return [*project.constructions(STANDALONE), *factory_calls(project)] if importers(project) else []


@remembered
def factory_calls(project: Project) -> list[cst.Call]:
    """Servers made by `FastMCP.from_openapi()` and its like, which pass their other keywords to the constructor."""
    made = [call for call, method in calls_named(project, *_FACTORIES) if project.refers_to(method.value, STANDALONE)]
    return [*made, *project.calls_to(_PROXY, *OPENAPI_SERVERS, *PROXY_SERVERS)]


def constructor_calls(project: Project) -> list[cst.Call]:
    """Each call whose keywords reach `FastMCP.__init__`."""
    direct = [call for call in project.constructions(STANDALONE) if passes_keywords_on(project, call)]
    inherited = [call for call in project.method_calls(STANDALONE, "__init__") if not project.definitions(call.func)]
    return [*direct, *inherited, *factory_calls(project)]


def own_constructors(project: Project, call: cst.Call) -> list[cst.FunctionDef]:
    defined = map(tree.parent, constructor_bindings(project, call))
    return [each for each in defined if isinstance(each, cst.FunctionDef)]


def own_keywords(project: Project, call: cst.Call) -> set[str]:
    """The keywords that the project's own constructors, or a factory, take for themselves."""
    own = {each.name.value for function in own_constructors(project, call) for each in parameters(function)}
    name = last_name(call.func)
    signatures = filter(
        None, (each.method(STANDALONE, name) for each in surfaces_for(STANDALONE) if name in _FACTORIES)
    )
    is_proxy = project.refers_to(call.func, _PROXY)
    return (
        own | {each for found in signatures for each in found.parameters} | ({"target", "mode"} if is_proxy else set())
    )


def passes_keywords_on(project: Project, call: cst.Call) -> bool:
    """Whether each constructor of the project's own that a call goes through leaves its `**kwargs` alone."""
    rests = [each.params.star_kwarg for each in own_constructors(project, call)]
    uses = [tree.parent(use) for rest in rests if rest for use in scopes.uses(rest.name)]
    return all(rests) and len(uses) == len(rests) and all(isinstance(each, cst.Arg) for each in uses)


def servers_running(project: Project, node: cst.CSTNode) -> list[cst.Call]:
    made = [each for each in factory_calls(project) if is_test(project, each) == is_test(project, node)]
    return with_parents(project, servers_for(project, node, STANDALONE) or made)


def owners_of(project: Project, handlers: Iterable[Handler]) -> Iterator[cst.Call]:
    """The servers that the handlers may be registered on."""
    for handler in handlers:
        known = made_by(project, handler.server) if handler.server else []
        known = [*known, *_adopters(project).get(handler.function, ())]
        if real := [each for each in known or servers_running(project, handler.method) if not _is_scratch(each)]:
            yield from real
        elif known and not is_test(project, handler.method):
            yield from (each for each in all_servers(project) if not _is_scratch(each))


@remembered
def _adopters(project: Project) -> dict[cst.CSTNode | None, list[cst.Call]]:
    """The servers that are handed a function which another's decorator may have made a component of."""
    found: dict[cst.CSTNode | None, list[cst.Call]] = defaultdict(list)
    for call, method in server_calls(project, "add_tool", "add_prompt", "add_resource", "add_template"):
        for function in project.definitions(call.args[0].value) if call.args else ():
            found[function] += made_by(project, method.value)
    return dict(found)


def _is_scratch(server: cst.Call) -> bool:
    """Whether a function makes a server only to decorate with it, so that no client can reach it."""
    uses = [last_name(tree.parent(each)) for each in reads_of(server)]
    return bool(scopes.function_of(server) and uses) and {*uses} <= {"tool", "resource", "prompt"}


def outermost(project: Project, servers: Iterable[cst.Call]) -> list[cst.Call]:
    """Those that clients reach: the servers themselves, or the ones that they are part of."""
    children = {each for _, child in compositions(project) for each in made_by(project, child)}
    served = {each for _, each in servings(project)}
    real = (each for each in with_parents(project, servers) if not _is_scratch(each))
    return [each for each in real if each not in children or each in served]


@remembered
def servings(project: Project) -> list[tuple[cst.Call, cst.Call]]:
    """Each call that serves a server, with the call that made the server."""
    calls = ((call, method) for call, method in server_calls(project, *_SERVES) if not is_test(project, call))
    return [(call, server) for call, method in calls for server in made_by(project, method.value)]


def servers_of(project: Project, handler: Handler) -> list[cst.Call]:
    """The servers that a handler is registered on, and those that they are part of."""
    return with_parents(project, dict.fromkeys(owners_of(project, [handler])))


@remembered
def made_by(project: Project, server: cst.CSTNode) -> list[cst.Call]:
    factories = [each for each in project.sources(server) if isinstance(each, cst.Call)]
    return project.origins(server, STANDALONE) or [each for each in factories if each in factory_calls(project)]


@remembered
def compositions(project: Project) -> list[tuple[cst.BaseExpression, cst.BaseExpression]]:
    """Each parent, with an argument that may be a server mounted on it or imported into it."""
    calls = server_calls(project, "mount", "import_server")
    pairs = [(method.value, each.value) for call, method in calls for each in call.args[:2]]
    copies = project.calls_to(_IMPORT, "mcp_support.mount_renamed")
    pairs += [(call.args[0].value, call.args[1].value) for call in copies if len(call.args) > 1]
    return [(parent, child) for parent, child in pairs if not is_test(project, parent)]


def with_parents(project: Project, servers: Iterable[cst.Call]) -> list[cst.Call]:
    found, pairs = [*servers], compositions(project)
    for server in found:
        parents = (parent for parent, child in pairs if server in made_by(project, child))
        found += dict.fromkeys(each for parent in parents for each in made_by(project, parent) if each not in found)
    return found


@remembered
def has(project: Project, server: cst.Call, cls: str) -> bool:
    """Whether a server is given an instance of a class, by its constructor or by a later call."""
    for made in project.constructions(cls):
        if tree.contains(server, made) or any(made in project.sources(each.value) for each in server.args):
            return True
    return any(_may_be(project, each, server) for each in _given(project, cls))


@remembered
def _given(project: Project, cls: str) -> list[cst.BaseExpression]:
    """The servers, as the code names them, that a call gives an instance of a class."""
    calls = calls_named(project, "add_middleware", "add_extension", "add_transform", "insert")
    owners = (method.value for call, method in calls if call.args and project.is_instance(call.args[-1].value, cls))
    parts = ("middleware", "local_provider")
    return [each.value if isinstance(each, cst.Attribute) and each.attr.value in parts else each for each in owners]


def _may_be(project: Project, node: cst.CSTNode, server: cst.Call) -> bool:
    if is_same_server(project, node, server):
        return True
    return is_server(project, node) and not made_by(project, node)


def follow(editor: Editor, server: cst.Call, method_call: str) -> None:
    """Calls a method of a server as soon as it exists. See `can_set_up`."""
    editor.insert_after(server, f"{name_server(editor, server)}.{method_call}")


def lacking(
    project: Project, part: str, servers: Iterable[cst.Call], message: str, arguments: str = ""
) -> Iterator[tuple[cst.CSTNode, str, Fix | None, str]]:
    """The fields of a finding for each server, outside tests, that has no instance of this support class yet."""
    cls, install = f"mcp_support.{part}", _transform if part in _TRANSFORMS else lead
    for server in dict.fromkeys(servers):
        if not is_test(project, server) and not has(project, server, cls):
            fix = partial(install, server=server, cls=cls, arguments=arguments) if can_set_up(server) else None
            yield server.func, message, fix, "Assign the server to a variable on a line of its own, and fix again."


def lead(editor: Editor, server: cst.Call, cls: str, arguments: str = "") -> None:
    """Puts middleware before any that the server is made with, or may be. See `can_set_up`."""
    is_open = own_constructors(editor.project, server) or any(each.star for each in server.args)
    is_first = is_open or argument(server, "middleware") or cls.endswith(".SuspendOnQuestions")
    method = "middleware.insert(0, " if is_first else "add_middleware("
    follow(editor, server, f"{method}{editor.name(cls, server)}({arguments}))")


def _transform(editor: Editor, server: cst.Call, cls: str, arguments: str) -> None:
    """Nearest to the server's components, where code that took them from a manager now finds them."""
    has_others = any(argument(server, each) for each in ("transforms", "tool_transformations"))
    has_others = has_others or bool(product_paths(editor.project, "._tool_manager", "._prompt_manager"))
    follow(editor, server, f"{'local_provider.' * has_others}add_transform({editor.name(cls, server)}({arguments}))")
