"""The lifespan yields state that belongs to a session, and over HTTP all callers would now share it.

Over Streamable HTTP, `mcp` 1.x entered the lifespan once for each session, or for each request when stateless, as did
`fastmcp` before 2.13. Now it is entered once for the process. That suits a connection pool. It does not suit a cart, a
login or a scratch folder: one caller would read another's. The lifespan counts as a session's if handlers change what
it yields, or if it makes an in-memory database, a temporary folder, a random id or a browser page. Another package's
object is changed by a method whose name says so, or whose result is unused. A client of a store or service is not.

The fix wraps it in `per_session()` (on `fastmcp`, `for_each_session()`), so each Legacy session has its own again, and
so has each request without a session. A Modern client then forgets between calls, so unless the server was stateless
the error stays, and `--unsafe-fixes` gives each handle a lifespan (see MCP601). The SDK does not say when a Legacy
session ends, so its lifespan is left when its objects are collected, or else at shutdown.

Where the source cannot tell, as for a method of unknown effect or the caller's own SQL on one connection, the fix wraps
the lifespan too, so that nothing leaks, and what stays is a warning.

If the state is meant to be shared, as a cache is, add `# migrate: ignore[MCP604]` before you run the fix. In code
written for the new SDK it is a warning.
"""

from collections.abc import Iterator

from codemods.rule import Hit, rule
from codemods.sdks.sessions import verdicts
from codemods.syntax.project import Project


@rule("MCP604", "lifespan-state", "error", "safe", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    fact, loss = "The lifespan holds a session's state", "which over HTTP all callers now share"
    return (Hit(*each) for each in verdicts(project, "lifespan", fact, loss))
