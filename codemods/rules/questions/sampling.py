"""Sampling is deprecated. Earliest removal: the first revision on or after 2027-07-28.

It still works, through `input_required` for Modern clients, and the SDK warns on each use.

Call a model provider's API from the server, or return the material and let the client's model do the work.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import first_in_each_module, named_values, product_modules, session_calls
from codemods.model.versions import IN_A_YEAR
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_CALLS = ("mcp.server.mcpserver.Sample", "mcp.types.CreateMessageRequest", "mcp_support.sample")


@rule("MCP702", "sampling", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    modules = product_modules(project, "sampl", "Sample", "create_message", "CreateMessageRequest")
    if not modules:
        return
    uses: list[cst.CSTNode] = [*session_calls(project, "create_message"), *project.calls_to(*_CALLS)]
    uses += project.method_calls("fastmcp.Context", "sample", "sample_step")
    for module in modules:
        uses += (each.value for each in named_values(module, "sampling_callback", "sampling_handler"))
    for use, more in first_in_each_module(project, uses):
        yield Hit(use, f"Sampling {IN_A_YEAR}{more}", remedy="Call a model provider's API from the server.")
