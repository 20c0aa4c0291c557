"""State is kept under the `Mcp-Session-Id` header.

A Modern request has no such header. The lookup then raises, or all Modern callers share the entry under `None`. A
header that is only logged is not reported.

Where tools read it, `--unsafe-fixes` puts a handle from `open_session` in its place (see MCP601). Elsewhere, as in
ASGI middleware, key the state by the subject of the caller's access token.
"""

from collections.abc import Iterator

from codemods.rule import Hit, rule
from codemods.sdks.sessions import verdicts
from codemods.syntax.project import Project


@rule("MCP602", "session-header", "error", "unsafe", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    return (Hit(*each) for each in verdicts(project, "header", "State is keyed by `Mcp-Session-Id`", ""))
