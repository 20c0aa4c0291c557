"""`mcp.get_context()` is gone.

The SDK now hands a `Context` only to a handler that has a parameter for it. The fix calls `current_context()`, which
`PortedServer` keeps in a context variable, so helpers far from the handler work as they did.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import FASTMCP, seems
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP203", "get-context", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not project.constructions(FASTMCP):
        return
    for attribute in project.attributes("get_context", anywhere=True):
        if seems(project, attribute.value, "mcp|server$", FASTMCP):
            yield Hit(attribute, "`get_context()` is gone", partial(_rename, attribute))


def _rename(attribute: cst.Attribute, editor: Editor) -> None:
    editor.mix_in("TracksContext")
    editor.replace(attribute.attr, "current_context")
