"""The model's parts in code for the `mcp` package's `FastMCP`, which is now `MCPServer`."""

from codemods.model.classes import HIGH_LEVEL, is_a, is_unknown
from codemods.model.handlers import read_handler
from codemods.model.model import Adapter
from codemods.model.parts import Handler
from codemods.model.questions import questions
from codemods.model.servers import registered_on, servers_for
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.project import Project

HTTP_OPTIONS = (
    *("host", "port", "sse_path", "message_path", "streamable_http_path", "json_response", "stateless_http"),
    *("event_store", "retry_interval", "max_request_body_size", "session_idle_timeout", "max_sessions"),
    "transport_security",
)

_KINDS = {f"{prefix}{kind}": kind for prefix in ("", "add_") for kind in ("tool", "resource", "prompt")}


@remembered
def handlers(project: Project) -> list[Handler]:
    """In a project that names the class, an object of unknown type with one of these methods counts as a server."""
    if not project.constructions(*HIGH_LEVEL) and not any(project.references(*HIGH_LEVEL)):
        return []
    modules = project.matching(rb"\.(?:add_)?(?:tool|resource|prompt)\(")
    return [
        read_handler(project, "MCPServer", _KINDS[method.attr.value], method, method.value)
        for method in project.attributes_in(modules, *_KINDS)
        if tree.call_of(method) and (is_a(project, method.value, *HIGH_LEVEL) or is_unknown(project, method.value))
    ]


ADAPTER = Adapter(
    "MCPServer",
    lambda project: project.constructions(*HIGH_LEVEL),
    handlers,
    questions,
    lambda project, node: servers_for(project, node, *HIGH_LEVEL),
    lambda project, handler: registered_on(project, handler, *HIGH_LEVEL),
)
