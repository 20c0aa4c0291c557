"""A confirmation goes ahead when asking fails.

On a 2026-07-28 connection a server cannot send a request, so an unported `ctx.elicit()` raises every time. A broad
`except` that carries on then treats each such client as if it had said yes.

The fix for the question itself (MCP402) makes sure that these clients are asked. This fix narrows a bare `except`,
which would also swallow the end of a round. A warning stays, because a client that cannot answer is still taken to
agree: end the `except` block with `raise`, or by returning a refusal.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.model.classes import is_test
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.questions import is_suspending, narrow, survey
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_MAX_HOPS = 2
_BROAD = ("Exception", "BaseException", "McpError", "MCPError")
_REMEDY = "End the `except` block with `raise`, or by returning a refusal."


@rule("MCP401", "fail-open", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if (found := survey(project)) is None:
        return
    broken = {each for asker in found.askers if asker.present is None for each in asker.questions}
    for question, (servers, _) in found.unplaced.items():
        broken |= set() if all(is_suspending(project, each) for each in servers) else {question}
    for question in model_of(project).questions:
        if question.kind == "elicitation" and question.call in found.asking.questions:
            yield from _report(project, question.call, question in broken)


def _report(project: Project, call: cst.Call, is_broken: bool) -> Iterator[Hit]:
    for guard in _open_guards(project, call, _MAX_HOPS):
        where = guard.type or guard if isinstance(guard, cst.ExceptHandler) else guard
        if is_broken:
            message = "Every client of 2026-07-28 is taken to agree: asking raises, and this carries on"
            yield Hit(where, message, partial(narrow, guard))
        else:
            yield Hit(where, "A client that cannot be asked is taken to agree", remedy=_REMEDY, severity="warning")


def _open_guards(project: Project, call: cst.Call, hops: int) -> Iterator[cst.CSTNode]:
    """The guard around a call, or else around each call of the helper that holds it."""
    for each in tree.ancestors(call):
        if isinstance(each, cst.FunctionDef):
            callers = map(tree.call_of, project.mentions(each, anywhere=True)) if hops else ()
            for caller in (caller for caller in callers if caller and not is_test(project, caller)):
                yield from _open_guards(project, caller, hops - 1)
            return
        for item in (item.item for item in each.items) if isinstance(each, cst.With) else ():
            suppressed = item.args if isinstance(item, cst.Call) and last_name(item.func) == "suppress" else ()
            if any(last_name(caught.value) in _BROAD for caught in suppressed):
                yield item
                return
        is_tried = isinstance(each, cst.Try) and tree.contains(each.body, call)
        for handler in each.handlers if isinstance(each, cst.Try) and is_tried else ():
            if _is_broad(handler):
                yield from [handler] if _carries_on(handler) else ()
                return


def _is_broad(handler: cst.ExceptHandler) -> bool:
    return handler.type is None or any(each.value in _BROAD for each in tree.inside(handler.type, cst.Name))


def _carries_on(handler: cst.ExceptHandler) -> bool:
    """Whether a handler says yes, or neither says no nor leaves."""
    said = [each.value for each in tree.inside(handler, cst.Return)]
    said += [each.value for each in tree.inside(handler, cst.Assign)]
    if any(last_name(each) == "True" for each in said):
        return True
    leaves = any(tree.inside(handler, kind) for kind in (cst.Raise, cst.Return, cst.Continue, cst.Break))
    return not leaves and not any(last_name(each) in ("False", "None") for each in said)
