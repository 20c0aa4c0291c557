"""A client's `session.experimental` is gone.

The fix sends the same task requests through `LegacyTaskClient` in `mcp_support.py`. The session still shakes hands, so
it keeps speaking the Tasks of 2025-11-25, which a rewritten or shimmed server goes on serving.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CLIENT_SESSION, is_a, is_unknown
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_REQUESTS = ("call_tool_as_task", "get_task", "get_task_result", "list_tasks", "cancel_task", "poll_task")


@rule("MCP423", "task-client", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for attribute in project.attributes("experimental", anywhere=True) if project.modules else ():
        parent = tree.parent(attribute)
        call = tree.call_of(parent) if isinstance(parent, cst.Attribute) and parent.attr.value in _REQUESTS else None
        is_awaited = call is not None and isinstance(tree.parent(call), cst.Await | cst.For)
        if is_a(project, attribute.value, CLIENT_SESSION) or (is_awaited and is_unknown(project, attribute.value)):
            yield Hit(attribute, "`session.experimental` is gone", partial(_client, attribute))
    for call in project.constructions(CLIENT_SESSION):
        if handlers := argument(call, "experimental_task_handlers"):
            yield Hit(handlers, "`experimental_task_handlers` is gone", partial(_declare, handlers))


def _client(attribute: cst.Attribute, editor: Editor) -> None:
    client = editor.name("mcp_support.LegacyTaskClient", attribute)
    editor.replace(attribute, f"{client}({editor.text(attribute.value)})")


def _declare(handlers: cst.Arg, editor: Editor) -> None:
    declare = editor.name("mcp_support.declare_tasks", handlers)
    editor.replace(handlers, f"middleware={declare}({editor.text(handlers.value)})")
