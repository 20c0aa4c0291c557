"""`mcp._mcp_server` is gone.

Projects reached for it to set a version, to read the server's identity, to connect a test client, and to register
handlers that `FastMCP` had no decorator for. The fix uses a public API for each of these. Any other use, such as
running the inner server on streams of your own, goes through `inner_server()` in `mcp_support.py`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.editing.rewrites import drop_attribute
from codemods.model.classes import HIGH_LEVEL, seems
from codemods.model.flow import given_to, is_known_at
from codemods.rule import Hit, rule
from codemods.sdks.lowlevel import METHODS
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_IDENTITY = ("name", "version", "instructions", "website_url", "icons")
_CONNECTORS = ("mcp.shared.memory.create_connected_server_and_client_session", "mcp_support.connected_session")
_MESSAGE = "`_mcp_server` is gone"


@rule("MCP205", "private-server", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for inner in project.attributes("_mcp_server", anywhere=True) if project.constructions(*HIGH_LEVEL) else ():
        parent = tree.parent(inner)
        is_decorator = isinstance(parent, cst.Attribute) and parent.attr.value in METHODS
        if is_decorator or scopes.binder(inner) or not seems(project, inner.value, "mcp$", *HIGH_LEVEL):
            continue
        yield Hit(inner, _MESSAGE, _public_way(project, inner) or partial(_reach, inner))


def _public_way(project: Project, inner: cst.Attribute) -> Fix | None:
    parent = tree.parent(inner)
    if (call := given_to(inner)) and project.refers_to(call.func, *_CONNECTORS):
        return partial(drop_attribute, inner)
    if isinstance(parent, cst.Attribute) and parent.attr.value == "request_context":
        return partial(_request_context, inner)
    if not isinstance(parent, cst.Attribute) or parent.attr.value not in _IDENTITY:
        return None
    if (value := scopes.assigned(parent)) is None:
        return partial(drop_attribute, inner)
    made = project.origins(inner.value, *HIGH_LEVEL)
    if len(made) == 1 and not argument(made[0], parent.attr.value) and _can_move(value, made[0]):
        return partial(_pass_to_constructor, parent, value, made[0])
    return None


def _can_move(value: cst.CSTNode, construction: cst.Call) -> bool:
    """Whether an assignment always follows the constructor, and its value is already known there."""
    is_beside = tree.parent(tree.statement(value)) is tree.parent(tree.statement(construction))
    return is_beside and is_known_at(value, construction)


def _pass_to_constructor(target: cst.Attribute, value: cst.CSTNode, construction: cst.Call, editor: Editor) -> None:
    assignment = tree.parent(value)
    assert isinstance(assignment, cst.BaseSmallStatement)
    editor.remove(assignment)
    editor.add_argument(construction, f"{last_name(target)}={editor.text(value)}")


def _request_context(inner: cst.Attribute, editor: Editor) -> None:
    editor.mix_in("TracksContext")
    editor.replace(inner.attr, "current_context()")


def _reach(inner: cst.Attribute, editor: Editor) -> None:
    editor.replace(inner, f"{editor.name('mcp_support.inner_server', inner)}({editor.text(inner.value)})")
