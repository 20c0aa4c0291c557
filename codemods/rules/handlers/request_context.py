"""`server.request_context` is gone.

The SDK now hands the context to the handler, and to nothing else. In a handler, the fix uses `ctx`. Elsewhere it reads
`current_request()`, a context variable that `@as_current_request` sets. Where a server is passed around untyped, or
tests patch the property, the fix keeps the property on a small subclass, `ContextServer`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import LOW_LEVEL, is_a, is_base
from codemods.model.flow import is_dead
from codemods.model.handlers import is_wrapped
from codemods.model.versions import era
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.native import context_readers, is_context_patched, make_native
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project

_MESSAGE = "`Server.request_context` is gone"
_UNTRACKED = "Code that this handler calls may read the current request, which it does not set"
_TRACK = "mcp_support.as_current_request"
_READERS = tuple(f"mcp_support.{name}" for name in ("current_request", "request_ctx", "ContextServer", "log_threshold"))


@rule("MCP303", "request-context", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not project.constructions(LOW_LEVEL) and not any(project.references(LOW_LEVEL)):
        return
    if project.support and not all(map(is_dead, project.references(*_READERS, anywhere=True))):
        for handler in model_of(project).handlers_of("low-level"):
            is_ours = is_wrapped(project, handler, "mcp_support.report_errors")
            if handler.function and is_ours and not is_wrapped(project, handler, _TRACK):
                yield Hit(handler.function, _UNTRACKED, partial(_track, handler.function))
    readers = context_readers(project)
    yield from (Hit(read, _MESSAGE, partial(make_native, owner)) for read, owner in readers.items() if owner)
    found = [read for read, owner in readers.items() if not owner]
    is_made_here = project.constructions(LOW_LEVEL) or project.subclasses(LOW_LEVEL)
    is_sure = all(is_a(project, each.value, LOW_LEVEL) for each in found)
    if found and is_made_here and (is_context_patched(project) or not is_sure):
        found = [each for each in found if is_a(project, each.value, LOW_LEVEL) or era(project, each) != "modern"]
        yield from (Hit(each, _MESSAGE, _keep_property) for each in found if not scopes.binder(each))
    else:
        yield from (Hit(each, _MESSAGE, partial(_read_variable, each)) for each in found if not scopes.binder(each))


def _track(function: cst.FunctionDef, editor: Editor) -> None:
    start = tree.span(function.name).start
    editor.insert_at_line(tree.module_of(function), start, f"@{editor.name(_TRACK, function)}")


def _read_variable(attribute: cst.Attribute, editor: Editor) -> None:
    editor.replace(attribute, f"{editor.name('mcp_support.current_request', attribute)}()")


def _keep_property(editor: Editor) -> None:
    for reference in editor.project.references(LOW_LEVEL):
        if tree.call_through_subscript(reference) or is_base(reference):
            editor.replace(reference, editor.name("mcp_support.ContextServer", reference))
