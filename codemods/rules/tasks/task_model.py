"""A task's times are text now, and a bare `Result` keeps no fields.

`createdAt` and `lastUpdatedAt` were `datetime` objects. A task that is built from one now fails validation, and
`task.created_at.year` raises. A task store that reads results back with `Result.model_validate()` silently gets empty
ones. The fix converts the times, and reads results as `StoredResult`, which keeps every field.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_unported
from codemods.model.fields import model_calls, models
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project

_TIMES = ("createdAt", "lastUpdatedAt")
_MESSAGE = "A task's times are ISO 8601 text now, not `datetime` objects"


@rule("MCP422", "task-model", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not any("Task" in module.text for module in project.modules):
        return
    for value in _times_given(project):
        is_text = last_name(value) in _TIMES or string_value(value) or tree.code(value).endswith(".isoformat()")
        if not is_text and is_unported(project, value):
            yield Hit(value, _MESSAGE, partial(_wrap, value, "mcp_support.timestamp"))
    for time in project.attributes(*_TIMES):
        parent = tree.parent(time)
        is_operand = isinstance(parent, cst.BinaryOperation | cst.Comparison | cst.ComparisonTarget)
        is_used = is_operand or (isinstance(parent, cst.Attribute) and hasattr(datetime, parent.attr.value))
        if is_used and models(project, time.value):
            yield Hit(time, _MESSAGE, partial(_parse, time))
    for reference in project.references("mcp.types.Result"):
        parent = tree.parent(reference)
        is_parsed = isinstance(parent, cst.Attribute) and parent.attr.value.startswith("model_validate")
        if is_parsed and is_unported(project, reference):
            yield Hit(reference, "`Result` drops every field but `_meta` now", partial(_keep_fields, reference))


def _times_given(project: Project) -> Iterator[cst.BaseExpression]:
    for call, model in model_calls(project):
        if "Task" in model:
            yield from (each.value for each in call.args if last_name(each.keyword) in _TIMES)
    for time in project.attributes(*_TIMES):
        if (value := scopes.assigned(time)) and models(project, time.value):
            yield value
    for module in project.modules:
        for entry in module.nodes(cst.DictElement) if "lastUpdatedAt" in module.text else ():
            if string_value(entry.key) in _TIMES and _builds_task(project, entry):
                yield entry.value
        for item in module.nodes(cst.Subscript) if "lastUpdatedAt" in module.text else ():
            key = item.slice[0].slice
            is_time = isinstance(key, cst.Index) and string_value(key.value) in _TIMES
            if is_time and (value := scopes.assigned(item)) and _builds_task(project, item):
                yield value


def _builds_task(project: Project, node: cst.CSTNode) -> bool:
    calls = tree.inside(scopes.function_of(node) or tree.statement(node), cst.Call)
    return any("Task" in model for call in calls for model in models(project, call))


def _wrap(value: cst.CSTNode, function: str, editor: Editor) -> None:
    editor.wrap(value, function)


def _parse(time: cst.Attribute, editor: Editor) -> None:
    parent = tree.parent(time)
    call = tree.call_of(parent) if parent else None
    if call and last_name(call.func) == "isoformat" and not call.args:
        editor.replace(call, editor.text(time))
    else:
        editor.replace(time, f"{editor.name('datetime.datetime', time)}.fromisoformat({editor.text(time)})")


def _keep_fields(reference: cst.CSTNode, editor: Editor) -> None:
    editor.replace(reference, editor.name("mcp_support.StoredResult", reference))
