"""A model is given a field that the protocol does not have.

The old models kept unknown fields and sent them. The new ones silently drop them, from a tool's `annotations` too. If
a client reads the field, move it into `_meta`; if none does, delete it.

`readOnlyHint` and `idempotentHint` on a resource are left alone: they say what holds for every read.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.fields import had_field, model_calls, snake_case
from codemods.model.usage import entries
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.surface.tables import surface
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_HINTS = {"tool": "mcp.types.ToolAnnotations", "resource": "mcp.types.Annotations"}
_Field = tuple[cst.CSTNode, str, cst.CSTNode | None]
"""Where a field is given, its name, and its value."""


@rule("MCP108", "extra-field", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for call, model in model_calls(project):
        yield from _unknown(project, model, _fields(project, call))
    for handler in model_of(project).handlers if project.paths_mentioning("annotations=") else ():
        if (given := handler.option("annotations")) and handler.kind in _HINTS:
            yield from _unknown(project, _HINTS[handler.kind], _entries(project, given.value))
    for model in _HINTS.values():
        declared = (each for cls in project.subclasses(model) for each in tree.inside(cls, cst.AnnAssign))
        yield from _unknown(project, model, ((each, last_name(each.target), None) for each in declared))


def _fields(project: Project, call: cst.Call) -> Iterator[_Field]:
    for each in call.args:
        yield from [(each, each.keyword.value, each.value)] if each.keyword else _entries(project, each.value)


def _entries(project: Project, node: cst.CSTNode, depth: int = 3) -> Iterator[_Field]:
    for source in project.sources(node) if depth else ():
        yield from ((each, key, each.value) for key, each in entries(source).items())
        for spread in source.elements if isinstance(source, cst.Dict) else ():
            if isinstance(spread, cst.StarredDictElement):
                yield from _entries(project, spread.value, depth - 1)
        if isinstance(source, cst.Call) and last_name(source.func) == "dict":
            yield from ((each, each.keyword.value, each.value) for each in source.args if each.keyword)


def _unknown(project: Project, model: str, fields: Iterator[_Field]) -> Iterator[Hit]:
    new = surface("mcp2")
    for where, name, value in fields if new.locate(model) in new.classes else ():
        if not had_field(model, name) and not new.has_member(model, "meta" if name == "_meta" else snake_case(name)):
            message = f"`{model.rpartition('.')[2]}` has no field `{name}`, and no longer sends unknown ones"
            is_moot = model == _HINTS["resource"] and name in ("readOnlyHint", "idempotentHint")
            place = "`_meta`" if new.has_member(model, "meta") else "the `_meta` of a model that has one"
            yield from () if is_moot else [Hit(where, message, remedy=f"Move it into {place}, or delete it.")]
        elif name == "annotations" and value and (hint := surface("mcp1").field(model, name)):
            yield from _unknown(project, hint[0][0], _entries(project, value))
