"""A `fastmcp` server tells of a change on the session, which clients of 2026-07-28 do not have.

They hear of changes through `subscriptions/listen`, which `fastmcp` 4 feeds from `notify_tools_changed()` and its like.
`ctx.send_tool_list_changed()` is gone, and a notification sent on the session is silently lost. The fix calls
`announce_tools_changed(ctx)` and its like from the project's `mcp_support.py`, which reach clients of both eras.

`fastmcp` 2 also sent these notifications by itself, when a tool added, removed, enabled or disabled a component. For
such a server the fix adds the middleware `AnnounceListChanges`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import replace
from codemods.model.classes import is_test
from codemods.model.questions import SERVERS
from codemods.model.servers import servers_for
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import generation, is_native
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.objects import calls_named, is_context, probes, server_calls
from codemods.sdks.fastmcp.servers import has, lead, servers_of, servers_running
from codemods.sdks.install import can_set_up
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_MIDDLEWARE = "mcp_support.AnnounceListChanges"
_SENDS = {
    "send_tool_list_changed": "announce_tools_changed",
    "send_resource_list_changed": "announce_resources_changed",
    "send_prompt_list_changed": "announce_prompts_changed",
    "send_resource_updated": "announce_resource_updated",
}
_NOTIFICATIONS = {
    "ToolListChangedNotification": "announce_tools_changed",
    "ResourceListChangedNotification": "announce_resources_changed",
    "PromptListChangedNotification": "announce_prompts_changed",
    "ResourceUpdatedNotification": "announce_resource_updated",
}
_CHANGES = ("add_tool", "remove_tool", "add_resource", "add_template", "add_prompt")
_MESSAGE = "This notification does not reach clients of 2026-07-28"
_REMEDY = "Call the server's `notify_tools_changed()`, or its like, beside it."


@rule("MCP503", "list-changed", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call, method in calls_named(project, *_SENDS, "send_notification", anywhere=True):
        function, uri = _announcement(project, call, method.attr.value)
        if not function or is_test(project, call) or _is_published(project, call):
            continue
        context = _context(project, method.value)
        if context and (uri or function != "announce_resource_updated"):
            yield Hit(call, _MESSAGE, partial(_announce, call, function, [context, *filter(None, [uri])]))
        elif servers_running(project, call) and not servers_for(project, call, *SERVERS):
            yield Hit(call, _MESSAGE, remedy=_REMEDY)
    for name in probes(project, *_SENDS):
        if generation(project, name) != 4:
            yield Hit(name, "A context no longer has this method", partial(replace, name, '"session"'))
    for change in _changes(project):
        running = [each for each in model_of(project).handlers_running(change) if each.kind == "tool"]
        servers = dict.fromkeys(server for each in running for server in servers_of(project, each))
        if waiting := [each for each in servers if can_set_up(each) and not has(project, each, _MIDDLEWARE)]:
            yield Hit(change, "Clients are no longer told of this change by themselves", partial(_watch, waiting))


def _announcement(project: Project, call: cst.Call, method: str) -> tuple[str, cst.BaseExpression | None]:
    """The support function that does what a call does, and the URI for it."""
    if method in _SENDS:
        uri = argument(call, "uri", 0)
        return _SENDS[method], uri.value if uri else None
    sent = [source for each in call.args[:1] for source in project.sources(each.value)]
    made = [each for source in sent for each in tree.inside(source, cst.Call)]
    function = next((_NOTIFICATIONS[name] for each in made if (name := last_name(each.func)) in _NOTIFICATIONS), "")
    uri = next(filter(None, (argument(each, "uri") for each in made if tree.contains(call, each))), None)
    return function, uri.value if uri else None


def _is_published(project: Project, call: cst.Call) -> bool:
    scope = tree.module_of(call).text if is_native(project, call) else tree.code(scopes.function_of(call) or call)
    return any(f".notify_{kind}" in scope for kind in ("tools_", "resource", "prompts_"))


def _context(project: Project, owner: cst.BaseExpression) -> cst.BaseExpression | None:
    """`ctx` for `ctx`, `ctx.session` and `ctx.request_context.session`."""
    while isinstance(owner, cst.Attribute) and owner.attr.value in ("session", "request_context"):
        owner = owner.value
    return owner if is_context(project, owner) else None


def _changes(project: Project) -> list[cst.CSTNode]:
    """What `fastmcp` 2 announced, if a tool did it."""
    found: list[cst.CSTNode] = [call for call, _ in server_calls(project, *_CHANGES)]
    found += [call for call, _ in calls_named(project, "enable", "disable") if not call.args]
    found += [each.function or each.method for each in handlers(project) if each.decorator]
    found += [each.method for each in handlers(project) if each.server and not each.decorator]
    inside = (each for each in found if scopes.function_of(each) and not is_test(project, each))
    return [each for each in inside if generation(project, each) == 2]


def _announce(call: cst.Call, function: str, arguments: list[cst.BaseExpression], editor: Editor) -> None:
    name = editor.name(f"mcp_support.{function}", call)
    editor.replace(call, f"{name}({', '.join(map(editor.text, arguments))})")


def _watch(servers: list[cst.Call], editor: Editor) -> None:
    for server in servers:
        lead(editor, server, _MIDDLEWARE)
