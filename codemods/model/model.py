"""A project's servers, handlers and questions, in one form for all three SDK flavours."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from codemods.model.flow import mentions
from codemods.model.parts import Flavour, Handler, Question, Server
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project


@dataclass(frozen=True)
class Adapter:
    """How the parts are found in code for one flavour. A server is given as the call that makes it."""

    flavour: Flavour
    servers: Callable[[Project], Iterable[cst.Call]]
    handlers: Callable[[Project], Iterable[Handler]]
    questions: Callable[[Project], Iterable[Question]]
    servers_running: Callable[[Project, cst.CSTNode], Iterable[cst.Call]]
    servers_of: Callable[[Project, Handler], Iterable[cst.Call]]


class Model:
    """Each part is found when first asked for. Where two adapters claim the same code, the earlier one has it."""

    def __init__(self, project: Project, adapters: Sequence[Adapter]) -> None:
        self._project = project
        self._adapters = {each.flavour: each for each in adapters}
        self._reaching: dict[cst.FunctionDef, list[Handler]] = {}

    @cached_property
    def servers(self) -> list[Server]:
        return [Server(each.flavour, call) for each in self._adapters.values() for call in each.servers(self._project)]

    @cached_property
    def handlers(self) -> list[Handler]:
        found: dict[cst.CSTNode, Handler] = {}
        for handler in (each for adapter in self._adapters.values() for each in adapter.handlers(self._project)):
            found.setdefault(handler.method, handler)
        return [*found.values()]

    @cached_property
    def questions(self) -> list[Question]:
        sources = dict.fromkeys(adapter.questions for adapter in self._adapters.values())
        return [*dict.fromkeys(each for source in sources for each in source(self._project))]

    @cached_property
    def registered(self) -> dict[cst.FunctionDef, list[Handler]]:
        """The registrations of each function."""
        found = defaultdict(list)
        for handler in self.handlers:
            if handler.function:
                found[handler.function].append(handler)
        return dict(found)

    def handlers_of(self, *flavours: Flavour) -> list[Handler]:
        return [each for each in self.handlers if each.flavour in flavours]

    def servers_of(self, handler: Handler) -> list[Server]:
        """The servers that a handler is registered on, and those that they are part of."""
        calls = self._adapters[handler.flavour].servers_of(self._project, handler)
        return [Server(handler.flavour, call) for call in calls]

    def servers_running(self, node: cst.CSTNode) -> list[Server]:
        """The servers whose handlers may run a node."""
        adapters = self._adapters.values()
        return [Server(each.flavour, call) for each in adapters for call in each.servers_running(self._project, node)]

    def handlers_running(self, node: cst.CSTNode) -> list[Handler]:
        """The handlers that hold a node, or lead to it through functions that they name."""
        start = scopes.function_of(node)
        if start and start not in self._reaching:
            functions = [start]
            for function in functions:
                uses = mentions(self._project, function)
                users = (
                    scopes.function_of(use) for use in uses if function not in self.registered or tree.call_of(use)
                )
                functions += [each for each in dict.fromkeys(users) if each and each not in functions]
            self._reaching[start] = [handler for each in functions for handler in self.registered.get(each, ())]
        return self._reaching[start] if start else []
