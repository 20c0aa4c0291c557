"""A method of `fastmcp`'s context is gone, or returns something else.

`ctx.read_resource()` returned a list in 2.x, and now returns a `ResourceResult`; the fix reads its `contents`. The same
holds for `call_next` in a middleware's `on_read_resource`, which is reported, as that hook has to return one too.

`ctx.get_http_request()` becomes `get_http_request()`, from `fastmcp.server.dependencies`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import read_attribute
from codemods.model.classes import is_a
from codemods.model.flow import reads_of
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import generation, importers
from codemods.sdks.fastmcp.objects import CONTEXT, context_calls
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, parameters
from codemods.syntax.project import Project


@rule("MCP514", "context-method", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for call, _ in context_calls(project, "get_http_request"):
        yield Hit(call, "`ctx.get_http_request()` is a function now", partial(_use_function, call))
    for call, method in context_calls(project, "read_resource"):
        awaited = tree.parent(call)
        if not isinstance(awaited, cst.Await) or _reads_contents(awaited):
            continue
        is_old = generation(project, call) == 2 and is_a(project, method.value, CONTEXT)
        if is_old or _is_used_as_list(awaited):
            yield Hit(
                call, "`ctx.read_resource()` no longer returns a list", partial(read_attribute, awaited, "contents")
            )
    for cls in project.subclasses("fastmcp.server.middleware.Middleware"):
        for hook in map(tree.parent, scopes.bindings_in(cls, "on_read_resource")):
            if isinstance(hook, cst.FunctionDef):
                yield from _in_hook(hook)


def _in_hook(hook: cst.FunctionDef) -> Iterator[Hit]:
    for use in scopes.uses(parameters(hook)[2].name) if len(parameters(hook)) > 2 else ():
        call = tree.call_of(use)
        if call and isinstance(awaited := tree.parent(call), cst.Await) and _is_used_as_list(awaited):
            remedy = "Read its `contents`, and return a `ResourceResult`."
            yield Hit(call, "`call_next` returns a `ResourceResult` here now, not a list", remedy=remedy)


def _reads_contents(result: cst.Await) -> bool:
    readers = map(tree.parent, reads_of(result))
    return any(isinstance(each, cst.Attribute) and each.attr.value == "contents" for each in readers)


def _is_used_as_list(result: cst.Await) -> bool:
    for read in reads_of(result):
        parent = tree.parent(read)
        call = tree.parent(parent) if isinstance(parent, cst.Arg) else None
        if isinstance(parent, cst.Subscript | cst.For | cst.CompFor):
            return True
        if isinstance(call, cst.Call) and last_name(call.func) in ("len", "list", "iter", "enumerate"):
            return True
    return False


def _use_function(call: cst.Call, editor: Editor) -> None:
    editor.replace(call.func, editor.name("fastmcp.server.dependencies.get_http_request", call))
