"""The result that a native low-level handler has to build from what a decorated function returned."""

import re
from typing import NamedTuple

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.flow import always_sets
from codemods.sdks.lowlevel import Route
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project

_DISPLAYS = cst.List | cst.ListComp
_MAX_HOPS = 3


def returns(function: cst.FunctionDef) -> list[cst.Return]:
    return scopes.directly_in(function, cst.Return)


def returned(function: cst.FunctionDef) -> list[cst.BaseExpression] | None:
    """The expression of each `return`, or None if the function may end without one."""
    values = [each.value for each in returns(function)]
    return [*filter(None, values)] if all(values) and always_sets(function.body, "") else None


def _behind(project: Project, value: cst.CSTNode, hops: int = _MAX_HOPS) -> list[cst.CSTNode]:
    """What a value is made by, through variables and the project's functions. Annotations may lie, so none is read."""
    found: list[cst.CSTNode] = []
    for source in project.sources(value.expression if isinstance(value, cst.Await) else value):
        made = source.expression if isinstance(source, cst.Await) else source
        callees = project.definitions(made.func) if isinstance(made, cst.Call) and hops else []
        callee = callees[0] if len(callees) == 1 else None
        values = returned(callee) if isinstance(callee, cst.FunctionDef) and not callee.decorators else None
        found += [each for inner in values for each in _behind(project, inner, hops - 1)] if values else [made]
    return found


class Returned(NamedTuple):
    code: str
    at: cst.CSTNode
    """The expression, or else a node in the scope where the code goes."""
    values: list[cst.BaseExpression] | None
    """The expressions that the code may give. None where they are not known."""
    function: cst.FunctionDef | None


def result_code(editor: Editor, route: Route, value: Returned, uri: str) -> str:
    project, cls, code = editor.project, f"mcp.types.{route.result}", value.code
    made = [each for inner in value.values or () for each in _behind(project, inner)]
    declared = tree.code(value.function.returns.annotation) if value.function and value.function.returns else ""
    is_list = bool(made) and all(isinstance(each, _DISPLAYS) for each in made)

    def call(function: str, *arguments: str) -> str:
        return f"{editor.name(function, value.at)}({', '.join(arguments)})"

    if not route.field or (made and all(isinstance(e, cst.Call) and project.refers_to(e.func, cls) for e in made)):
        return code
    match route.field:
        case "content" if is_list:
            return call(cls, f"content={code}" if isinstance(value.at, _DISPLAYS) else f"content=list({code})")
        case "content":
            return call("mcp_support.call_result", code)
        case "contents":
            return call("mcp_support.resource_result", uri, code)
        case "completion":
            is_sure = isinstance(value.at, cst.Call) and project.refers_to(value.at.func, "mcp.types.Completion")
            given = "" if code == "None" else f"({code}) or " if isinstance(value.at, cst.IfExp) else f"{code} or "
            return call(cls, f"completion={code if is_sure else given + call('mcp.types.Completion', 'values=[]')}")
    if is_list or re.fullmatch(r"(\w+\.)*(list|List|Sequence)(\[.*\])?", declared):
        return call(cls, f"{route.field}={code}")
    if declared.endswith(route.result) and "|" not in declared:
        return code
    return call("mcp_support.list_result", editor.name(cls, value.at), f"{route.field}={code}")
