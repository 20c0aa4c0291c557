"""Putting parts of the runtime on a server or around a handler, on any flavour."""

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.parts import Handler
from codemods.model.servers import holder_of
from codemods.sdks.lowlevel import gathered_by
from codemods.syntax import scopes, tree


def can_wrap(handler: Handler) -> bool:
    return bool(handler.passed or (handler.decorator and handler.function))


def wrap(handler: Handler, wrapper: str, editor: Editor) -> None:
    """Directly below the decorator that registers the function; on a native low-level handler, above all."""
    function = handler.function
    if handler.passed and not (function and handler.flavour == "low-level" and isinstance(handler.passed, cst.Name)):
        editor.wrap(handler.passed, wrapper)
        return
    assert function
    below = function.decorators[function.decorators.index(handler.decorator) + 1 if handler.decorator else 0 :]
    start = tree.span(below[0].decorator if below else function.name).start
    editor.insert_at_line(tree.module_of(function), start, f"@{editor.name(wrapper, function)}")


def can_set_up(construction: cst.Call) -> bool:
    parent = tree.parent(construction)
    is_returned = isinstance(parent, cst.Return) and isinstance(tree.parent(parent), cst.SimpleStatementLine)
    return is_returned or bool(holder_of(construction))


def set_up(editor: Editor, construction: cst.Call, function: str, *more: str) -> None:
    """Passes a server to the function with this dotted name, as soon as it exists. See `can_set_up`."""
    arguments = ", ".join([name_server(editor, construction), *more])
    moved = gathered_by(editor.project, construction)
    line = f"{editor.name(function, construction)}({arguments})"
    editor.insert_after(moved[-1].use if moved else construction, line, last=bool(moved))


def name_server(editor: Editor, construction: cst.Call) -> str:
    """What a new server is called on the next line. One that is returned at once gets a variable first."""
    if name := holder_of(construction):
        return name
    name, returned = "server", tree.parent(construction)
    while scopes.lookup(name, construction):
        name = f"new_{name}"
    assert returned
    editor.replace(returned, f"{name} = {editor.text(construction)}")
    editor.insert_after(construction, f"return {name}", last=True)
    return name
