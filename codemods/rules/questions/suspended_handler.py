"""Handlers that wait for an answer are tied to one instance.

A suspended handler lives in the process that started it, as a Legacy session did, and the client's retry has to reach
that process. Over stdio, or with one instance, there is nothing to do. With several, keep a caller's requests on one
of them, or restructure the tool so that it asks first and let a resolver do the asking.
"""

from collections.abc import Iterator

from codemods.model.classes import is_test
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP403", "suspended-handler", "warning", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    for call in project.calls_to("mcp_support.suspend_on_questions", "mcp_support.SuspendOnQuestions"):
        if not is_test(project, call):
            message = "This server's handlers wait for answers in memory, so a retry has to reach the same process"
            yield Hit(call, message, remedy="With several instances, route each caller to one of them.")
