"""A method of `fastmcp`'s context is gone, or returns something else.

`ctx.read_resource()` returned a list in 2.x, and now returns a `ResourceResult`; the fix reads its `contents`. The same
holds for `call_next` in a middleware's `on_read_resource`, which is reported, as that hook has to return one too.

`ctx.get_http_request()` becomes `get_http_request()`, from `fastmcp.server.dependencies`.

In a mounted server that has a lifespan, `ctx.request_context.lifespan_context` was its own in 2.x, and is now its
parent's. It becomes `ctx.lifespan_context`. In one without, `ctx.fastmcp` was the parent, which is reported.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import drop_attribute, read_attribute
from codemods.model.classes import is_a
from codemods.model.flow import reads_of
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import came_from, generation, importers
from codemods.sdks.fastmcp.objects import CONTEXT, context_calls, hooks, is_context, members_read
from codemods.sdks.fastmcp.servers import compositions, made_by, owners_of
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project


@rule("MCP514", "context-method", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for call, _ in context_calls(project, "get_http_request"):
        yield Hit(call, "`ctx.get_http_request()` is a function now", partial(_use_function, call))
    for call, method in context_calls(project, "read_resource"):
        awaited = tree.parent(call)
        if not isinstance(awaited, cst.Await) or "contents" in members_read(awaited):
            continue
        is_old = generation(project, call) == 2 and is_a(project, method.value, CONTEXT)
        if is_old or _is_used_as_list(awaited):
            yield Hit(
                call, "`ctx.read_resource()` no longer returns a list", partial(read_attribute, awaited, "contents")
            )
    for hook in hooks(project):
        yield from _in_hook(hook) if hook.name.value == "on_read_resource" else ()
    children = {each for _, child in compositions(project) for each in made_by(project, child)}
    children = {each for each in children if came_from(project, each) == 2}
    with_own = {each for each in children if argument(each, "lifespan")}
    yield from _lifespans(project, children, with_own)
    for attribute in project.attributes("fastmcp") if children - with_own else ():
        servers = owners_of(project, model_of(project).handlers_running(attribute))
        if is_context(project, attribute.value) and not (children - with_own).isdisjoint(servers):
            remedy = "Name the parent server, if that is the one that is meant."
            yield Hit(attribute, "In a mounted server this is now that server, not its parent", remedy=remedy)


def _lifespans(project: Project, children: set[cst.Call], with_own: set[cst.Call]) -> Iterator[Hit]:
    for attribute in project.attributes("lifespan_context", anywhere=True) if with_own else ():
        request = attribute.value
        if last_name(request) != "request_context" or not isinstance(request, cst.Attribute):
            continue
        servers = {*owners_of(project, model_of(project).handlers_running(attribute))}
        if servers & with_own or not servers:
            is_each_its_own = all(argument(each, "lifespan") for each in (servers or children) & children)
            fix = partial(drop_attribute, request) if is_each_its_own else None
            message = "A mounted server's request now holds its parent's lifespan, not its own"
            yield Hit(attribute, message, fix, "Read `ctx.lifespan_context` where the server's own is meant.")


def _in_hook(hook: cst.FunctionDef) -> Iterator[Hit]:
    for use in scopes.uses(parameters(hook)[2].name) if len(parameters(hook)) > 2 else ():
        call = tree.call_of(use)
        if call and isinstance(awaited := tree.parent(call), cst.Await) and _is_used_as_list(awaited):
            remedy = "Read its `contents`, and return a `ResourceResult`."
            yield Hit(call, "`call_next` returns a `ResourceResult` here now, not a list", remedy=remedy)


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
