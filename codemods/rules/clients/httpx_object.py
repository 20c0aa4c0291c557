"""`fastmcp` 4 makes its HTTP requests with `httpx2`.

An `except httpx.ConnectError` around a call of its client still imports, and never matches again. An `httpx.Auth`, or a
factory of `httpx` clients, does not work with its transports. `from_openapi()` still takes an `httpx` client and warns
that it will stop; here that is a warning too.

`httpx2` has the same API, so change the import for these objects. Requests that your own tools make are not affected.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.flow import catchers
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import importers
from codemods.sdks.fastmcp.servers import factory_calls
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_CLIENT = "fastmcp.Client"
_REQUESTS = ("call_tool", "list_tools", "read_resource", "list_resources", "get_prompt", "list_prompts", "ping")
_TAKERS = (
    *(_CLIENT, "fastmcp.client.StreamableHttpTransport", "fastmcp.client.SSETransport"),
    "fastmcp.client.auth.OAuth",
)
_REMEDY = "Use the class of the same name from `httpx2`."


@rule("MCP517", "httpx-object", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project) or not project.paths_mentioning("httpx"):
        return
    items = (each.item for module in project.modules for each in module.nodes(cst.WithItem))
    entered = [each for each in items if project.is_instance(each, _CLIENT)]
    for node in [*entered, *project.method_calls(_CLIENT, *_REQUESTS)]:
        caught = {each: name for each in catchers(node) for name in project.qualified(each)}
        if not any(name.startswith("httpx2.") for name in caught.values()):
            for each in (each for each, name in caught.items() if name.startswith("httpx.")):
                yield Hit(each, "`fastmcp`'s client raises the exceptions of `httpx2` now", remedy=_REMEDY)
    for call in project.calls_to(*_TAKERS):
        for given in filter(None, (argument(call, name) for name in ("auth", "httpx_client_factory"))):
            if _is_old(project, given.value):
                yield Hit(given, "`fastmcp`'s transports need `httpx2` objects now", remedy=_REMEDY)
    for call in factory_calls(project):
        if (client := argument(call, "client", 1)) and _is_old(project, client.value):
            yield Hit(client, "An `httpx` client is deprecated here", remedy=_REMEDY, severity="warning")


def _is_old(project: Project, node: cst.BaseExpression) -> bool:
    """Whether an expression is an `httpx` object, or makes one when it is called."""
    values = {*project.values(node)}
    for made in project.definitions(node):
        if not isinstance(made, cst.ClassDef):
            values |= project.returned(made) if isinstance(made, cst.FunctionDef) else project.values(made.body)
    classes = [base for each in values if isinstance(each, Instance) for base in project.lineage(each.cls)]
    return any(isinstance(each, str) and each.startswith("httpx.") for each in [*classes, *project.qualified(node)])
