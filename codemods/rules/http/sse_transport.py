"""The HTTP+SSE transport is deprecated, and any later revision may remove it.

Its earliest removal was set at three months after the deprecation policy became final, in June 2026. It belongs to
revision 2024-11-05, so Modern clients cannot use it.

Serve Streamable HTTP: `run(transport="streamable-http")` or `streamable_http_app()`, and `transport="http"` in
`fastmcp`. Clients then connect to `/mcp` in place of `/sse`. Keep both until they have moved, or put
`migrate shim --url` in front of the old endpoint.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import HIGH_LEVEL, STANDALONE
from codemods.model.usage import first_in_each_module, product_modules, product_paths
from codemods.rule import Hit, rule
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_SERVERS = (*HIGH_LEVEL, STANDALONE)
_TRANSPORTS = ("mcp.server.sse.SseServerTransport", "mcp.client.sse.sse_client", "fastmcp.client.SSETransport")
_DEFAULT = re.compile(rb"""(?i)(?:\bdefault *=|transport["'],|transport: [^=\n]+=) *["']sse["'] *[,)\r\n]""")
"""Of an option, an environment variable, a parameter or a setting."""


@rule("MCP704", "sse-transport", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    defaults = product_paths(project, '"sse"', "'sse'")
    if not defaults and not product_modules(project, "sse", "SSE"):
        return
    uses: list[cst.CSTNode] = [*project.calls_to(*_TRANSPORTS)]
    uses += project.method_calls(_SERVERS, "sse_app", "run_sse_async")
    for call in project.method_calls(_SERVERS, "run", "run_async", "run_http_async", "http_app"):
        if transport := argument(call, "transport", 0):
            chosen = project.constant(transport.value)
            is_default = chosen is None and any(_DEFAULT.search(project.files[each]) for each in defaults)
            uses += [transport.value] if chosen == "sse" or is_default else []
    for use, more in first_in_each_module(project, uses):
        message = f"HTTP+SSE serves no client of 2026-07-28, and the next revision may remove it{more}"
        yield Hit(use, message, remedy="Use Streamable HTTP.")
