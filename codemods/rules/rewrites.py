"""Small edits that several rules make."""

import json

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.module import Span


def literal(text: str) -> str:
    """A string literal for any text."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def remove(argument: cst.Arg, editor: Editor) -> None:
    editor.remove(argument)


def replace(node: cst.CSTNode, code: str, editor: Editor) -> None:
    editor.replace(node, code)


def drop_attribute(attribute: cst.Attribute, editor: Editor) -> None:
    """Makes `x.name` into `x`."""
    editor.replace(attribute, editor.text(attribute.value))


def to_function(call: cst.Call, function: str, first: cst.CSTNode, editor: Editor) -> None:
    """Makes `x.method(...)` a call of the function with this dotted name, with `first` as its first argument."""
    project, text = editor.project, editor.text(first)
    module, callee = project.module_of(call), project.span(call.func)
    opening = f"{editor.name(function, call)}({text}"
    if not call.args:
        editor.replace(call, f"{opening})")
        return
    start = project.span(call.args[0]).start
    if not module.starts_line(start):
        editor.replace_span(call, Span(callee.start, start), f"{opening}, ")
        return
    editor.replace(call.func, editor.name(function, call))
    editor.insert_at_line(module, start, f"{text},")


def read_attribute(awaited: cst.CSTNode, attribute: str, editor: Editor) -> None:
    """Makes `await x` into `(await x).attribute`."""
    span = editor.project.module_of(awaited).span(awaited, parentheses=True)
    editor.replace_span(awaited, span, f"({editor.text(awaited)}).{attribute}")


def make_async(function: cst.FunctionDef, editor: Editor) -> None:
    project = editor.project
    start = project.module_of(function).text.rindex("def", 0, project.span(function.name).start)
    editor.replace_span(function, Span(start, start + len("def")), "async def")


def is_none(project: Project, node: cst.CSTNode) -> bool:
    return project.code(node) == "None"
