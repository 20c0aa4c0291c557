"""`ctx.set_state` carries a value from one request to a later one.

`fastmcp` 3 kept these values for the session. For a Modern client, `fastmcp` 4 keeps them for one request, so a later
`ctx.get_state` returns `None`. A value that middleware sets for the handler of the same request is not affected.

The fix reads and writes them through `in_session(ctx)`, which keeps them for the one client of a stdio server. On HTTP
the error stays, and `--unsafe-fixes` keeps them under a handle (see MCP601). For state that belongs to the
authenticated user, `fastmcp.server.sessions` has `UserSession`.
"""

from collections.abc import Iterator

from codemods.rule import Hit, rule
from codemods.sdks.sessions import verdicts
from codemods.syntax.project import Project


@rule("MCP603", "context-state", "error", "safe", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    fact, loss = "A later request reads what `set_state` stored", "and a Modern request starts with nothing"
    return (Hit(*each) for each in verdicts(project, "context", fact, loss))
