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
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.classes import is_test
from codemods.model.flow import catchers
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.sdks.fastmcp.handlers import functions_of, old_handlers
from codemods.sdks.fastmcp.results import (
    ALIAS,
    declared,
    has_aliases,
    may_break_schema,
    may_have_aliases,
    result_classes,
    returns,
    returns_content,
)
from codemods.sdks.fastmcp.servers import UNNAMED, adding, lacking, outermost, owners_of
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_MAY_GIVE_NAN = re.compile(
    rb"""float\(["']-?(?i:nan|inf)|\.(?:nan|inf)\b|(?:import|from) (?:numpy|pandas|polars|scipy|sympy|duckdb)\b"""
)
_QUOTED = re.compile(r"date|datetime|time|timedelta|UUID|Decimal|Path|\w*Url")
_VALIDATES = ("model_validate", "model_validate_json", "parse_obj", "validate_python", "validate_json")


@rule("MCP522", "tool-result", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    tools = old_handlers(project, "tool")
    early = [each for each in tools if ran_before(project, each.method, "2.10")]
    for server in lacking(project, "TextResults", owners_of(project, early)):
        message = "Results now have a schema and `structuredContent`"
        yield Hit(server.func, message, adding(server, "transform", "TextResults"), UNNAMED)
    pairs = [(tool, each) for tool in tools if tool not in early for each in functions_of(project, tool)]
    reshaped = (tool for tool, function in pairs if _is_reshaped(project, function))
    for server in lacking(project, "JsonResults", owners_of(project, reshaped)):
        message = "Results lose their aliases and their subclasses' fields now, and NaN fails"
        yield Hit(server.func, message, adding(server, "transform", "JsonResults"), UNNAMED)
    unchecked = (
        tool for tool, each in pairs if may_break_schema(project, tool, each, wrapped_too=_is_2(project, tool))
    )
    for server in lacking(project, "CheckResults", outermost(project, owners_of(project, unchecked))):
        fix = adding(
            server, "middleware", "CheckResults", "wrapped_too=True" if came_from(project, server) == 2 else ""
        )
        yield Hit(server.func, "A result that breaks its tool's output schema is a success now", fix, UNNAMED)
    validating = (tool for tool, function in pairs if _validates(project, function))
    for server in lacking(project, "KeepModelErrors", owners_of(project, validating)):
        if not ran_before(project, server, "2.13"):
            fix = adding(server, "middleware", "KeepModelErrors")
            yield Hit(server.func, "The text of a pydantic error in a tool has changed", fix, UNNAMED)
    for server in lacking(project, "CheckArguments", owners_of(project, (tool for tool, _ in pairs))):
        strict = argument(server, "strict_input_validation")
        strict = strict if strict and project.constant(strict.value) is True else None
        if strict or ran_before(project, server, "2.13"):
            fix = adding(server, "middleware", "CheckArguments")
            message = "Arguments are no longer checked against the input schema"
            yield Hit(server.func, message, fix and partial(_in_place_of, strict, fix), UNNAMED)


def _is_2(project: Project, handler: Handler) -> bool:
    return came_from(project, handler.method) == 2


def _in_place_of(option: cst.Arg | None, fix: Fix, editor: Editor) -> None:
    fix(editor)
    if option:
        editor.remove(option)


def _is_reshaped(project: Project, function: cst.FunctionDef) -> bool:
    text = declared(project, function)
    if text in ("str", "int", "bool", "None", "bytes") or returns_content(project, function) or not returns(function):
        return False
    made = {value for each in returns(function) for value in project.values(each, anywhere=True)}
    if not text and made == {Instance("str")}:
        return False
    if _has_odd_values(project) or has_aliases(project, function):
        return True
    own = [each for each in result_classes(project, function) if isinstance(each, cst.ClassDef)]
    if any(_is_extended(project, each) for each in own if re.search(rf"\b{each.name.value}\b", text)):
        return True
    classes = [each.cls for each in made if isinstance(each, Instance) and isinstance(each.cls, str)]
    held = [
        each.cls
        for value in made
        for items in getattr(value, "items", ())
        for each in items
        if isinstance(each, Instance)
    ]
    if any(map(may_have_aliases, (*classes, *held))):
        return True
    names = [text, *(each.rpartition(".")[2] for each in classes)]
    is_enum = any(each.name.value == text and "Enum" in "".join(map(tree.code, each.bases)) for each in own)
    return is_enum or any(map(_QUOTED.fullmatch, names))


@remembered
def _sources(project: Project) -> list[bytes]:
    paths = (each for each in project.files if each.suffix == ".py" and each not in project.support)
    return [project.files[each] for each in paths if not project.layout.is_test(each)]


@remembered
def _has_odd_values(project: Project) -> bool:
    """Whether any result might hold NaN, or a model with aliases."""
    models = (data.decode(errors="replace") for data in _sources(project) if b"BaseModel" in data)
    return any(map(ALIAS.search, models)) or any(map(_MAY_GIVE_NAN.search, _sources(project)))


@remembered
def _is_extended(project: Project, cls: cst.ClassDef) -> bool:
    return any(map(re.compile(rf"class \w+\([^)]*\b{cls.name.value}\b".encode()).search, _sources(project)))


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
