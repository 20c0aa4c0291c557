"""A `fastmcp` handler asks the client a question, which 2026-07-28 does by MRTR.

In `fastmcp` 4, `ctx.elicit()` raises for every client of that revision and for every background task, and it needs a
`response_type`. `ctx.sample()` and `ctx.list_roots()` are gone.

The fix calls `elicit(ctx, ...)`, `sample(ctx, ...)` and `list_roots(ctx)` from the project's `mcp_support.py`, and
MCP402 then chooses a form for each handler. A task tool that asks also gets `@suspend_in_task`.

Sampling with `tools` or `result_type`, and `ctx.sample_step()`, are only reported. Call a model from the server.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import read_attribute, replace, to_function
from codemods.model.classes import is_test
from codemods.model.flow import reads_of
from codemods.model.handlers import is_wrapped
from codemods.model.parts import Handler, Question
from codemods.model.versions import is_held_before
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import generation, importers
from codemods.sdks.fastmcp.objects import CONTEXT, context_calls, is_context, is_probed, probes
from codemods.sdks.fastmcp.tasks import task_tools
from codemods.sdks.install import can_wrap, wrap
from codemods.sdks.questions import survey
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_IN_TASK = "mcp_support.suspend_in_task"
_KINDS = {"elicit": "elicitation", "sample": "sampling", "list_roots": "roots"}
_PLAIN_SAMPLING = (None, "messages", "system_prompt", "temperature", "max_tokens", "model_preferences")
_KNOWS_THE_ERA = ("protocol_version", "InputRequiredResult", "input_responses")
_CALL_A_MODEL = "Call a model from the server, or build on `sample()` from `mcp_support.py`."


@rule("MCP501", "context-question", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for call, method in context_calls(project, *_KINDS, "sample_step"):
        if not _is_served(project, call) or _is_deliberate(project, method):
            continue
        if obstacle := _obstacle(project, call, method.attr.value):
            yield Hit(call, obstacle, remedy=_CALL_A_MODEL)
            continue
        name = method.attr.value
        fails = "fails for clients of 2026-07-28" if name == "elicit" else "is gone"
        yield Hit(call, f"`ctx.{name}()` {fails}", partial(_rewrite, call, method))
    for probe in probes(project, "sample", "list_roots"):
        if generation(project, probe) != 4:
            yield Hit(probe, "A context no longer has this method", partial(replace, probe, '"session"'))
    for method in project.attributes(*_KINDS):
        is_handed_on = not tree.call_of(method) and not scopes.binder(method) and not is_test(project, method)
        if is_handed_on and project.is_instance(method.value, CONTEXT) and not _is_deliberate(project, method):
            yield Hit(method, f"`ctx.{method.attr.value}` fails for clients of 2026-07-28", partial(_bind, method))
    if (tasks := task_tools(project)) and (found := survey(project)):
        for question in (each for each in model_of(project).questions if each.call in found.asking.questions):
            running, is_loose = found.asking.handlers_of(question.call)
            yield from _in_tasks(project, question, [each for each in tasks if is_loose or each in running])


def _is_served(project: Project, call: cst.Call) -> bool:
    """A test that calls a context's method itself is no handler."""
    return not is_test(project, call) or bool(model_of(project).handlers_running(call))


def _knows_the_era(project: Project, node: cst.CSTNode) -> bool:
    text = tree.module_of(node).text
    is_aware = any(word in text for word in _KNOWS_THE_ERA) and "mcp_support" not in text
    return is_aware and generation(project, node) == 4


def _is_deliberate(project: Project, method: cst.Attribute) -> bool:
    if method.attr.value == "elicit":
        return _knows_the_era(project, method)
    return is_probed(method) and generation(project, method) == 4


def _obstacle(project: Project, call: cst.Call, name: str) -> str:
    if name == "sample_step":
        return "`ctx.sample_step()` is gone"
    if name != "sample":
        return ""
    if sum(not each.keyword for each in call.args) > 4:
        return "`ctx.sample()` is gone, and what takes its place needs `model_preferences` by name"
    if any(each.star == "**" or (last_name(each.keyword) or None) not in _PLAIN_SAMPLING for each in call.args):
        return "`ctx.sample()` is gone, and with it the loop behind `tools` and `result_type`"
    if _tests_result(call) and generation(project, call) != 3 and not _got_content(project, call):
        return "`ctx.sample()` is gone, and this tests the class of its result"
    return ""


def _tests_result(call: cst.Call) -> bool:
    reads = reads_of(tree.parent(call) or call)
    return any(scopes.isinstance_tests(each) or last_name(tree.parent(each)) == "type" for each in reads)


def _got_content(project: Project, call: cst.Call) -> bool:
    """Before 2.14, `ctx.sample()` returned the content block itself."""
    return isinstance(tree.parent(call), cst.Await) and is_held_before(project, call, "fastmcp", "2.14")


def _rewrite(call: cst.Call, method: cst.Attribute, editor: Editor) -> None:
    project = editor.project
    if method.attr.value == "sample" and _tests_result(call) and _got_content(project, call):
        awaited = tree.parent(call)
        assert awaited
        read_attribute(awaited, "content", editor)
    to_function(call, f"mcp_support.{method.attr.value}", method.value, editor)


def _bind(method: cst.Attribute, editor: Editor) -> None:
    function = editor.name(f"mcp_support.{method.attr.value}", method)
    editor.replace(method, f"{editor.name('functools.partial', method)}({function}, {editor.text(method.value)})")


def _in_tasks(project: Project, question: Question, tasks: list[Handler]) -> Iterator[Hit]:
    method = question.call.func
    if question.kind == "elicitation" and not isinstance(method, cst.Attribute):
        for task in (each for each in tasks if not is_wrapped(project, each, _IN_TASK)):
            fix = partial(wrap, task, _IN_TASK) if can_wrap(task) else None
            yield Hit(task.method, "A background task cannot elicit", fix, "Decorate the tool with `suspend_in_task`.")
    elif tasks and not (isinstance(method, cst.Attribute) and is_context(project, method.value)):
        remedy = "Ask before the task starts, or use `elicit()` from `mcp_support.py`."
        yield Hit(question.call, f"A background task has no session for this {question.kind} request", remedy=remedy)
