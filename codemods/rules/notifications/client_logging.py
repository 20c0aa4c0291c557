"""Logging to the client is deprecated. Earliest removal: the first revision on or after 2027-07-28.

It still works, and the SDK warns on each use. A Modern client gets log messages only for a request in which it sets
`logLevel`.

Log to stderr with the standard `logging` module, or use OpenTelemetry. What the model has to read belongs in the
result, and how far a call has come in a progress report. MCP412 can rewrite the calls.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import CLIENT_SESSION
from codemods.model.usage import ANY_CONTEXT, first_in_each_module, session_calls
from codemods.model.versions import IN_A_YEAR
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_CLIENTS = (CLIENT_SESSION, "fastmcp.Client", "mcp.Client")


@rule("MCP703", "client-logging", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    uses: list[cst.CSTNode] = [*project.method_calls(ANY_CONTEXT, "log", "debug", "info", "warning", "error")]
    uses += [*session_calls(project, "send_log_message"), *project.method_calls(_CLIENTS, "set_logging_level")]
    for use, more in first_in_each_module(project, uses):
        yield Hit(use, f"Logging to the client {IN_A_YEAR}{more}", remedy="Log to stderr with the `logging` module.")
