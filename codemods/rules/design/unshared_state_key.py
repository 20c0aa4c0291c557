"""An HTTP server seals `requestState` with a key that only one process has.

Unless it is given a key, the SDK makes one up at start. A retry that reaches another worker or replica, or the same one
after a restart, is then refused, and the person's answer is lost. With a single process, nothing needs doing.

Pass `request_state_security=RequestStateSecurity(keys=[key])` with the same key, of at least 32 bytes, on every
instance.
"""

from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import argument
from codemods.rule import Hit, rule
from codemods.rules.classes import HIGH_LEVEL, STANDALONE
from codemods.rules.design.usage import in_product, product_modules, serves_http

_ASKING = (
    *(f"mcp.server.mcpserver.{name}" for name in ("Elicit", "Sample", "ListRoots")),
    "mcp.types.InputRequiredResult",
)
_MESSAGE = "`requestState` is sealed with a key of this process, so another instance refuses the retry"


@rule("MCP612", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    if not product_modules(project, "Resolve", "InputRequiredResult"):
        return

    def home(node: cst.CSTNode) -> Path:
        return project.layout.project_of(project.module_of(node).path)

    asking = set(map(home, in_product(project, project.calls_to(*_ASKING))))
    for server in in_product(project, project.constructions(*HIGH_LEVEL, STANDALONE)):
        is_keyed = argument(server, "request_state_security") or any(each.star for each in server.args)
        if not is_keyed and home(server) in asking and serves_http(project, server):
            remedy = "Pass `request_state_security=RequestStateSecurity(keys=[key])`, with one key for all instances."
            yield Hit(server.func, _MESSAGE, remedy=remedy)
    for made in in_product(project, project.attributes("ephemeral")):
        if project.refers_to(made.value, "mcp.server.request_state.RequestStateSecurity") and serves_http(
            project, made
        ):
            yield Hit(made, _MESSAGE, remedy="Use `RequestStateSecurity(keys=[key])`, with one key for all instances.")
