"""`fastmcp` 4 looks a resource up under its URI as the client spelled it, and lists it in pydantic's normal form.

A resource that is registered as `file://notes.txt` is listed as `file://notes.txt/`, and the first spelling is no
longer found. The same goes for a space, or a capital in a host name.

The fix adds the middleware `NormalUris` from the project's `mcp_support.py`.
"""

from collections.abc import Iterator
from itertools import starmap

from codemods.model.handlers import is_respelled
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.handlers import name_of, old_handlers
from codemods.sdks.fastmcp.servers import lacking, outermost, owners_of, servers_running
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_CLASSES = [f"fastmcp.resources.{each}Resource" for each in ("Text", "Binary", "File", "Http", "Directory")]


@rule("MCP525", "resource-uri", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    odd = (each for each in old_handlers(project, "resource") if _is_odd(name_of(project, each)))
    servers = [*owners_of(project, odd)]
    for call in project.calls_to(*_CLASSES) if importers(project) else ():
        given = argument(call, "uri")
        if given and came_from(project, call) < 4 and _is_odd(project.constant(given.value)):
            servers += servers_running(project, call)
    message = "Some URIs that this server took for one of its resources are no longer found"
    yield from starmap(Hit, lacking(project, "NormalUris", outermost(project, servers), message))


def _is_odd(uri: object) -> bool:
    """One that is computed may be."""
    return not isinstance(uri, str) or is_respelled(uri)
