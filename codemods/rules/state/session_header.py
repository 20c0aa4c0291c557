"""State is kept under the `Mcp-Session-Id` header.

A Modern request has no such header. The lookup then raises, or all Modern callers share the entry under `None`. A
header that is only logged is not reported.

Key the state by a handle that a tool returns and the others take as an argument, or by the subject of the caller's
access token. See MCP601.
"""

from collections.abc import Iterator

from codemods.model.flow import carriers, keyed_access, membership
from codemods.model.state import session_headers
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP602", "session-header", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    for read in session_headers(project):
        if any(keyed_access(each) or membership(each) for each in carriers(project, [read])):
            yield Hit(
                read,
                "State is keyed by `Mcp-Session-Id`, which Modern requests do not send",
                remedy="Key it by a handle that a tool returns, or by the subject of the caller's token.",
            )
