"""Code watches standard input, or writes messages to standard output, behind the back of the stdio transport.

While it serves, the SDK now moves the connection to descriptors of its own. Standard input is the null device, so a
watchdog sees the client leave at once, or never. Standard output goes to standard error, so a notification that is
printed by hand reaches nobody.

Let the server end when the transport does, and send notifications through the session.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import was_legacy
from codemods.model.usage import body_around, calls_named, product_mentioning, product_paths
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_WATCHERS = ("select", "register", "add_reader", "fstat")
_WATCHING = re.compile(rf"(?:{'|'.join(_WATCHERS)})\(\[?sys\.stdin".encode())
_WATCHDOG = re.compile("watch|monitor|orphan|parent", re.IGNORECASE)


@rule("MCP620", "stdio-descriptors", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not model_of(project).servers or any(call.args for call in project.calls_to("mcp.stdio_server")):
        return
    watching = (path for path in product_paths(project, "sys.stdin") if _WATCHING.search(project.files[path]))
    for module in filter(None, map(project.load, watching)):
        for call in calls_named(module.tree, *_WATCHERS):
            function = scopes.function_of(call)
            is_watchdog = function and _WATCHDOG.search(f"{module.path.stem} {function.name.value}")
            if is_watchdog and "sys.stdin" in tree.code(call) and was_legacy(project, call):
                yield Hit(call, "Standard input is the null device while the SDK serves", remedy="Delete the watchdog.")
    for module in product_mentioning(project, '"method": "notifications/'):
        for call in calls_named(module.tree, "print", "write") if module in project.modules else ():
            if _prints_a_notification(call) and was_legacy(project, call):
                remedy = "Send it with `session.send_notification()`."
                yield Hit(call, "Standard output goes to standard error while the SDK serves", remedy=remedy)


def _prints_a_notification(call: cst.Call) -> bool:
    callee, around = tree.code(call.func), body_around(call)
    is_stdout = callee.startswith("sys.stdout.") or (callee == "print" and not argument(call, "file"))
    return is_stdout and "dumps(" in tree.code(call) and '"jsonrpc"' in around and '"notifications/' in around
