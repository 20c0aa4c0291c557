"""`Context`, `RequestContext` and `Server` take fewer type parameters.

`Context[ServerSession, AppState]` loses its session type, and `Server[AppState, Request]` its request type. The old
spelling raises `TypeError` or binds the wrong types. The fix drops the parameter. In a client's callback,
`RequestContext[ClientSession, Any]` becomes `ClientRequestContext`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CONTEXT, LOW_LEVEL, REQUEST_CONTEXT
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project


@rule("MCP115", "type-parameters", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for reference in project.references(CONTEXT[0], REQUEST_CONTEXT[0], LOW_LEVEL):
        generic = tree.parent(reference)
        if not isinstance(generic, cst.Subscript) or generic.value is not reference:
            continue
        given = [each.slice for each in generic.slice]
        kept = given[:1] if project.refers_to(reference, LOW_LEVEL) else given[1:]
        if kept != given:
            yield Hit(
                generic, f"`{last_name(reference)}` takes fewer type parameters now", partial(_drop, generic, kept)
            )


def _drop(generic: cst.Subscript, kept: list[cst.BaseSlice], editor: Editor) -> None:
    if "ClientSession" in tree.code(generic.slice[0].slice):
        editor.replace(generic, editor.name("mcp.client.ClientRequestContext", generic))
    else:
        editor.replace(generic, editor.text(generic.value) + (f"[{', '.join(map(editor.text, kept))}]" if kept else ""))
