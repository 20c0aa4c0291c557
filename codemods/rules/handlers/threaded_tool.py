"""`fastmcp` 2 ran a plain `def` tool on the event loop. It now runs on a worker thread, at the same time as others.

A SQLite connection refuses that, a counter loses updates, and `asyncio.get_running_loop()` raises. The fix passes
`run_in_thread=False`. Take it out again from a tool that is safe on a thread and would block the server.
A method that is chosen with `getattr` is reported, since only `tool()` takes the option.

3.x used threads already, so this does not apply where the manifest, the lock file or the code shows that version.
"""

from collections.abc import Iterator
from functools import partial

from codemods.model.classes import STANDALONE
from codemods.model.handlers import is_applied
from codemods.model.sight import chosen_methods
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import ON_THE_LOOP, moves_to_a_thread
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.handlers import add_options, handlers
from codemods.syntax import tree
from codemods.syntax.project import Project

_MESSAGE = "A plain `def` tool now runs on a thread, at the same time as others"


@rule("MCP510", "threaded-tool", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        if moves_to_a_thread(project, handler):
            yield Hit(handler.method, _MESSAGE, partial(add_options, handler, ON_THE_LOOP))
    for lookup in filter(None, map(tree.call_of, chosen_methods(project, STANDALONE) if importers(project) else ())):
        applied = tree.call_of(lookup)
        if applied and is_applied(applied) and came_from(project, lookup) == 2:
            message = "What this registers cannot be told, so nothing keeps its thread, description and results"
            yield Hit(lookup, message, remedy="Undo the fix, call `tool()` and its like by name, and fix again.")
