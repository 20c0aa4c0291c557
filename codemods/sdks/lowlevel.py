"""The model's parts in code for the low-level `Server`."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, is_a, is_unknown
from codemods.model.flow import is_known_at
from codemods.model.handlers import read_handler
from codemods.model.model import Adapter
from codemods.model.parts import Handler
from codemods.model.questions import questions
from codemods.model.servers import registered_on, servers_for, variable_of
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, dotted, last_name
from codemods.syntax.project import Project


class Route(NamedTuple):
    method: str
    params: str
    result: str = ""
    """Empty where the result holds nothing."""
    field: str = ""
    """Of the result, for what a decorated function returned."""
    arguments: tuple[str, ...] = ()
    """The fields of the params that a decorated function was given."""


_PAGE = "PaginatedRequestParams"
METHODS = {
    "list_tools": Route("tools/list", _PAGE, "ListToolsResult", "tools"),
    "call_tool": Route("tools/call", "CallToolRequestParams", "CallToolResult", "content", ("name", "arguments or {}")),
    "list_prompts": Route("prompts/list", _PAGE, "ListPromptsResult", "prompts"),
    "get_prompt": Route("prompts/get", "GetPromptRequestParams", "GetPromptResult", "", ("name", "arguments")),
    "list_resources": Route("resources/list", _PAGE, "ListResourcesResult", "resources"),
    "list_resource_templates": Route(
        "resources/templates/list", _PAGE, "ListResourceTemplatesResult", "resource_templates"
    ),
    "read_resource": Route("resources/read", "ReadResourceRequestParams", "ReadResourceResult", "contents", ("uri",)),
    "subscribe_resource": Route("resources/subscribe", "SubscribeRequestParams", arguments=("uri",)),
    "unsubscribe_resource": Route("resources/unsubscribe", "UnsubscribeRequestParams", arguments=("uri",)),
    "set_logging_level": Route("logging/setLevel", "SetLevelRequestParams", arguments=("level",)),
    "completion": Route(
        "completion/complete", "CompleteRequestParams", "CompleteResult", "completion", ("ref", "argument", "context")
    ),
    "progress_notification": Route(
        "notifications/progress",
        "ProgressNotificationParams",
        arguments=("progress_token", "progress", "total", "message"),
    ),
}
_BY_METHOD = {route.method: name for name, route in METHODS.items()}
_KEYWORDS = {name for name, route in METHODS.items() if route.result}
"""The others warn that they are deprecated, or need a line of their own."""
_AS_DECORATOR = rf"\.(?:{'|'.join(METHODS)})\(\s*(?:validate_input[^)]*)?\)(?:\(|\s*(?:#|@|async |def ))".encode()
_KINDS = {"call_tool": "tool", "read_resource": "resource", "get_prompt": "prompt"}


def _handlers(project: Project) -> Iterator[Handler]:
    yield from _decorated(project)
    adding = project.matching(rb"\.add_(?:request|notification)_handler\(")
    for method in project.attributes_in(adding, "add_request_handler", "add_notification_handler"):
        if (call := tree.call_of(method)) and (route := argument(call, "method", 0)):
            name, passed = _BY_METHOD.get(str(project.constant(route.value))), argument(call, "handler", 2)
            if name and passed:
                yield _native(project, name, method, call, method.value, passed.value)
    for call in project.constructions(LOW_LEVEL):
        for each in call.args:
            if each.keyword and (kind := each.keyword.value.removeprefix("on_")) in METHODS:
                yield _native(project, kind, each.keyword, call, call, each.value)


def _native(
    project: Project,
    name: str,
    method: cst.Attribute | cst.Name,
    call: cst.Call,
    server: cst.BaseExpression,
    passed: cst.BaseExpression,
) -> Handler:
    if isinstance(server, cst.Call) and project.refers_to(server.func, "mcp_support.extra_handlers"):
        server = server.args[0].value
    inner = passed
    while isinstance(inner, cst.Call) and inner.args and "mcp_support." in str(project.qualified(inner.func)):
        inner = inner.args[0].value
    defined = [each for each in project.definitions(inner) if isinstance(each, cst.FunctionDef)]
    earlier = [each for each in defined if tree.span(each).end <= tree.span(passed).start]
    function = (earlier or defined)[-1] if defined else None
    return Handler("low-level", _KINDS.get(name, name), method, call, server, None, passed, function)


def is_decorator(handler: Handler) -> bool:
    """Whether a handler still has the form of 1.x. The next pass of a fix finds it native."""
    return handler.flavour == "low-level" and last_name(handler.method) in METHODS


@remembered
def _decorated(project: Project) -> list[Handler]:
    return [*_find_decorated(project)]


def _find_decorated(project: Project) -> Iterator[Handler]:
    """An object of unknown type counts as a server, where only a server's method could be used in this way."""
    for method in project.attributes_in(project.matching(_AS_DECORATOR), *METHODS):
        call, name, server = tree.call_of(method), method.attr.value, method.value
        if call is None or not (isinstance(tree.parent(call), cst.Decorator) or tree.call_of(call)):
            continue
        outer = server.value if isinstance(server, cst.Attribute) and last_name(server) == "_mcp_server" else None
        if outer and is_a(project, outer, *HIGH_LEVEL):
            yield read_handler(project, "low-level", _KINDS.get(name, name), method, outer)
        elif is_a(project, server, LOW_LEVEL) or (name != "completion" and _may_be_server(project, server)):
            yield read_handler(project, "low-level", _KINDS.get(name, name), method, server)


