"""`server.request_handlers` and `server.notification_handlers` are gone.

Handlers are now kept by method name and take `(ctx, params)`. The fix turns a store into `add_request_handler()`, a
membership test into `get_request_handler()`, and a look-up into `registered_handler()`, which tests can call with a
whole request as before.
"""

import json
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import LOW_LEVEL, seems
from codemods.rule import Hit, rule
from codemods.sdks.lowlevel import METHODS
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_ROUTES = {
    **{
        route.result.replace("Result", "Request") or route.params.removesuffix("Params"): (route.method, route.params)
        for route in METHODS.values()
    },
    "PingRequest": ("ping", "RequestParams"),
    "ListTasksRequest": ("tasks/list", "PaginatedRequestParams"),
    "GetTaskRequest": ("tasks/get", "GetTaskRequestParams"),
    "GetTaskPayloadRequest": ("tasks/result", "GetTaskPayloadRequestParams"),
    "CancelTaskRequest": ("tasks/cancel", "CancelTaskRequestParams"),
    "CancelledNotification": ("notifications/cancelled", "CancelledNotificationParams"),
    "InitializedNotification": ("notifications/initialized", "NotificationParams"),
    "RootsListChangedNotification": ("notifications/roots/list_changed", "NotificationParams"),
}
_REMEDY = "Use `add_request_handler()` and `get_request_handler()`, which take the method's name."


@rule("MCP304", "handler-table", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for table in project.attributes("request_handlers", "notification_handlers"):
        if last_name(table.value) != "_mcp_server" and seems(project, table.value, "server|srv|app", LOW_LEVEL):
            yield Hit(table, f"`Server.{table.attr.value}` is gone", _fix_for(project, table), _REMEDY)


def _fix_for(project: Project, table: cst.Attribute) -> Fix | None:
    match tree.parent(table):
        case cst.Subscript(slice=[cst.SubscriptElement(cst.Index(key))]) as entry if _route(project, key):
            handler = scopes.assigned(entry)
            if handler and isinstance(assignment := tree.parent(handler), cst.Assign):
                return partial(_store, table, key, assignment)
            return None if isinstance(tree.parent(entry), cst.Del) else partial(_look_up, table, key, entry)
        case cst.Attribute(attr=cst.Name("get")) as get if (call := tree.call_of(get)) and call.args:
            return partial(_look_up, table, call.args[0].value, call) if _route(project, call.args[0].value) else None
        case cst.ComparisonTarget(cst.In() | cst.NotIn()) as target:
            test = tree.parent(target)
            if isinstance(test, cst.Comparison) and len(test.comparisons) == 1 and _route(project, test.left):
                return partial(_test, table, test)
    return None


def _route(project: Project, key: cst.CSTNode) -> tuple[str, str] | None:
    names = [name.removeprefix("mcp.types.") for name in project.qualified(key)]
    return _ROUTES.get(names[0]) if len(names) == 1 else None


def _method(editor: Editor, key: cst.CSTNode) -> str:
    return json.dumps((_route(editor.project, key) or "?")[0])


def _store(table: cst.Attribute, key: cst.CSTNode, assignment: cst.Assign, editor: Editor) -> None:
    route, kind = _route(editor.project, key), table.attr.value.removesuffix("s")
    assert route
    handler = f"{editor.name('mcp_support.message_handler', key)}({editor.text(assignment.value)}, {editor.text(key)})"
    arguments = f"{_method(editor, key)}, {editor.name(f'mcp.types.{route[1]}', key)}, {handler}"
    editor.replace(assignment, f"{editor.text(table.value)}.add_{kind}({arguments})")
    if route[0] == "resources/subscribe":
        editor.insert_after(key, f"{editor.name('mcp_support.subscribe_listeners', key)}({editor.text(table.value)})")


def _look_up(table: cst.Attribute, key: cst.CSTNode, whole: cst.CSTNode, editor: Editor) -> None:
    server, method = editor.text(table.value), _method(editor, key)
    found = f"{editor.name('mcp_support.registered_handler', key)}({server}, {method})"
    if isinstance(whole, cst.Call):
        default = editor.text(whole.args[1].value) if whole.args[1:] else "None"
        found = f"{found} if {server}.get_{table.attr.value.removesuffix('s')}({method}) else {default}"
        found = found if isinstance(tree.parent(whole), cst.Assign) else f"({found})"
    editor.replace(whole, found)


def _test(table: cst.Attribute, test: cst.Comparison, editor: Editor) -> None:
    verdict = "is not None" if isinstance(test.comparisons[0].operator, cst.In) else "is None"
    getter = f"get_{table.attr.value.removesuffix('s')}({_method(editor, test.left)})"
    editor.replace(test, f"{editor.text(table.value)}.{getter} {verdict}")
