"""Handlers change what the lifespan yields, and over HTTP all callers now share it.

Over Streamable HTTP, `mcp` 1.x entered the lifespan once for each session, or for each request when stateless. 2.x
enters it once for the process. That suits a connection pool or a cache. It does not suit a cart, a login or a current
directory: one caller's changes become visible to all the others.

If the state is meant to be shared, add `# migrate: ignore[MCP604]`. If it belongs to a caller, move it under a handle
(see MCP601), and open what belongs to one call in the handler.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import CONTEXT, REQUEST_CONTEXT, is_unknown
from codemods.model.flow import carriers
from codemods.model.usage import first_in_each_module, in_product, serves_http
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project

_MUTATORS = ("append", "extend", "add", "clear", "remove", "discard", "setdefault")


@rule("MCP604", "lifespan-state", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    origins = [
        each
        for each in in_product(project, project.attributes("lifespan_context"))
        if project.is_instance(each.value, *CONTEXT, *REQUEST_CONTEXT) or is_unknown(project, each.value)
        if "from fastmcp" not in tree.module_of(each).text and serves_http(project, each)
    ]
    changes = filter(None, (_change(each) for each in carriers(project, origins)))
    for change, more in first_in_each_module(project, changes):
        yield Hit(
            change,
            f"This changes the lifespan's state, which over HTTP is now shared by all callers{more}",
            remedy="If it belongs to one caller, keep it under a handle that a tool returns.",
        )


def _change(state: cst.CSTNode) -> cst.CSTNode | None:
    part = state
    while isinstance(parent := tree.parent(part), cst.Attribute | cst.Subscript) and parent.value is part:
        part = parent
    if part is state:
        return None
    if scopes.binder(part):
        return part
    is_mutator = isinstance(part, cst.Attribute) and part.attr.value in _MUTATORS
    call = tree.call_of(part)
    # An awaited `add` or `remove` belongs to a client of some store, and not to a list or a set.
    return call if call and is_mutator and not isinstance(tree.parent(call), cst.Await) else None
