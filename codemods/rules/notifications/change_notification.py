"""Change notifications reach clients of 2026-07-28 only through `subscriptions/listen`.

Such a client has no session to send `list_changed` or `resources/updated` on, so these are silently lost. A low-level
server does not even answer `subscriptions/listen` until it is given a handler, and clients may send it first thing.

The fix serves `subscriptions/listen`, and copies each change notification to its listeners. The calls that send them
stay as they are, and older clients still get them on their sessions.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, SERVER_SESSION, is_a, is_test, is_unknown, was_legacy
from codemods.model.servers import passed_to, servers_for
from codemods.model.versions import era
from codemods.rule import Hit, rule
from codemods.sdks.install import can_set_up, set_up
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_SENDS = ("send_tool_list_changed", "send_resource_list_changed", "send_prompt_list_changed", "send_resource_updated")
_REMEDY = "Publish the change on the server's subscription bus too."


@rule("MCP441", "change-notification", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    publishing = set()
    for send in _sends(project):
        servers = servers_for(project, send, *HIGH_LEVEL, LOW_LEVEL)
        publishing.update(servers)
        if waiting := [each for each in servers if not _publishes(project, each)]:
            is_fixable = all(_can_publish(project, each) for each in waiting)
            message = "This notification does not reach clients of 2026-07-28"
            severity = None if was_legacy(project, send) else "warning"
            yield Hit(send, message, partial(_publish, waiting) if is_fixable else None, _REMEDY, severity)  # type: ignore[arg-type]
    for server in project.constructions(LOW_LEVEL):
        if server in publishing or is_test(project, server) or era(project, server) != "legacy":
            continue
        if can_set_up(server) and not passed_to(project, server, "mcp_support.serve_listen"):
            message = "This server refuses `subscriptions/listen`, which clients of 2026-07-28 may open with"
            yield Hit(server, message, partial(_listen, server), severity="warning")


def _sends(project: Project) -> Iterator[cst.Call]:
    for attribute in project.attributes(*_SENDS, anywhere=True) if project.modules else ():
        call, owner = tree.call_of(attribute), attribute.value
        if call and not is_test(project, call) and (is_a(project, owner, SERVER_SESSION) or is_unknown(project, owner)):
            yield call
    names = ("ToolListChanged", "ResourceListChanged", "PromptListChanged", "ResourceUpdated")
    made = project.calls_to(*(f"mcp.types.{name}Notification" for name in names))
    yield from (call for call in made if not is_test(project, call))


def _publishes(project: Project, server: cst.Call) -> bool:
    if argument(server, "subscriptions") or argument(server, "on_subscriptions_listen"):
        return True
    is_ported = not was_legacy(project, server)
    if is_ported and project.paths_mentioning("ListenHandler", ".notify_tools_changed", ".notify_resource"):
        return True
    return passed_to(project, server, "mcp_support.serve_changes")


def _can_publish(project: Project, server: cst.Call) -> bool:
    if project.is_instance(server, LOW_LEVEL):
        return can_set_up(server)
    classes = [each for each in project.definitions(server.func) if isinstance(each, cst.ClassDef)]
    own = [each for each in classes if tree.module_of(each).path not in project.support]
    return not argument(server, "middleware") and not any(scopes.members(each, "__init__") for each in own)


def _publish(servers: list[cst.Call], editor: Editor) -> None:
    for server in servers:
        if editor.project.is_instance(server, LOW_LEVEL):
            set_up(editor, server, "mcp_support.serve_changes")
        else:
            bus, publish = (editor.name(f"mcp_support.{name}", server) for name in ("change_bus", "publish_changes"))
            editor.add_argument(server, f"subscriptions={bus}")
            editor.add_argument(server, f"middleware=[{publish}({bus})]")


def _listen(server: cst.Call, editor: Editor) -> None:
    set_up(editor, server, "mcp_support.serve_listen")
