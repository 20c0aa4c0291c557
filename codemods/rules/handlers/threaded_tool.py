"""`fastmcp` 2 ran a plain `def` tool on the event loop. It now runs on a worker thread, at the same time as others.

A SQLite connection refuses that, a counter loses updates, and `asyncio.get_running_loop()` raises. The fix passes
`run_in_thread=False`. Take it out again from a tool that is safe on a thread and would block the server.

3.x used threads already, so this does not apply where the manifest, the lock file or the code shows that version.
"""

from collections.abc import Iterator
from functools import partial

from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import ON_THE_LOOP, moves_to_a_thread
from codemods.sdks.fastmcp.handlers import add_options, handlers
from codemods.syntax.project import Project

_MESSAGE = "A plain `def` tool now runs on a thread, at the same time as others"


@rule("MCP510", "threaded-tool", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        if moves_to_a_thread(project, handler):
            yield Hit(handler.method, _MESSAGE, partial(add_options, handler, ON_THE_LOOP))
