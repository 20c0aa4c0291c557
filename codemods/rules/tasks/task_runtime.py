"""The experimental Tasks runtime is gone, and Tasks are an extension now.

`server.experimental` and `ctx.experimental` raise `AttributeError`. The SDK has nothing in their place, so the fix
writes a Tasks runtime into `mcp_support.py`, on the SDK's public `Extension` API.

It serves `io.modelcontextprotocol/tasks` to clients of 2026-07-28 and the old `tasks/*` methods to the others. Work
runs in the background, with status, cancellation, expiry and questions in mid-task, and a task belongs to its caller.
Running work lives in one process, so with several instances a caller has to stay on one.
"""

import json
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import LOW_LEVEL, REQUEST_CONTEXT, is_a, is_unknown
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_HANDLERS = {
    "get_task": "tasks/get",
    "get_task_result": "tasks/result",
    "list_tasks": "tasks/list",
    "cancel_task": "tasks/cancel",
}
_OF_A_REQUEST = ("run_task", "is_task", "task_metadata", "validate_task_mode", "validate_for_tool", "can_use_tool")


@rule("MCP421", "task-runtime", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for attribute in project.attributes("experimental", anywhere=True) if project.modules else ():
        owner, parent = attribute.value, tree.parent(attribute)
        member = parent.attr.value if isinstance(parent, cst.Attribute) else ""
        call = tree.call_of(parent) if parent else None
        is_vague = is_unknown(project, owner)
        if last_name(owner.func if isinstance(owner, cst.Call) else owner) in ("_mcp_server", "inner_server"):
            remedy = "Serve the tasks from a low-level `Server`, and run the fix again."
            yield Hit(attribute, "The SDK's Tasks runtime is gone", remedy=remedy)
        elif call and member == "enable_tasks" and (is_vague or is_a(project, owner, LOW_LEVEL)):
            yield Hit(attribute, "`server.experimental` is gone", partial(_enable, owner, call))
        elif parent and member == "task_support" and is_a(project, owner, LOW_LEVEL):
            yield Hit(attribute, "`server.experimental` is gone", partial(_enable, owner, parent))
        elif call and member in _HANDLERS and not call.args and is_a(project, owner, LOW_LEVEL):
            yield Hit(attribute, "`server.experimental` is gone", partial(_handle, owner, call))
        elif scopes.binder(attribute):
            continue
        elif is_a(project, owner, *REQUEST_CONTEXT) or (is_vague and member in _OF_A_REQUEST):
            yield Hit(attribute, "`ctx.experimental` is gone", partial(_request, attribute))


def _enable(server: cst.CSTNode, use: cst.CSTNode, editor: Editor) -> None:
    """Enabling again only returns the runtime."""
    arguments = ", ".join(map(editor.text, [server, *getattr(use, "args", ())]))
    editor.replace(use, f"{editor.name('mcp_support.enable_tasks', use)}({arguments})")


def _handle(server: cst.CSTNode, call: cst.Call, editor: Editor) -> None:
    method = json.dumps(_HANDLERS[last_name(call.func)])
    editor.replace(call, f"{editor.name('mcp_support.task_handler', call)}({editor.text(server)}, {method})")


def _request(attribute: cst.Attribute, editor: Editor) -> None:
    editor.replace(attribute, f"{editor.name('mcp_support.task_request', attribute)}({editor.text(attribute.value)})")
