"""Change notifications reach clients of 2026-07-28 only through `subscriptions/listen`.

Such a client has no session to send `list_changed` or `resources/updated` on, so these are silently lost. The fix
serves `subscriptions/listen`, and publishes each change on its bus. The calls that send them stay, for older clients.

A server that sends none should not invite clients to keep a stream open for them. A low-level server gets
`promise_no_changes()`, which acknowledges the request, as clients may send it first thing, and ends it at once. An
`MCPServer` on HTTP gets the SDK's `subscriptions=False`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import (
    HIGH_LEVEL,
    LOW_LEVEL,
    SERVER_SESSION,
    constructor_bindings,
    is_a,
    is_test,
    is_unknown,
    was_legacy,
)
from codemods.model.flow import reads_of
from codemods.model.servers import passed_to, servers_for
from codemods.model.usage import in_product, product_modules, serves_http, strings
from codemods.model.versions import era
from codemods.outcome import Severity
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.install import can_set_up, set_up
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_EVENTS = {
    ("send_tool_list_changed", "ToolListChangedNotification"): "ToolsListChanged",
    ("send_resource_list_changed", "ResourceListChangedNotification"): "ResourcesListChanged",
    ("send_prompt_list_changed", "PromptListChangedNotification"): "PromptsListChanged",
    ("send_resource_updated", "ResourceUpdatedNotification"): "ResourceUpdated",
}
_EVENT_OF = {name: event for names, event in _EVENTS.items() for name in names}
_LISTEN, _DECLINE = "mcp_support.listen_for_changes", "mcp_support.promise_no_changes"
_MESSAGE = "This notification does not reach clients of 2026-07-28"
_REMEDY = "Publish the change on the server's subscription bus too."


@rule("MCP441", "change-notification", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    model, busy = model_of(project), set[cst.Call]()
    if not project.constructions(LOW_LEVEL, *HIGH_LEVEL):
        return
    subscribing = (each for each in model.handlers if each.kind == "subscribe_resource")
    listening = {server.call for each in subscribing for server in model.servers_of(each)}
    stored = in_product(project, project.references("mcp.types.SubscribeRequest"))
    listening.update(server for each in stored for server in servers_for(project, each, LOW_LEVEL))
    for notice in _notices(project):
        servers = servers_for(project, notice, *HIGH_LEVEL, LOW_LEVEL)
        busy.update(servers)
        if servers and not _is_published(project, notice, servers):
            severity: Severity = "error" if was_legacy(project, notice) else "warning"
            waiting = [each for each in servers if each not in listening and not _listens(project, each)]
            yield Hit(notice, _MESSAGE, _fix(project, notice, waiting), _REMEDY, severity)
    for server in in_product(project, project.constructions(LOW_LEVEL, *HIGH_LEVEL)):
        if server in busy or server in listening or era(project, server) != "legacy" or not _can_set(project, server):
            continue
        if project.is_instance(server, LOW_LEVEL):
            if not passed_to(project, server, _DECLINE) and not passed_to(project, server, "mcp_support.serve_listen"):
                message = "This server refuses `subscriptions/listen`, which clients of 2026-07-28 may open with"
                yield Hit(server, message, partial(_decline, server), severity="warning")
        elif serves_http(project, server) and not _has_bus_option(project, server) and not project.support:
            message = "This server would invite clients to keep a stream open for changes that it never sends"
            yield Hit(server, message, partial(_decline, server), severity="warning")


def _notices(project: Project) -> Iterator[cst.Call]:
    """The calls that send a change notification, or that make one."""
    for attribute in project.attributes(*(send for send, _ in _EVENTS), anywhere=True) if project.modules else ():
        call, owner = tree.call_of(attribute), attribute.value
        if call and not is_test(project, call) and (is_a(project, owner, SERVER_SESSION) or is_unknown(project, owner)):
            yield call
    for module in product_modules(project, *(f"{send}{quote}" for send, _ in _EVENTS for quote in "'\"")):
        probes = (tree.enclosing(each, cst.Call) for each in strings(module, *(send for send, _ in _EVENTS)))
        methods = (read for each in probes if each and last_name(each.func) == "getattr" for read in reads_of(each))
        yield from filter(None, map(tree.call_of, methods))
    yield from in_product(project, project.calls_to(*(f"mcp.types.{model}" for _, model in _EVENTS)))


def _is_published(project: Project, notice: cst.Call, servers: list[cst.Call]) -> bool:
    function = scopes.function_of(notice)
    if "publish(" in (tree.code(function) if function else tree.module_of(notice).text) and project.support:
        return True
    if not was_legacy(project, notice) and project.paths_mentioning("ListenHandler", ".notify_", "subscriptions="):
        return True
    copying = (
        argument(each, "middleware") or passed_to(project, each, "mcp_support.serve_changes") for each in servers
    )
    return bool(project.support) and all(copying)


def _listens(project: Project, server: cst.Call) -> bool:
    is_given = _has_bus_option(project, server) or argument(server, "on_subscriptions_listen")
    return bool(is_given) or passed_to(project, server, _LISTEN)


def _can_set(project: Project, server: cst.Call) -> bool:
    if project.is_instance(server, LOW_LEVEL):
        return can_set_up(server)
    return bool(_initialisers(project, server))


def _initialisers(project: Project, server: cst.Call) -> list[cst.Call]:
    """The calls whose keywords reach `MCPServer`: this one, or the `super().__init__()` of the project's subclass."""
    own = [each for each in constructor_bindings(project, server) if tree.module_of(each).path not in project.support]
    calls = project.method_calls(HIGH_LEVEL, "__init__") if len(own) == 1 else ()
    return [each for each in calls if tree.contains(tree.statement(own[0]), each)] if own else [server]


