"""The model's parts in code for the standalone `fastmcp`."""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import STANDALONE
from codemods.model.model import Adapter
from codemods.model.parts import Question
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.objects import context_calls
from codemods.sdks.fastmcp.servers import factory_calls, servers_of, servers_running
from codemods.syntax.project import Project

_KINDS = {"elicit": "elicitation", "sample": "sampling", "sample_step": "sampling", "list_roots": "roots"}


def _servers(project: Project) -> list[cst.Call]:
    return [*project.constructions(STANDALONE), *factory_calls(project)]


def _questions(project: Project) -> Iterator[Question]:
    return (Question(call, _KINDS[method.attr.value]) for call, method in context_calls(project, *_KINDS))


ADAPTER = Adapter("fastmcp", _servers, handlers, _questions, servers_running, servers_of)
