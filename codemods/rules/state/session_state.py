"""State is kept under the session object or its id.

2026-07-28 has no sessions. `mcp` 2.x builds a new `ctx.session` for every request, for Legacy clients too, and
`fastmcp` 4 gives every Modern request a new `ctx.session_id`. A table keyed by either never finds an earlier entry:
carts come back empty, and limits start again from zero. A collection of sessions grows by one with each request.

On `mcp`, the fix adds `keep_sessions()`, which gives a Legacy client, and the one client of a stdio server, a session
object that lasts. A Modern request over HTTP does not say whose it is, so for an HTTP server the finding stays.

There, make the state explicit. Have one tool create it and return a random handle, and have the others take that
handle as an argument; check on each call that the handle belongs to the caller. State that belongs to a person can be
keyed by the subject of their access token. `fastmcp` 4 has both forms ready, as `SessionId` and `UserSession`.
`migrate shim` keeps such a server working as it is.

It is a warning where the object is only likely to be a session, and for a collection that is not looked up by key.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL
from codemods.model.flow import carriers, keyed_access, membership
from codemods.model.servers import passed_to, servers_for
from codemods.model.state import probable_session_objects, session_ids, session_objects
from codemods.model.usage import first_in_each_module, serves_http
from codemods.outcome import Severity
from codemods.rule import Hit, rule
from codemods.sdks.install import can_set_up, set_up
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_KEEP = "mcp_support.keep_sessions"
_REMEDY = "Return a handle from the tool that creates the state, and take it as an argument in the others."


@rule("MCP601", "session-state", "error", "safe", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    objects = carriers(project, session_objects(project))
    likely = [each for each in carriers(project, probable_session_objects(project)) if each not in objects]
    for held, verb in ((objects, "is"), (likely, "seems to be")):
        for access, more in first_in_each_module(project, _state(held)):
            yield from _keyed_by_object(
                project, access, f"State {verb} keyed by the session object", more, held is objects
            )
    for access, more in first_in_each_module(project, _state(carriers(project, session_ids(project)))):
        yield Hit(access, f"State is keyed by `session_id`, which no longer outlives a request{more}", remedy=_REMEDY)
    for call, more in first_in_each_module(project, filter(None, (_collected(each) for each in objects))):
        yield Hit(
            call,
            f"Sessions are collected here, and each request now brings a new one{more}",
            remedy="Publish changes on the subscription bus, which reaches every client that listens.",
            severity="warning",
        )


def _keyed_by_object(project: Project, access: cst.CSTNode, fact: str, more: str, is_sure: bool) -> Iterator[Hit]:
    servers = servers_for(project, access, *HIGH_LEVEL, LOW_LEVEL)
    waiting = [each for each in servers if not passed_to(project, each, _KEEP)]
    severity: Severity = "error" if is_sure else "warning"
    if waiting or not servers:
        fix = partial(_keep, waiting) if waiting and all(can_set_up(each) for each in waiting) else None
        yield Hit(access, f"{fact}, which no longer outlives a request{more}", fix, _REMEDY, severity)
    elif any(serves_http(project, each) for each in servers):
        message = f"{fact}, which a client of 2026-07-28 does not have over HTTP{more}"
        yield Hit(access, message, remedy=_REMEDY, severity=severity)


def _keep(servers: list[cst.Call], editor: Editor) -> None:
    for server in servers:
        set_up(editor, server, _KEEP)


def _state(held: list[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    for node in held:
        parent = tree.parent(node)
        if access := keyed_access(node):
            yield access
        elif (test := membership(node)) and not _guards_collecting(test):
            yield test
        elif isinstance(parent, cst.Attribute) and scopes.assigned(parent) and not _is_method(parent):
            yield parent


def _is_method(attribute: cst.Attribute) -> bool:
    return attribute.attr.value.startswith(("send_", "_receive", "_handle"))


def _guards_collecting(test: cst.Comparison) -> bool:
    """`if session not in sessions: sessions.append(session)` looks nothing up."""
    statement = tree.statement(test)
    lines = statement.body.body if isinstance(statement, cst.If) else ()
    calls = [last_name(call.func) for line in lines for call in tree.inside(line, cst.Call)]
    return len(lines) == 1 and calls in (["append"], ["add"], ["remove"])


def _collected(node: cst.CSTNode) -> cst.Call | None:
    passed = tree.parent(node)
    call = tree.parent(passed) if isinstance(passed, cst.Arg) else None
    is_added = isinstance(call, cst.Call) and len(call.args) == 1 and last_name(call.func) in ("add", "append")
    return call if is_added and isinstance(call, cst.Call) and not isinstance(node, cst.FormattedString) else None
