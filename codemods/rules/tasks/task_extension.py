"""Background tasks are an extension in `fastmcp` 4, which a server has to register.

A server with a `task=True` tool and no `TasksExtension` refuses to start. The fix registers it, and MCP006 declares
`fastmcp[tasks]`. Resources and prompts no longer take `task`; the fix removes it, and they run in the foreground.

Only clients of 2026-07-28 get tasks. An older client gets the result directly, and cannot call a tool whose mode is
`required` at all. `--unsafe-fixes` makes that `optional`, so that it also runs for a client that asks for no task.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import remove, replace
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, is_native
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.servers import follow, has, outermost, owners_of
from codemods.sdks.fastmcp.tasks import is_task, task_mode
from codemods.sdks.install import can_set_up
from codemods.syntax import tree
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project

_EXTENSION = "fastmcp_tasks.TasksExtension"
_SPELLINGS = (_EXTENSION, "fastmcp_tasks.extension.TasksExtension")


@rule("MCP502", "task-extension", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        option = handler.option("task")
        if handler.kind != "tool" and option:
            yield Hit(option, f"A {handler.kind} cannot be a task any more", partial(remove, option))
        if not is_task(project, handler):
            continue
        if waiting := _unextended(project, handler):
            fix = partial(_register, waiting) if all(can_set_up(each) for each in waiting) else None
            message = "A server with a task tool does not start without the tasks extension"
            yield Hit(option or handler.method, message, fix, "Call `add_extension(TasksExtension())` on the server.")
        if option and task_mode(project, option.value) == "required" and came_from(project, option) < 4:
            message = "Clients from before 2026-07-28 get no tasks, so they cannot call this tool"
            modes = (each for each in tree.inside(option, cst.SimpleString) if string_value(each) == "required")
            fix = next((partial(replace, each, '"optional"') for each in modes), None)
            yield Hit(option.value, message, fix, 'Use `mode="optional"` while you have them.', unsafe=True)


def _unextended(project: Project, handler: Handler) -> list[cst.Call]:
    """Only the outermost server runs tasks, also those of the servers mounted on it."""
    servers = outermost(project, owners_of(project, [handler]))
    if is_native(project, handler.method) and project.paths_mentioning("TasksExtension"):
        return []
    return [each for each in servers if not any(has(project, each, name) for name in _SPELLINGS)]


def _register(servers: list[cst.Call], editor: Editor) -> None:
    for server in servers:
        follow(editor, server, f"add_extension({editor.name(_EXTENSION, server)}())")
