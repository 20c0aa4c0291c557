"""A name no longer exists in the SDK.

The import or attribute fails on the new SDK, and nothing there can simply take its place. The WebSocket transports
and `mcp.shared.session` are examples. The finding comes from comparing what the old and the new SDK define, so it
also covers names that were never documented.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.imports import named
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import is_native
from codemods.surface.successors import current_name, existed, exists_now
from codemods.surface.tables import surfaces_for
from codemods.syntax.project import Project

_REMEDIES = {
    "websocket": "Serve Streamable HTTP instead.",
    "mcp.shared.progress": "Call `ctx.report_progress()` or `ctx.session.report_progress()`.",
    "RequestResponder": "A message handler gets only notifications and exceptions now. Drop it from the annotation.",
    "UserMessage": "Use `Message(text)`, from `fastmcp.prompts`.",
    "AssistantMessage": 'Use `Message(text, role="assistant")`, from `fastmcp.prompts`.',
    "show_cli_banner": "Set `show_server_banner`.",
    "fastmcp.settings": "Remove it, and keep its effect by other means.",
    "experimental": "Use `enable_tasks` and `ServerTaskContext` from `mcp_support.py`.",
}


@rule("MCP102", "removed-name", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for node, path in named(project):
        module = path.rpartition(".")[0] or path
        was_there = existed(path) or (existed(module) and not exists_now(module))
        if current_name(path) is None and (was_there or _is_unrecorded(project, node, path)):
            remedy = next((text for part, text in _REMEDIES.items() if part in path), "Replace it with a public API.")
            yield Hit(node, f"`{path}` no longer exists", remedy=remedy, last_resort=True)


def _is_unrecorded(project: Project, node: cst.CSTNode, path: str) -> bool:
    """A class of an early `fastmcp`, or a setting: `fastmcp.settings` is a module, and also an object."""
    module, _, name = path.rpartition(".")
    if module == "fastmcp.settings" and name.islower():
        had = {each.release: each.has_member("fastmcp.settings.Settings", name) for each in surfaces_for(path)}
        return any(had.values()) and not had["fastmcp4"]
    return path.startswith("fastmcp.") and name[0].isupper() and not is_native(project, node)
