"""`fastmcp` 2 took any value from a resource or a prompt, and ran a plain `def` one on the event loop.

A resource now fails on anything that `json.dumps` refuses, such as a model or a date. A prompt fails on a
`PromptMessage`, a dict or a lone `Message`. A plain `def` runs on a thread, as in MCP510, and has no option against it.

The fix makes a function that returns text `async def`, if nothing else calls it. Any other gets `@plain_resource` or
`@plain_prompt` from the project's `mcp_support.py`, which run it and convert its value as 2.x did. `MaskPromptErrors`
keeps the text of a prompt's exception from the client, as 2.x did too, and `KeepTemplateErrors` words a template's
as it did. Where other code calls the `fn` of listed resources, the transform `PlainResources` replaces the decorator.

In 3.x the contents from a template had the MIME type of their value, such as `application/json` for a dict, whatever
the template's own. Where the two differ, `@typed_by_value` keeps that.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import starmap

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import make_async
from codemods.model.flow import catchers, mentions
from codemods.model.handlers import is_wrapped
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import (
    is_kept_by_transform,
    is_of_two_kinds,
    needs_conversion,
    needs_wrapper,
    ran_on_the_loop,
    wrapper_for,
)
from codemods.sdks.fastmcp.generation import came_from
from codemods.sdks.fastmcp.handlers import handlers, may_hold, name_of, old_handlers
from codemods.sdks.fastmcp.results import declared, returns
from codemods.sdks.fastmcp.servers import lacking, owners_of
from codemods.sdks.install import wrap
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_TYPED = "mcp_support.typed_by_value"
_PARTS = {
    "PlainResources": "A resource's value is no longer converted, and a plain `def` one runs on a thread",
    "MaskPromptErrors": "The text of a prompt's exception now reaches the client",
    "KeepTemplateErrors": "The text of a template's exception has changed",
}
_FORMATS = re.compile(r"str|len|get|join|strip|lower|upper|title|replace|split|append|dedent|\w*(?:Message|Content)")
_MIME_TYPES = {"str": "text/plain", "bytes": "application/octet-stream", "dict": "application/json"}


@rule("MCP511", "return-value", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    listed = [each for each in handlers(project) if is_kept_by_transform(project, each)]
    for handler in handlers(project):
        if handler.kind == "tool" or handler in listed or is_wrapped(project, handler, wrapper_for(handler)):
            continue
        threaded = f"A plain `def` {handler.kind} now runs on a thread, at the same time as others"
        if needs_conversion(project, handler):
            yield Hit(handler.method, f"A {handler.kind}'s value is no longer converted", partial(_wrap, handler))
        elif needs_wrapper(project, handler):
            yield Hit(handler.method, threaded, partial(_wrap, handler))
        elif handler.function and ran_on_the_loop(project, handler.method, handler.function):
            yield Hit(handler.method, threaded, partial(make_async, handler.function))
        elif _was_typed_by_value(project, handler):
            message = "A template's contents now have its own MIME type, or `text/plain`, whatever their value"
            yield Hit(handler.method, message, partial(_wrap, handler, wrapper=_TYPED))
    old = (each for each in old_handlers(project, "prompt", "resource") if came_from(project, each.method) == 2)
    raising = [each for each in old if may_hold(project, each, _may_raise)]
    prompts = [each for each in raising if each.kind == "prompt"]
    templates = [each for each in raising if each.kind == "resource" and "{" in (name_of(project, each) or "{")]
    for (part, message), needy in zip(_PARTS.items(), (listed, prompts, templates), strict=True):
        yield from starmap(Hit, lacking(project, part, owners_of(project, needy), message))


def _may_raise(function: cst.FunctionDef) -> bool:
    """Formatting text cannot, nor can what is within `except Exception`."""
    steps = (
        each for kind in (cst.Call, cst.Subscript, cst.Raise, cst.Await) for each in tree.inside(function.body, kind)
    )
    risky = (each for each in steps if not _FORMATS.fullmatch(last_name(getattr(each, "func", None))))
    return any("Exception" not in map(last_name, catchers(each)) for each in risky)


def _was_typed_by_value(project: Project, handler: Handler) -> bool:
    is_template = handler.kind == "resource" and "{" in (name_of(project, handler) or "")
    if not is_template or not handler.function or came_from(project, handler.method) != 3:
        return False
    text, given = declared(project, handler.function), handler.option("mime_type")
    made = {getattr(value, "cls", "") for each in returns(handler.function) for value in project.values(each)}
    kind = text.partition("[")[0].lower() or (str(made.pop()) if len(made) == 1 else "")
    listed = project.constant(given.value) if given else "text/plain"
    return kind != "resourceresult" and _MIME_TYPES.get(kind) != listed and not is_wrapped(project, handler, _TYPED)


def _wrap(handler: Handler, editor: Editor, wrapper: str = "") -> None:
    project = editor.project
    wrapper, function = wrapper or wrapper_for(handler), handler.function
    if function and handler.decorator and is_of_two_kinds(project, handler):
        gap = "\n" if scopes.function_of(function) else "\n\n"
        wrapped = f"{editor.name(wrapper, function)}({function.name.value})"
        editor.remove(handler.decorator)
        editor.insert_after(function.name, f"{gap}{tree.code(handler.decorator.decorator)}({wrapped})")
        return
    wrap(handler, wrapper, editor)
    for mention in mentions(project, handler.function) if handler.decorator and handler.function else ():
        if tree.call_of(mention):
            editor.replace(mention, f"{editor.text(mention)}.__wrapped__")
