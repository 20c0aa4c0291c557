"""State is kept under the session object or its id.

2026-07-28 has no sessions. `mcp` 2.x builds a new `ctx.session` for every request, for Legacy clients too, and
`fastmcp` 4 gives every Modern request a new `ctx.session_id`. A table keyed by either never finds an earlier entry:
carts come back empty, and limits start again from zero. A collection of sessions grows by one with each request.

Make the state explicit. Have one tool create it and return a random handle, and have the others take that handle as
an argument; check on each call that the handle belongs to the caller. State that belongs to a person can be keyed by
the subject of their access token. A server that only runs over stdio has one client, so a plain variable will do.
`fastmcp` 4 has both forms ready, as `SessionId` and `UserSession`. `migrate shim` keeps such a server working as it is.

It is a warning where the object is only likely to be a session, and for a collection that is not looked up by key.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import last_name
from codemods.rule import Hit, rule
from codemods.rules.design.flow import carriers, keyed_access, membership
from codemods.rules.design.sessions import probable_session_objects, session_ids, session_objects
from codemods.rules.design.usage import first_in_each_module

_REMEDY = "Return a handle from the tool that creates the state, and take it as an argument in the others."


@rule("MCP601", "error", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    objects = carriers(project, session_objects(project))
    for held, what in ((objects, "the session object"), (carriers(project, session_ids(project)), "`session_id`")):
        for access, more in first_in_each_module(project, _state(project, held)):
            yield Hit(access, f"State is keyed by {what}, which no longer outlives a request{more}", remedy=_REMEDY)
    likely = [each for each in carriers(project, probable_session_objects(project)) if each not in objects]
    for access, more in first_in_each_module(project, _state(project, likely)):
        message = f"State seems to be keyed by the session object, which no longer outlives a request{more}"
        yield Hit(access, message, remedy=_REMEDY, severity="warning")
    for call, more in first_in_each_module(project, filter(None, (_collected(project, each) for each in objects))):
        yield Hit(
            call,
            f"Sessions are collected here, and each request now brings a new one{more}",
            remedy="Publish changes on the subscription bus, which reaches every client that listens.",
            severity="warning",
        )


def _state(project: Project, held: list[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    for node in held:
        parent = project.parent(node)
        if access := keyed_access(project, node):
            yield access
        elif (test := membership(project, node)) and not _guards_collecting(project, test):
            yield test
        elif isinstance(parent, cst.Attribute) and project.assigned(parent) and not _is_method(parent):
            yield parent


def _is_method(attribute: cst.Attribute) -> bool:
    return attribute.attr.value.startswith(("send_", "_receive", "_handle"))


def _guards_collecting(project: Project, test: cst.Comparison) -> bool:
    """`if session not in sessions: sessions.append(session)` looks nothing up."""
    statement = project.statement(test)
    lines = statement.body.body if isinstance(statement, cst.If) else ()
    calls = [last_name(call.func) for line in lines for call in project.inside(line, cst.Call)]
    return len(lines) == 1 and calls in (["append"], ["add"], ["remove"])


def _collected(project: Project, node: cst.CSTNode) -> cst.Call | None:
    passed = project.parent(node)
    call = project.parent(passed) if isinstance(passed, cst.Arg) else None
    is_added = isinstance(call, cst.Call) and len(call.args) == 1 and last_name(call.func) in ("add", "append")
    return call if is_added and isinstance(call, cst.Call) and not isinstance(node, cst.FormattedString) else None
