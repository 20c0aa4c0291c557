"""Small edits that several rules make."""

import json

import libcst as cst

from codemods.editing.editor import Editor
from codemods.syntax import tree
from codemods.syntax.module import Span


def literal(text: str) -> str:
    """A string literal for any text."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def remove(argument: cst.Arg, editor: Editor) -> None:
    editor.remove(argument)


def replace(node: cst.CSTNode, code: str, editor: Editor) -> None:
    editor.replace(node, code)


def give_by_keyword(positional: cst.Arg, keyword: str, editor: Editor) -> None:
    editor.replace(positional.value, f"{keyword}={editor.text(positional.value)}")


def drop_attribute(attribute: cst.Attribute, editor: Editor) -> None:
    """Makes `x.name` into `x`."""
    editor.replace(attribute, editor.text(attribute.value))


def to_function(call: cst.Call, function: str, first: cst.CSTNode, editor: Editor) -> None:
    """Makes `x.method(...)` a call of the function with this dotted name, with `first` as its first argument."""
    text = editor.text(first)
    module, callee = tree.module_of(call), tree.span(call.func)
    opening = f"{editor.name(function, call)}({text}"
    if not call.args:
        editor.replace(call, f"{opening})")
        return
    start = tree.span(call.args[0]).start
    if not module.starts_line(start):
        editor.replace_span(call, Span(callee.start, start), f"{opening}, ")
        return
    editor.replace(call.func, editor.name(function, call))
    editor.insert_at_line(module, start, f"{text},")


def read_attribute(awaited: cst.CSTNode, attribute: str, editor: Editor) -> None:
    """Makes `await x` into `(await x).attribute`."""
    span = tree.module_of(awaited).span(awaited, parentheses=True)
    editor.replace_span(awaited, span, f"({editor.text(awaited)}).{attribute}")


def make_async(function: cst.FunctionDef, editor: Editor) -> None:
    start = tree.module_of(function).text.rindex("def", 0, tree.span(function.name).start)
    editor.replace_span(function, Span(start, start + len("def")), "async def")


def is_none(node: cst.CSTNode) -> bool:
    return tree.code(node) == "None"