def _has_bus_option(project: Project, server: cst.Call) -> bool:
    return any(argument(each, "subscriptions") for each in (server, *_initialisers(project, server)))


def _fix(project: Project, notice: cst.Call, servers: list[cst.Call]) -> Fix | None:
    spellings = [last_name(notice.func), *project.qualified(notice.func), *map(tree.code, project.sources(notice.func))]
    name, event = next(each for each in _EVENT_OF.items() if each[0] in " ".join(spellings))
    calls = [each for source in (notice, *notice.args) for each in tree.inside(source, cst.Call)]
    calls += [each for arg in notice.args for each in project.sources(arg.value) if isinstance(each, cst.Call)]
    is_sent = name.startswith("send_")
    uri = argument(notice, "uri", 0) if is_sent else next(filter(None, (argument(e, "uri") for e in calls)), None)
    send = notice if is_sent else _sending(notice)
    is_visible = uri and send and scopes.function_of(uri) is scopes.function_of(send)
    if not send or (event == "ResourceUpdated" and not is_visible) or not all(_can_set(project, e) for e in servers):
        return None
    return partial(_publish, send, event, uri.value if uri else None, servers)


def _sending(made: cst.CSTNode) -> cst.Call | None:
    for read in reads_of(made):
        call = tree.enclosing(read, cst.Call)
        if call and last_name(call.func) == "send_notification":
            return call
        if call and last_name(call.func) == "ServerNotification":
            return _sending(call)
    return None


def _publish(
    send: cst.Call, kind: str, uri: cst.BaseExpression | None, servers: list[cst.Call], editor: Editor
) -> None:
    for server in servers:
        if editor.project.is_instance(server, LOW_LEVEL):
            set_up(editor, server, _LISTEN)
        else:
            for call in _initialisers(editor.project, server):
                editor.add_argument(call, f"subscriptions={editor.name('mcp_support.change_bus', call)}")
    event = f"{editor.name(f'mcp.server.subscriptions.{kind}', send)}({f'str({tree.code(uri)})' if uri else ''})"
    function, line = scopes.scope_of(send), tree.statement(send)
    goes_on = isinstance(line, cst.SimpleStatementLine) and isinstance(line.body[-1], cst.Expr | cst.Assign)
    if isinstance(function, cst.FunctionDef) and function.asynchronous and goes_on:
        editor.insert_after(_once(send, uri), f"await {editor.name('mcp_support.change_bus', send)}.publish({event})")
    else:
        editor.wrap(send, "mcp_support.and_publish", event)


def _once(send: cst.Call, uri: cst.BaseExpression | None) -> cst.CSTNode:
    """The loop that tells one session after another, as the bus tells all its listeners; else the statement."""
    loop = tree.enclosing(send, cst.For)
    if not loop or scopes.function_of(loop) is not scopes.function_of(send):
        return tree.statement(send)

    def varies(node: cst.CSTNode) -> bool:
        names = filter(scopes.is_use, tree.inside(node, cst.Name))
        return any(loop and tree.contains(loop, each) for name in names for each in scopes.bindings(name))

    return loop if varies(send.func) and not (uri and varies(uri)) else tree.statement(send)


def _decline(server: cst.Call, editor: Editor) -> None:
    if editor.project.is_instance(server, LOW_LEVEL):
        set_up(editor, server, _DECLINE)
    else:
        editor.add_argument(_initialisers(editor.project, server)[0], "subscriptions=False")
