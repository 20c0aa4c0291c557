"""An HTTP server seals `requestState` with a key that only one process has.

Unless it is given a key, the SDK makes one up at start. A retry that reaches another worker or replica, or the same one
after a restart, is then refused, and the person's answer is lost. With a single process, nothing needs doing.

Pass `request_state_security=RequestStateSecurity(keys=[key])` with the same key, of at least 32 bytes, on every
instance.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import HIGH_LEVEL, STANDALONE
from codemods.model.usage import in_product, product_modules, serves_http
from codemods.rule import Hit, rule
from codemods.sdks.questions import key_taker
from codemods.syntax import tree
from codemods.syntax.project import Project

_ASKING = (
    *(f"mcp.server.mcpserver.{name}" for name in ("Elicit", "Sample", "ListRoots")),
    "mcp.types.InputRequiredResult",
)
_MESSAGE = "`requestState` is sealed with a key of this process, so another instance refuses the retry"


@rule("MCP612", "unshared-state-key", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    if not product_modules(project, "Resolve", "InputRequiredResult", "replayed"):
        return
    servers = in_product(project, project.constructions(*HIGH_LEVEL, STANDALONE))
    uses = [*project.calls_to(*_ASKING), *project.references("mcp_support.replayed")]
    asking = {each for use in in_product(project, uses) for each in _near(project, use, servers)}
    for server in servers:
        is_keyed = key_taker(project, server) is None or any(each.star for each in server.args)
        if not is_keyed and server in asking and serves_http(project, server):
            remedy = "Pass `request_state_security=RequestStateSecurity(keys=[key])`, with one key for all instances."
            yield Hit(server.func, _MESSAGE, remedy=remedy)
    for made in in_product(project, project.attributes("ephemeral")):
        is_security = project.refers_to(made.value, "mcp.server.request_state.RequestStateSecurity")
        if is_security and serves_http(project, made):
            yield Hit(made, _MESSAGE, remedy="Use `RequestStateSecurity(keys=[key])`, with one key for all instances.")


def _near(project: Project, question: cst.CSTNode, servers: list[cst.Call]) -> list[cst.Call]:
    """The servers that may ask a question: those of its module, or else the only one of its project."""
    module, home = tree.module_of(question), project.layout.project_of
    beside = [each for each in servers if tree.module_of(each) is module]
    others = [each for each in servers if home(tree.module_of(each).path) == home(module.path)]
    return beside or (others if len(others) == 1 else [])
