"""`server.request_context` is gone.

The SDK now hands the context to the handler, and to nothing else. The fix reads it from `current_request()`, a context
variable that the adapters in `mcp_support.py` set. Where a server is passed around untyped, or tests patch the
property, the fix keeps the property on a small subclass, `ContextServer`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.syntax import last_name
from codemods.rule import Hit, rule
from codemods.rules.classes import LOW_LEVEL, is_a, is_test, seems

_MESSAGE = "`Server.request_context` is gone"


@rule("MCP303", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not project.constructions(LOW_LEVEL) and not project.subclasses(LOW_LEVEL):
        return
    if project.constructions("mcp_support.ContextServer") or project.subclasses("mcp_support.ContextServer"):
        return
    reads = project.attributes("request_context", anywhere=True)
    reads = (each for each in reads if last_name(each.value) != "_mcp_server" and not project.definitions(each))
    found = [each for each in reads if seems(project, each.value, "server|srv|app", LOW_LEVEL)]
    is_patched = any(map(project.layout.is_test, project.paths_mentioning('"request_context"', '.request_context"')))
    is_patched = is_patched or any(is_test(project, each) and project.binder(each) for each in found)
    if is_patched or not all(is_a(project, each.value, LOW_LEVEL) for each in found):
        found = [each for each in found if is_a(project, each.value, LOW_LEVEL) or project.era(each) != "modern"]
        yield from (Hit(each, _MESSAGE, _keep_property) for each in found if not project.binder(each))
    else:
        yield from (Hit(each, _MESSAGE, partial(_read_variable, each)) for each in found if not project.binder(each))


def _read_variable(attribute: cst.Attribute, editor: Editor) -> None:
    editor.replace(attribute, f"{editor.name('mcp_support.current_request', attribute)}()")


def _keep_property(editor: Editor) -> None:
    project = editor.project
    for reference in project.references(LOW_LEVEL):
        generic = project.parent(reference)
        whole = generic if isinstance(generic, cst.Subscript) and generic.value is reference else reference
        parent = project.parent(whole)
        is_base = isinstance(parent, cst.Arg) and isinstance(project.parent(parent), cst.ClassDef)
        if project.call_of(whole) or is_base:
            editor.replace(reference, editor.name("mcp_support.ContextServer", reference))
