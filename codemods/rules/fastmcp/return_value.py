"""`fastmcp` 2 took any value from a resource or a prompt, and ran a plain `def` one on the event loop.

A resource now fails on anything that `json.dumps` refuses, such as a model or a date. A prompt fails on a
`PromptMessage`, a dict or a lone `Message`. A plain `def` runs on a thread, as in MCP510, and has no option against it.

The fix makes a function that returns text `async def`, if nothing else calls it. Any other gets `@plain_resource` or
`@plain_prompt` from the project's `mcp_support.py`, which run it and convert its value as 2.x did.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.values import Instance
from codemods.rule import Hit, rule
from codemods.rules.classes import is_test
from codemods.rules.fastmcp.generation import generation
from codemods.rules.fastmcp.handlers import Handler, can_wrap, handlers, is_wrapped, wrap
from codemods.rules.fastmcp.objects import mentions
from codemods.rules.fastmcp.threaded_tool import ran_on_the_loop
from codemods.rules.rewrites import make_async

_ACCEPTED = {"resource": r"str|bytes|ResourceResult", "prompt": r"str|[lL]ist\[(?:str|Message)\]|PromptResult"}


@rule("MCP511", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        if handler.kind == "tool" or is_wrapped(project, handler, _wrapper(handler)):
            continue
        threaded = f"A plain `def` {handler.kind} now runs on a thread, at the same time as others"
        if _needs_conversion(project, handler):
            yield Hit(handler.method, f"A {handler.kind}'s value is no longer converted", partial(_wrap, handler))
        elif _needs_wrapper(project, handler):
            yield Hit(handler.method, threaded, partial(_wrap, handler))
        elif handler.function and ran_on_the_loop(project, handler.method, handler.function):
            yield Hit(handler.method, threaded, partial(make_async, handler.function))


def gets_wrapper(project: Project, handler: Handler) -> bool:
    """Whether a handler's function is, or will be, behind this rule's wrapper."""
    if handler.kind == "tool":
        return False
    return is_wrapped(project, handler, _wrapper(handler)) or _needs_wrapper(project, handler)


def _wrapper(handler: Handler) -> str:
    return f"mcp_support.plain_{handler.kind}"


def _needs_wrapper(project: Project, handler: Handler) -> bool:
    function = handler.function
    if _needs_conversion(project, handler):
        return True
    if not can_wrap(handler) or not ran_on_the_loop(project, handler.method, function):
        return False
    is_alone = function and [*function.decorators] == [handler.decorator]
    return not (function and is_alone and not mentions(project, function))


def _needs_conversion(project: Project, handler: Handler) -> bool:
    function = handler.function
    if not can_wrap(handler):
        return False
    if function and _is_refused(project, handler.kind, function):
        return True
    if generation(project, handler.method) != 2 or is_test(project, handler.method):
        return False
    return not (function and _is_accepted(project, handler.kind, function))


def _returns(project: Project, function: cst.FunctionDef) -> list[cst.BaseExpression]:
    own = (each for each in project.inside(function.body, cst.Return) if project.function_of(each) is function)
    return [each.value for each in own if each.value]


def _is_accepted(project: Project, kind: str, function: cst.FunctionDef) -> bool:
    declared = project.code(function.returns.annotation) if function.returns else ""
    if declared:
        return re.fullmatch(_ACCEPTED[kind], declared) is not None and "PromptResult" not in declared
    return all(project.values(each) == {Instance("str")} for each in _returns(project, function))


def _is_refused(project: Project, kind: str, function: cst.FunctionDef) -> bool:
    """Whether the function plainly returns what `fastmcp` 4 fails on, whichever version it was written for."""
    values = _returns(project, function)
    if kind == "resource":
        made = (value.cls for each in values for value in project.values(each) if isinstance(value, Instance))
        return any(isinstance(cls, cst.ClassDef) and "pydantic.BaseModel" in project.lineage(cls) for cls in made)
    items = [item.value for each in values if isinstance(each, cst.List | cst.Tuple) for item in each.elements]
    return any(
        isinstance(each, cst.Dict) or project.is_instance(each, "mcp.types.PromptMessage") for each in [*values, *items]
    )


def _wrap(handler: Handler, editor: Editor) -> None:
    project = editor.project
    wrap(handler, _wrapper(handler), editor)
    for mention in mentions(project, handler.function) if handler.decorator and handler.function else ():
        if project.call_of(mention):
            editor.replace(mention, f"{editor.text(mention)}.__wrapped__")
