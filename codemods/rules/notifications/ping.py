"""`ping` is gone from 2026-07-28.

On a Modern connection, a server's `session.send_ping()` raises `NoBackChannelError`. That fails the call, which is an
error, or inside `try` makes a live client look dead. A client's ping gets "method not found" from a Modern server.

In a server, drop the ping, or send it only when `session.can_send_request` is true. To keep a long call alive, report
progress. In a client, check liveness with `server/discover` or any cheap request.

`fastmcp`'s `Client` now negotiates 2026-07-28 by itself. Where older code pings with one, sets its log level or reads
its handshake, the fix passes `mode="legacy"`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.usage import body_around, in_product, product_modules, session_calls
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_OF_A_SESSION = ("ping", "set_logging_level", "initialize", "initialize_result")


@rule("MCP608", "ping", "warning", "safe")
def check(project: Project) -> Iterator[Hit]:
    for use in project.attributes(*_OF_A_SESSION) if importers(project) else ():
        made = project.origins(use.value, "fastmcp.Client")
        for client in (each for each in made if came_from(project, each) < 4 and not argument(each, "mode")):
            message = "This client now negotiates 2026-07-28, which has no handshake, `ping` or `logging/setLevel`"
            yield Hit(client.func, message, partial(_hold_back, client), severity="error")
    for call in in_product(project, session_calls(project, "send_ping")):
        if not any(word in body_around(call) for word in ("can_send_request", "protocol_version", "NoBack")):
            yield Hit(
                call,
                "`send_ping` raises on a Modern connection",
                remedy="Drop it, or send it only when `session.can_send_request` is true.",
                severity="warning" if tree.enclosing(call, cst.Try) else "error",
            )
    for call in in_product(project, project.method_calls(("fastmcp.Client", "mcp.Client"), "ping", "send_ping")):
        if '"legacy"' not in tree.module_of(call).text.replace("'", '"'):
            remedy = 'Send a cheap request such as `list_tools`, or connect with `mode="legacy"`.'
            yield Hit(call, "A Modern server does not answer `ping`", remedy=remedy)
    if product_modules(project, "PingMiddleware"):
        for call in in_product(project, project.calls_to("fastmcp.server.middleware.PingMiddleware")):
            remedy = "Report progress from long calls, and remove it once no Legacy client needs it."
            yield Hit(call, "`PingMiddleware` keeps only Legacy connections alive", remedy=remedy)


def _hold_back(client: cst.Call, editor: Editor) -> None:
    editor.add_argument(client, 'mode="legacy"')
