"""An HTTP server seals `requestState` with a key that only one process has.

Unless it is given a key, the SDK makes one up at start. A retry that reaches another worker or replica, or the same one
after a restart, is then refused, and the person's answer is lost. With a single process, nothing needs doing.

Pass `request_state_security=RequestStateSecurity(keys=[key])` with the same key, of at least 32 bytes, on every
instance.
"""

from collections.abc import Iterator

from codemods.model.classes import HIGH_LEVEL, STANDALONE
from codemods.model.servers import servers_for
from codemods.model.usage import in_product, product_modules, serves_http
from codemods.rule import Hit, rule
from codemods.sdks.questions import key_taker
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
    asking = {each for use in in_product(project, uses) for each in servers_for(project, use, *HIGH_LEVEL, STANDALONE)}
    for server in servers:
        is_keyed = key_taker(project, server) is None or any(each.star for each in server.args)
        if not is_keyed and server in asking and serves_http(project, server):
            remedy = "Pass `request_state_security=RequestStateSecurity(keys=[key])`, with one key for all instances."
            yield Hit(server.func, _MESSAGE, remedy=remedy)
    for made in in_product(project, project.attributes("ephemeral")):
        is_security = project.refers_to(made.value, "mcp.server.request_state.RequestStateSecurity")
        if is_security and serves_http(project, made):
            yield Hit(made, _MESSAGE, remedy="Use `RequestStateSecurity(keys=[key])`, with one key for all instances.")
