"""`McpError(ErrorData(...))` is now `MCPError(code, message, data)`.

The old call raises `TypeError`, so the client gets an internal error in place of the intended one. `error.error`
still works. The fix passes the fields directly, or calls `MCPError.from_error_data()` when the data is made elsewhere.

Plain text in place of the data, which worked before `mcp` 1.1 and raised `AttributeError` since, becomes the message.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import ERROR, constructor_bindings
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.module import Span
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_MESSAGE = "`MCPError` takes a code and a message now, not an `ErrorData`"


@rule("MCP105", "error-constructor", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    calls = [call for call in project.constructions(*ERROR) if _uses_sdk_constructor(project, call)]
    for call in [*calls, *project.method_calls(ERROR, "__init__")]:
        is_old = len(call.args) == 1 and not call.args[0].star and last_name(call.args[0].keyword) in ("", "error")
        if is_old:
            yield Hit(call, _MESSAGE, partial(_rewrite, call))


def _uses_sdk_constructor(project: Project, call: cst.Call) -> bool:
    is_standalone = any(name.startswith("fastmcp.") for name in project.qualified(call.func))
    return not is_standalone and not constructor_bindings(project, call)


def _rewrite(call: cst.Call, editor: Editor) -> None:
    project, data = editor.project, call.args[0].value
    arguments = Span(tree.span(call.func).end, tree.span(call).end)
    if isinstance(data, cst.Call) and project.refers_to(data.func, "mcp.types.ErrorData") and data.args:
        inner = Span(tree.span(data.func).end, tree.span(data).end)
        if "#" in tree.code(call).replace(tree.code(data), ""):
            editor.replace_span(call, arguments, f".from_error_data{editor.quote(arguments)}")
        elif tree.line(data) == tree.line(call):
            editor.replace_span(call, arguments, editor.quote(inner))
        else:
            editor.replace_span(call, arguments, editor.reindented(data, inner, call))
    elif project.values(data) == {Instance("str")}:
        editor.replace(data, f"{editor.name('mcp.types.INTERNAL_ERROR', call)}, {editor.text(data)}")
        editor.on_deploy("Where `McpError` was given plain text, clients get that text, not an `AttributeError`'s.")
    elif last_name(call.func) == "__init__":
        value = editor.operand(data)
        editor.replace_span(call, arguments, f"({value}.code, {value}.message, {value}.data)")
    else:
        editor.replace_span(call, arguments, f".from_error_data({editor.text(data)})")
