"""Roots is deprecated. Earliest removal: the first revision on or after 2027-07-28.

It still works, through `input_required` for Modern clients, and the SDK warns on each use.
`notifications/roots/list_changed` is already gone from 2026-07-28, so roots that were stored once go stale.

Take folders and files as tool arguments or resource URIs, or read them from the server's configuration.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import CLIENT_SESSION
from codemods.model.usage import first_in_each_module, named_values, product_modules, session_calls
from codemods.model.versions import IN_A_YEAR
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_OWNERS = (CLIENT_SESSION, "fastmcp.Context", "fastmcp.Client", "mcp.Client")
_CALLS = ("mcp.server.mcpserver.ListRoots", "mcp.types.ListRootsRequest", "mcp_support.list_roots")


@rule("MCP701", "roots", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    modules = product_modules(project, "roots", "Roots")
    if not modules:
        return
    uses: list[cst.CSTNode] = [*project.method_calls(_OWNERS, "list_roots", "set_roots", "send_roots_list_changed")]
    uses += [*session_calls(project, "list_roots"), *project.calls_to(*_CALLS)]
    for module in modules:
        uses += (each.value for each in named_values(module, "list_roots_callback", "on_roots_list_changed"))
    for use, more in first_in_each_module(project, uses):
        yield Hit(use, f"Roots {IN_A_YEAR}{more}", remedy="Take the folders as tool arguments, or from configuration.")
