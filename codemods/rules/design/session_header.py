"""State is kept under the `Mcp-Session-Id` header.

A Modern request has no such header. The lookup then raises, or all Modern callers share the entry under `None`. A
header that is only logged is not reported.

Key the state by a handle that a tool returns and the others take as an argument, or by the subject of the caller's
access token. See MCP601.
"""

from collections.abc import Iterator

from codemods.project import Project
from codemods.rule import Hit, rule
from codemods.rules.design.flow import carriers, keyed_access, membership
from codemods.rules.design.sessions import session_headers


@rule("MCP602", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    for read in session_headers(project):
        if any(keyed_access(project, each) or membership(project, each) for each in carriers(project, [read])):
            yield Hit(
                read,
                "State is keyed by `Mcp-Session-Id`, which Modern requests do not send",
                remedy="Key it by a handle that a tool returns, or by the subject of the caller's token.",
            )
