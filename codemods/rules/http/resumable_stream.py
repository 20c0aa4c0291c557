"""The server counts on clients resuming a broken stream.

2026-07-28 has no event ids and no `Last-Event-ID`. An event store still serves Legacy clients, but when a Modern
client's stream breaks the request is lost, and the client sends it again as a new one. `close_sse_stream` no longer
turns a long call into polling.

Run long work as a task, whose id survives a broken connection, and make other calls safe to repeat (see MCP610).
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import ANY_CONTEXT, first_in_each_module, in_product, named_values, product_modules
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_REMEDY = "Run long work as a task, and make the other calls safe to repeat."


@rule("MCP609", "resumable-stream", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    stores = (
        passed.value
        for module in product_modules(project, "event_store")
        for passed in named_values(module, "event_store")
        if any(isinstance(source, cst.Call) for source in project.sources(passed.value))
    )
    for store, _ in first_in_each_module(project, stores):
        yield Hit(store, "An event store resumes streams for Legacy clients only", remedy=_REMEDY)
    for call in in_product(project, project.method_calls(ANY_CONTEXT, "close_sse_stream")):
        yield Hit(call, "A Modern client cannot reconnect to this call after its stream closes", remedy=_REMEDY)
