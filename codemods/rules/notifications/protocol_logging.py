"""A log line is sent through the protocol, where the standard `logging` module would do.

Protocol logging still works, but is deprecated, and a client of 2026-07-28 gets it only by asking on each request.
With `--unsafe-fixes`, `await ctx.info(text)` becomes `logger.info(text)`. That is unsafe because the line then goes to
the server's own log, and clients stop seeing it. There is one finding for each file.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CONTEXT, SERVER_SESSION, is_test
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_LEVELS = {
    **{name: name for name in ("debug", "info", "warning", "error", "critical")},
    "notice": "info",
    "alert": "critical",
    "emergency": "critical",
}
_Line = tuple[cst.Await, str, cst.BaseExpression]


@rule("MCP412", "protocol-logging", "info", "unsafe")
def check(project: Project) -> Iterator[Hit]:
    found: dict[Module, list[_Line]] = defaultdict(list)
    methods = ("debug", "info", "warning", "error", "log", "send_log_message")
    for call in project.method_calls((*CONTEXT, SERVER_SESSION), *methods):
        awaited, method = tree.parent(call), last_name(call.func)
        given = None if method in _LEVELS else argument(call, "level", 0)
        level = _LEVELS.get(str(project.constant(given.value)) if given else method)
        text = argument(call, "data", int(method not in _LEVELS)) or argument(call, "message")
        if isinstance(awaited, cst.Await) and level and text and not is_test(project, call):
            found[tree.module_of(call)].append((awaited, level, text.value))
    for lines in found.values():
        lines.sort(key=lambda line: tree.span(line[0]))
        message = f"Protocol logging could be standard logging ({len(lines)} in this file)"
        yield Hit(lines[0][0], message, partial(_to_standard_logging, lines))


def _to_standard_logging(lines: list[_Line], editor: Editor) -> None:
    first = lines[0][0]
    top = tree.module_of(first).tree
    made = [each for each in tree.inside(top, cst.Assign) if "getLogger(" in tree.code(each.value)]
    own = [last_name(each.targets[0].target) for each in made if scopes.scope_of(each) is top]
    logger = own[0] if own else "mcp_logger" if tree.module_of(first).names("logger") else "logger"
    if not own:
        outer = next(each for each in tree.ancestors(first) if tree.parent(each) is top)
        imports = [each for each in top.body if tree.inside(each, cst.ImportAlias) and each is not outer]
        last = [
            each
            for each in imports
            if tree.span(each).end <= tree.span(outer).start and not isinstance(each, cst.FunctionDef | cst.ClassDef)
        ]
        statement = f"{logger} = {editor.name('logging', outer)}.getLogger(__name__)"
        if last:
            editor.insert_before(top.body[[*top.body].index(last[-1]) + 1], f"{statement}\n")
        else:
            editor.insert_before(outer, f"{statement}\n")
    for awaited, level, text in lines:
        editor.replace(awaited, f"{logger}.{level}({editor.text(text)})")
