"""A hook runs on `initialize`, which Modern clients never send.

Whatever it sets up, counts or logs is skipped for them. `server/discover` does not take its place, because a client
may go straight to `tools/call`. It is an error when a `fastmcp` middleware refuses clients in `on_initialize` and
checks nothing on other requests: a Modern client walks past it.

Do the work on every request, in middleware (`on_request` in `fastmcp`). Each Modern request carries the client's
capabilities, and usually its name, in `_meta`. Move one-time setup into the lifespan, and count requests or callers in
place of sessions.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import last_name
from codemods.rule import Hit, rule
from codemods.rules.design.usage import MIDDLEWARE, body_around, in_product, is_compared, product_modules, strings

_REMEDY = "Do this on every request, or once in the lifespan."
_ON_EVERY_CALL = ("on_request", "on_message", "on_call_tool", "__call__")


@rule("MCP606", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    if product_modules(project, "on_initialize"):
        yield from _middleware_hooks(project)
    for node in _other_hooks(project):
        if not any(word in body_around(project, node) for word in ("server/discover", "DiscoverRequest")):
            yield Hit(node, "This waits for the handshake, which Modern clients never make", remedy=_REMEDY)


def _middleware_hooks(project: Project) -> Iterator[Hit]:
    for cls in in_product(project, project.subclasses(MIDDLEWARE)):
        for hook in map(project.parent, project.bindings_in(cls, "on_initialize")):
            if not isinstance(hook, cst.FunctionDef):
                continue
            refuses = any(each.exc for each in project.inside(hook, cst.Raise))
            if refuses and not any(project.bindings_in(cls, name) for name in _ON_EVERY_CALL):
                message = "`on_initialize` refuses some clients, and a Modern client never passes through it"
                yield Hit(hook, message, remedy="Make the same check in `on_request`.", severity="error")
            elif not project.bindings_in(cls, "on_discover"):
                yield Hit(hook, "`on_initialize` never runs for a Modern client", remedy=_REMEDY)


def _other_hooks(project: Project) -> Iterator[cst.CSTNode]:
    for name in in_product(
        project, project.references("mcp.types.InitializedNotification", "mcp.types.InitializeRequest")
    ):
        parent = project.parent(name)
        call = project.parent(parent) if isinstance(parent, cst.Arg) else None
        if (isinstance(call, cst.Call) and last_name(call.func) == "isinstance") or (
            isinstance(parent, cst.Index) and "_handlers[" in project.code(project.statement(name))
        ):
            yield name
    for module in product_modules(project, "initialize"):
        for method in strings(module, "initialize", "notifications/initialized"):
            call = project.enclosing(method, cst.Call)
            if (call and last_name(call.func) == "add_notification_handler") or (
                is_compared(project, method) and _is_about_method(project, method)
            ):
                yield method


def _is_about_method(project: Project, method: cst.SimpleString) -> bool:
    """A test of a message's method for the handshake alone. A list of methods, or a whole dispatcher, is no hook."""
    test = project.enclosing(method, cst.Comparison)
    if test is None or "method" not in project.code(test) or not isinstance(test.comparisons[0].operator, cst.Equal):
        return False
    return "serverInfo" not in project.module_of(method).text
