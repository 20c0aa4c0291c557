"""The tools, resources and prompts that a project registers on its `FastMCP` servers."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.project import Project
from codemods.rules.classes import HIGH_LEVEL, is_a, is_unknown

_KINDS = {
    **{kind: kind for kind in ("tool", "resource", "prompt")},
    **{f"add_{kind}": kind for kind in ("tool", "resource", "prompt")},
}


class Registration(NamedTuple):
    kind: str
    call: cst.Call
    function: cst.FunctionDef | None
    """None unless the SDK is handed a `def` as it is written."""


def registrations(project: Project) -> Iterator[Registration]:
    """An object of unknown type with one of these methods counts as a server."""
    modules = project.matching(rb"\.(?:add_)?(?:tool|resource|prompt)\(")
    for attribute in project.attributes_in(modules, *_KINDS):
        call = project.call_of(attribute)
        if call and (is_a(project, attribute.value, *HIGH_LEVEL) or is_unknown(project, attribute.value)):
            yield Registration(_KINDS[attribute.attr.value], call, _function(project, call))


def _function(project: Project, call: cst.Call) -> cst.FunctionDef | None:
    decorator = project.parent(call)
    function = decorator and project.parent(decorator)
    return function if isinstance(function, cst.FunctionDef) and function.decorators[-1] is decorator else None