def _may_be_server(project: Project, server: cst.BaseExpression) -> bool:
    return is_unknown(project, server) and bool(project.constructions(LOW_LEVEL))


def is_inner(handler: Handler) -> bool:
    """Whether it is registered on `mcp._mcp_server`. Its `server` is then the outer one."""
    return isinstance(handler.method, cst.Attribute) and handler.method.value is not handler.server


def table_of(editor: Editor, handler: Handler) -> str:
    """Code for the low-level server on which a handler goes."""
    assert handler.server
    server = editor.text(handler.server)
    if not is_inner(handler):
        return server
    editor.mix_in("TracksContext")
    return f"{editor.name('mcp_support.extra_handlers', handler.method)}({server})"


@remembered
def gathered_by(project: Project, server: cst.Call) -> list[Handler]:
    """The decorated handlers that become `on_*` arguments, in order, if the constructor can move below them all."""
    name, line = variable_of(server), tree.statement(server)
    block = [*getattr(tree.parent(line), "body", ())]
    decorated = (each for each in _decorated(project) if each.decorator and each.function in block)
    own = [each for each in decorated if dotted(each.server) == name]
    kinds = [last_name(each.method) for each in own]
    if not own or not name.isidentifier() or len({*kinds}) < len(kinds) or not {*kinds} <= _KEYWORDS:
        return []
    is_plain = project.refers_to(server.func, LOW_LEVEL) and not any(each.star for each in server.args)
    are_first = all(each.function and each.function.decorators[0] is each.decorator for each in own)
    names = [name, *(each.function.name.value for each in own if each.function)]
    are_unique = all(len(scopes.lookup(each, server)) == 1 for each in names)
    if not is_plain or not are_first or not are_unique or tree.inside(line, cst.Comment):
        return []
    own.sort(key=lambda each: tree.span(each.method))
    between = block[block.index(line) + 1 : block.index(own[-1].function) + 1]
    mine = {each.server for each in own}
    is_movable = not any(_needs(project, each, name, mine) for each in between)
    return own if between and is_movable and all(is_known_at(each.value, server) for each in server.args) else []


def _needs(project: Project, statement: cst.CSTNode, name: str, decorating: set[cst.BaseExpression | None]) -> bool:
    """Whether running a statement may use a variable: by name, through a function, or in a module that it imports."""
    home = scopes.function_of(statement)
    parts = (each for kind in (cst.Name, cst.Import, cst.ImportFrom) for each in tree.inside(statement, kind))
    for part in (each for each in parts if scopes.function_of(each) is home and each not in decorating):
        if not isinstance(part, cst.Name) or part.value == name:
            return True
        callees = project.definitions(part) if scopes.is_use(part) else ()
        if any(tree.module_of(each) is tree.module_of(part) and tree.inside(each, cst.Call) for each in callees):
            return True
    return False


ADAPTER = Adapter(
    "low-level",
    lambda project: project.constructions(LOW_LEVEL),
    _handlers,
    questions,
    lambda project, node: servers_for(project, node, LOW_LEVEL),
    lambda project, handler: registered_on(project, handler, LOW_LEVEL),
)
