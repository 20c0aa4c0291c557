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

from codemods.model.flow import given_to
from codemods.model.usage import MIDDLEWARE, body_around, in_product, is_compared, product_modules, strings
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project

_REMEDY = "Do this on every request, or once in the lifespan."
_ON_EVERY_CALL = ("on_request", "on_message", "on_call_tool", "__call__")


@rule("MCP606", "handshake-hook", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    if product_modules(project, "on_initialize"):
        yield from _middleware_hooks(project)
    for node in _other_hooks(project):
        if not any(word in body_around(node) for word in ("server/discover", "DiscoverRequest")):
            yield Hit(node, "This waits for the handshake, which Modern clients never make", remedy=_REMEDY)


def _middleware_hooks(project: Project) -> Iterator[Hit]:
    for cls in in_product(project, project.subclasses(MIDDLEWARE)):
        for hook in map(tree.parent, scopes.bindings_in(cls, "on_initialize")):
            if not isinstance(hook, cst.FunctionDef):
                continue
            refuses = any(each.exc for each in tree.inside(hook, cst.Raise))
            if refuses and not any(scopes.bindings_in(cls, name) for name in _ON_EVERY_CALL):
                message = "`on_initialize` refuses some clients, and a Modern client never passes through it"
                yield Hit(hook, message, remedy="Make the same check in `on_request`.", severity="error")
            elif not scopes.bindings_in(cls, "on_discover"):
                yield Hit(hook, "`on_initialize` never runs for a Modern client", remedy=_REMEDY)


def _other_hooks(project: Project) -> Iterator[cst.CSTNode]:
    messages = project.references("mcp.types.InitializedNotification", "mcp.types.InitializeRequest")
    for name in in_product(project, messages):
        is_key = isinstance(tree.parent(name), cst.Index) and "_handlers[" in tree.code(tree.statement(name))
        if is_key or given_to(name, "isinstance"):
            yield name
    for module in product_modules(project, "initialize"):
        for method in strings(module, "initialize", "notifications/initialized"):
            if given_to(method, "add_notification_handler") or (is_compared(method) and _is_about_method(method)):
                yield method


def _is_about_method(method: cst.SimpleString) -> bool:
    """A test of a message's method for the handshake alone. A list of methods, or a whole dispatcher, is no hook."""
    test = tree.enclosing(method, cst.Comparison)
    if test is None or "method" not in tree.code(test) or not isinstance(test.comparisons[0].operator, cst.Equal):
        return False
    return "serverInfo" not in tree.module_of(method).text
