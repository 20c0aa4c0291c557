"""A confirmation goes ahead when asking fails.

On a 2026-07-28 connection a server cannot send a request, so an unported `ctx.elicit()` raises every time. A broad
`except` that carries on then treats each such client as if it had said yes.

The fix for the question itself (MCP402) makes sure that these clients are asked, and refuses the call if they cannot
be. A warning stays, because an older client that cannot answer is still taken to agree. End the `except` block with
`raise`, or by returning a refusal.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import last_name
from codemods.rule import Fix, Hit, rule
from codemods.rules.protocol.question import fix_for
from codemods.rules.protocol.questions import knows_the_era, questions, unprepared_servers

_BROAD = ("Exception", "BaseException", "McpError", "MCPError")
_REMEDY = "End the `except` block with `raise`, or by returning a refusal."


@rule("MCP401", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for question in questions(project):
        if question.kind == "elicitation":
            is_broken = bool(unprepared_servers(project, question)) and not knows_the_era(project, question)
            yield from report(project, question.call, fix_for(project, question) if is_broken else None)
    for call in _standalone_questions(project):
        is_unported = isinstance(call.func, cst.Attribute)
        yield from report(project, call, (lambda editor: None) if is_unported else None)


def _standalone_questions(project: Project) -> list[cst.Call]:
    return [*project.method_calls("fastmcp.Context", "elicit"), *project.calls_to("mcp_support.elicit")]


def report(project: Project, call: cst.Call, fix: Fix | None) -> Iterator[Hit]:
    if guard := _open_guard(project, call):
        if fix:
            yield Hit(guard, "Every client of 2026-07-28 is taken to agree: asking raises, and this carries on", fix)
        else:
            yield Hit(guard, "A client that cannot be asked is taken to agree", remedy=_REMEDY, severity="warning")


def _open_guard(project: Project, call: cst.Call) -> cst.CSTNode | None:
    for each in project.ancestors(call):
        if isinstance(each, cst.FunctionDef):
            return None
        if isinstance(each, cst.With):
            for item in (item.item for item in each.items if isinstance(item.item, cst.Call)):
                if last_name(item.func) == "suppress" and any(last_name(arg.value) in _BROAD for arg in item.args):
                    return item
        if isinstance(each, cst.Try) and project.contains(each.body, call):
            handler = next((handler for handler in each.handlers if _is_broad(project, handler)), None)
            if handler:
                return (handler.type or handler) if _carries_on(project, handler) else None
    return None


def _is_broad(project: Project, handler: cst.ExceptHandler) -> bool:
    return handler.type is None or any(each.value in _BROAD for each in project.inside(handler.type, cst.Name))


def _carries_on(project: Project, handler: cst.ExceptHandler) -> bool:
    """Whether a handler says yes, or neither says no nor leaves."""
    said = [each.value for kind in (cst.Return, cst.Assign) for each in project.inside(handler, kind)]  # type: ignore[attr-defined]
    if any(last_name(each) == "True" for each in said):
        return True
    leaves = any(project.inside(handler, kind) for kind in (cst.Raise, cst.Return, cst.Continue, cst.Break))
    return not leaves and not any(last_name(each) in ("False", "None") for each in said)
