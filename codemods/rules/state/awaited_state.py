"""`ctx.set_state()` and `ctx.get_state()` are coroutines since `fastmcp` 3.

Without `await`, nothing is stored and a read gives a coroutine, which is always true: a check such as
`if ctx.get_state("is_admin")` lets everyone through.

The fix awaits them, and passes `serializable=False`, which keeps the value as 2.x did: any object, for one request. A
plain `def` handler becomes `async def`. In any other plain function the call is reported.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import make_async
from codemods.model.flow import given_to, mentions, reads_of
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import is_native
from codemods.sdks.fastmcp.objects import context_calls
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_SCHEDULERS = (
    *("gather", "create_task", "ensure_future", "wait_for", "shield"),
    *("run", "run_until_complete", "run_coroutine_threadsafe"),
)


@rule("MCP513", "awaited-state", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call, method in context_calls(project, "set_state", "get_state"):
        if _is_awaited(project, call):
            continue
        function = scopes.scope_of(call)
        while isinstance(function, cst.ListComp | cst.SetComp | cst.DictComp):
            function = scopes.scope_of(function)
        fix = None
        if isinstance(function, cst.FunctionDef) and (function.asynchronous or _is_only_a_handler(project, function)):
            fix = partial(_await, call, function)
        yield Hit(call, f"`{method.attr.value}()` is a coroutine now", fix, "Make the function async, and await this.")


def _is_awaited(project: Project, call: cst.Call) -> bool:
    for read in reads_of(call):
        parent = tree.parent(read)
        if isinstance(parent, cst.Await) or given_to(read, *_SCHEDULERS):
            return True
    is_handed_on = isinstance(tree.parent(call), cst.Lambda | cst.Element | cst.ListComp | cst.GeneratorExp)
    return is_handed_on and is_native(project, call)


def _is_only_a_handler(project: Project, function: cst.FunctionDef) -> bool:
    is_registered = any(
        [*function.decorators] == [each.decorator] for each in model_of(project).registered.get(function, ())
    )
    return is_registered and not mentions(project, function)


def _await(call: cst.Call, function: cst.FunctionDef, editor: Editor) -> None:
    parent = tree.parent(call)
    if not function.asynchronous:
        make_async(function, editor)
    is_operand = isinstance(parent, cst.Attribute | cst.Subscript | cst.Call) and not call.lpar
    editor.replace(call, f"(await {editor.text(call)})" if is_operand else f"await {editor.text(call)}")
    if last_name(call.func) == "set_state":
        editor.add_argument(call, "serializable=False")
