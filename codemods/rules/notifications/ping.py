"""`ping` is gone from 2026-07-28.

On a Modern connection, a server's `session.send_ping()` raises `NoBackChannelError`. That fails the call, which is an
error, or inside `try` makes a live client look dead. A client's ping gets "method not found" from a Modern server.

In a server, drop the ping, or send it only when `session.can_send_request` is true. To keep a long call alive, report
progress. In a client, check liveness with `server/discover` or any cheap request.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import body_around, in_product, product_modules, session_calls
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.project import Project


@rule("MCP608", "ping", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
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
