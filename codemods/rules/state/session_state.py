"""State is kept under the session object or its id.

2026-07-28 has no sessions. `mcp` 2.x builds a new `ctx.session` for every request, for Legacy clients too, and
`fastmcp` 4 gives every Modern request a new `ctx.session_id`. A table keyed by either never finds an earlier entry:
carts come back empty, and limits start again from zero. An id that is only logged is not reported.

The fix gives a Legacy client, and the one client of a stdio server, a session that lasts: with `keep_sessions()` on
`mcp`, and with `in_session()` or `session_of()` on `fastmcp`. That is all that a stdio server needs.

A Modern request over HTTP does not say whose it is, so for an HTTP server the error stays. `--unsafe-fixes` makes the
session explicit: a new tool, `open_session`, returns a handle, and the tools that touch the state take it as `session`.
A handle belongs to the caller who opened it, lives in one process, and ends with `close_session` or after 30 minutes
unused. Legacy clients see the tools as they were. State that a resource or a prompt reads has to be moved by hand.
`migrate shim --handles` does the same for a server that stays as it is.

A collection of sessions that is not looked up by key is a warning: it grows by one with each request.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.flow import carriers, given_to
from codemods.model.state import session_objects, states
from codemods.model.usage import first_in_each_module
from codemods.rule import Hit, rule
from codemods.sdks.sessions import verdicts
from codemods.syntax.project import Project

_LOSS = "which no longer outlives a request"


@rule("MCP601", "session-state", "error", "safe", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    yield from (
        Hit(*each) for each in verdicts(project, "session object", "State is keyed by the session object", _LOSS)
    )
    yield from (Hit(*each) for each in verdicts(project, "session id", "State is keyed by `session_id`", _LOSS))
    objects = [] if states(project, "session object") else carriers(project, session_objects(project))
    for call, more in first_in_each_module(project, filter(None, map(_collected, objects))):
        yield Hit(
            call,
            f"Sessions are collected here, and each request now brings a new one{more}",
            remedy="Publish changes on the subscription bus, which reaches every client that listens.",
            severity="warning",
        )


def _collected(node: cst.CSTNode) -> cst.Call | None:
    call = given_to(node, "add", "append")
    return call if call and len(call.args) == 1 and not isinstance(node, cst.FormattedString) else None
