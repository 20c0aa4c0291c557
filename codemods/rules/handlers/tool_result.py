"""`fastmcp` 4 checks less of what a tool takes and returns, and converts its result in another way.

The fix gives the server a part from the project's `mcp_support.py`, where a tool may need it.

| Change | Part |
|---|---|
| A result that breaks the output schema, such as an error message from a decorator, is a success | `CheckResults` |
| Aliases and a subclass's fields are dropped, NaN fails, and a date or an enum loses its quotes | `JsonResults` |
| A pydantic error in a tool gets "Error calling tool" before its text | `KeepModelErrors` |
| Arguments are not checked against the input schema, as in 2.10 to 2.12 and in strict mode | `CheckArguments` |
| Results have a schema and `structuredContent`, unlike before 2.10 | `TextResults` |
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import is_test
from codemods.model.flow import catchers
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.sdks.fastmcp.handlers import functions_of, is_opaque, old_handlers
from codemods.sdks.fastmcp.objects import hooks
from codemods.sdks.fastmcp.results import (
    declared,
    may_break_schema,
    returns,
    returns_content,
)
from codemods.sdks.fastmcp.servers import UNNAMED, adding, lacking, outermost, owners_of
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_PLAIN = {"str", "int", "bool", "None", "Optional", "Union", "list", "List", "dict", "Dict", "tuple", "Tuple", "set"}
_UNTYPED_ITEMS = re.compile(r"(?i)\b(?:list|dict|tuple|set)\b(?!\[)")
_VALIDATES = ("model_validate", "model_validate_json", "parse_obj", "validate_python", "validate_json")


@rule("MCP522", "tool-result", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    tools = old_handlers(project, "tool")
    early = [each for each in tools if ran_before(project, each.method, "2.10")]
    for server in lacking(project, "TextResults", owners_of(project, early)):
        message = "Results now have a schema and `structuredContent`"
        yield Hit(server.func, message, adding(server, "transform", "TextResults"), UNNAMED)
    tools = [each for each in tools if not ran_before(project, each.method, "2.10")]
    reshaped = [tool for tool in tools if _any(project, tool, partial(_is_reshaped, project))]
    for server in lacking(project, "JsonResults", owners_of(project, reshaped)):
        message = "Results lose their aliases and their subclasses' fields now, and NaN fails"
        yield Hit(server.func, message, adding(server, "transform", "JsonResults"), UNNAMED)
    is_replaced = any("ToolResult(" in tree.code(each) for each in hooks(project) if not is_test(project, each))
    unchecked = [tool for tool in tools if is_replaced or _any(project, tool, partial(may_break_schema, project, tool))]
    for server in lacking(project, "CheckResults", outermost(project, owners_of(project, unchecked))):
        fix = adding(
            server, "middleware", "CheckResults", "wrapped_too=True" if came_from(project, server) == 2 else ""
        )
        yield Hit(server.func, "A result that breaks its tool's output schema is a success now", fix, UNNAMED)
    validating = (tool for tool in tools if any(_validates(project, each) for each in functions_of(project, tool)))
    for server in lacking(project, "KeepModelErrors", owners_of(project, validating)):
        if not ran_before(project, server, "2.13"):
            fix = adding(server, "middleware", "KeepModelErrors")
            yield Hit(server.func, "The text of a pydantic error in a tool has changed", fix, UNNAMED)
    for server in lacking(project, "CheckArguments", owners_of(project, tools)):
        strict = argument(server, "strict_input_validation")
        strict = strict if strict and project.constant(strict.value) is True else None
        if strict or ran_before(project, server, "2.13"):
            fix = adding(server, "middleware", "CheckArguments")
            message = "Arguments are no longer checked against the input schema"
            yield Hit(server.func, message, fix and partial(_in_place_of, strict, fix), UNNAMED)


def _any(project: Project, tool: Handler, holds: Callable[[cst.FunctionDef], bool]) -> bool:
    return is_opaque(project, tool) or any(map(holds, functions_of(project, tool)))


def _in_place_of(option: cst.Arg | None, fix: Fix, editor: Editor) -> None:
    fix(editor)
    if option:
        editor.remove(option)


def _is_reshaped(project: Project, function: cst.FunctionDef) -> bool:
    """Unless it is plainly made of text, integers and booleans, a result may hold NaN or a model with aliases."""
    text = declared(project, function)
    if text == "bytes" or returns_content(project, function) or _is_plain(text):
        return False
    return not all(_is_plain_value(project, each) for each in returns(function))


def _is_plain(annotation: str) -> bool:
    names = re.findall(r"\w+", re.sub(r"Literal\[.*?\]", "str", annotation))
    return bool(names) and _PLAIN.issuperset(names) and not _UNTYPED_ITEMS.search(annotation)


def _is_plain_value(project: Project, value: cst.CSTNode) -> bool:
    if isinstance(value, cst.Dict | cst.List | cst.Tuple):
        return all(_is_plain_value(project, each.value) for each in value.elements)
    made = project.values(value, anywhere=True)
    is_scalar = bool(made) and made <= {Instance("str"), Instance("int"), Instance("bool")}
    return is_scalar or project.constant(value) is not None or tree.code(value) == "None"


@remembered
def _validates(project: Project, function: cst.FunctionDef) -> bool:
    """Whether it lets through the error from checking values that it was given, or has read, against a model."""
    for call in tree.inside(function.body, cst.Call):
        is_check = last_name(call.func) in _VALIDATES
        if not is_check and last_name(call.func)[:1].isupper() and call.args:
            classes = [each for each in project.definitions(call.func) if isinstance(each, cst.ClassDef)]
            is_model = any(re.search(r"\bBaseModel\b", tree.module_of(each).text) and each.bases for each in classes)
            is_check = is_model and any(project.constant(each.value) is None for each in call.args)
        if is_check and not any(catchers(call)) and not is_test(project, call):
            return True
    return False
