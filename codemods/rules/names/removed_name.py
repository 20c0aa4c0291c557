"""A name no longer exists in the SDK.

The import or attribute fails on the new SDK, and nothing there can simply take its place. The WebSocket transports
and `mcp.shared.session` are examples. The finding comes from comparing what the old and the new SDK define, so it
also covers names that were never documented.
"""

from collections.abc import Iterator

from codemods.model.imports import named
from codemods.rule import Hit, rule
from codemods.surface.successors import current_name, existed, exists_now
from codemods.syntax.project import Project

_REMEDIES = {
    "websocket": "Serve Streamable HTTP instead.",
    "mcp.shared.progress": "Call `ctx.report_progress()` or `ctx.session.report_progress()`.",
    "RequestResponder": "A message handler gets only notifications and exceptions now. Drop it from the annotation.",
    "experimental": "Use `enable_tasks` and `ServerTaskContext` from `mcp_support.py`.",
}


@rule("MCP102", "removed-name", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for node, path in named(project):
        module = path.rpartition(".")[0] or path
        if current_name(path) is None and (existed(path) or (existed(module) and not exists_now(module))):
            remedy = next((text for part, text in _REMEDIES.items() if part in path), "Replace it with a public API.")
            yield Hit(node, f"`{path}` no longer exists", remedy=remedy, last_resort=True)
