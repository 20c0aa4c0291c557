"""The decorators of the low-level `Server` are gone.

`@server.call_tool()` raises `AttributeError` at start-up. A native handler takes `(ctx, params)` and returns a whole
result, and the SDK no longer validates a tool's input, wraps its return value, or turns its exception into `isError`.

The fix leaves each function as it is, so code and tests that call it still work. It registers the function with
`add_request_handler()`, through an adapter in `mcp_support.py` that does what the decorator did.
"""

import json
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.lowlevel import METHODS, table_of
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project


@rule("MCP301", "handler-decorator", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    found = model_of(project).handlers_of("low-level")
    uses = {each.use for each in found}
    for each in found:
        function, message = tree.parent(each.use), f"The `{last_name(each.method)}()` decorator is gone"
        decorators = [*function.decorators] if isinstance(function, cst.FunctionDef) else []
        above = decorators[: decorators.index(each.use)] if isinstance(each.use, cst.Decorator) else []
        if uses.issuperset(above):
            yield Hit(each.call or each.method, message, partial(_register, each))
        else:
            yield Hit(
                each.call or each.method,
                message,
                remedy="Make it the first decorator of its function, and run the fix again.",
            )


def _register(registration: Handler, editor: Editor) -> None:
    use = registration.use
    if isinstance(use, cst.Call):
        editor.replace(use, "\n".join(_statements(registration, editor.text(use.args[0].value), editor)))
        return
    function = tree.parent(use)
    assert isinstance(function, cst.FunctionDef) and isinstance(use, cst.Decorator)
    editor.remove(use)
    gap = "\n\n" if isinstance(tree.parent(function), cst.Module) else "\n"
    editor.insert_after(function, gap + "\n".join(_statements(registration, function.name.value, editor)))


def _statements(registration: Handler, function: str, editor: Editor) -> Iterator[str]:
    assert registration.call and registration.server
    name = last_name(registration.method)
    route, call, server = METHODS[name], registration.call, table_of(editor, registration)
    arguments = [function, *([server] if route.method.startswith("tools/") else []), *map(editor.text, call.args)]
    handler = f"{editor.name(f'mcp_support.{route.adapter}', call)}({', '.join(arguments)})"
    kind = "notification" if route.method.startswith("notifications/") else "request"
    params = editor.name(f"mcp.types.{route.params}", call)
    yield f"{server}.add_{kind}_handler({json.dumps(route.method)}, {params}, {handler})"
    on_listen = {"subscribe_resource": "subscribe_on_listen", "unsubscribe_resource": "unsubscribe_after_listen"}
    parent = tree.parent(registration.use)
    if name in on_listen and isinstance(parent, cst.FunctionDef | cst.Expr):
        middleware = editor.name(f"mcp_support.{on_listen[name]}", call)
        yield f"{editor.text(registration.server)}.middleware.append({middleware}({function}))"
