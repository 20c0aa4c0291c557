"""The model's parts in code for the standalone `fastmcp`."""

from collections.abc import Iterator

from codemods.model.model import Adapter
from codemods.model.parts import Question
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.objects import context_calls
from codemods.sdks.fastmcp.servers import all_servers, servers_of, servers_running
from codemods.syntax.project import Project

_KINDS = {"elicit": "elicitation", "sample": "sampling", "sample_step": "sampling", "list_roots": "roots"}


def _questions(project: Project) -> Iterator[Question]:
    return (Question(call, _KINDS[method.attr.value]) for call, method in context_calls(project, *_KINDS))


ADAPTER = Adapter("fastmcp", all_servers, handlers, _questions, servers_running, servers_of)
