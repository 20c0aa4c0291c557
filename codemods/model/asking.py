"""Follows each question up to the handlers that put it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from codemods.model.classes import is_test
from codemods.model.flow import mentions
from codemods.model.model import Model
from codemods.model.parts import Handler
from codemods.model.sharing import matches
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import decorator_name
from codemods.syntax.project import Project


def catches_all(clause: cst.ExceptHandler) -> bool:
    return clause.type is None or "BaseException" in tree.code(clause.type)


def reraises(clause: cst.ExceptHandler) -> bool:
    return tree.code(clause.body.body[-1]).strip() == "raise"


class Asking:
    def __init__(self, project: Project, model: Model, questions: list[cst.CSTNode]) -> None:
        self._project, self._model = project, model
        self.questions = frozenset(questions)
        self.sites: dict[cst.CSTNode, list[cst.FunctionDef]] = {each: [] for each in questions}
        """The questions, and the calls and mentions of functions that lead to one, with those functions."""
        self.doubtful: set[cst.CSTNode] = set()
        """The sites that hand a function on, or may just as well call another."""
        self.holders: set[cst.CSTNode] = set()
        """The sites, and all that stands around them in their functions."""
        self._users: dict[cst.FunctionDef, list[cst.FunctionDef | None]] = {}
        self._registrations = {each.passed for each in model.handlers}
        pending = [*questions]
        for site in pending:
            function = scopes.function_of(site)
            self.holders.add(site)
            for each in tree.ancestors(site):
                if each is function:
                    break
                self.holders.add(each)
            if function and function not in self._users:
                uses = [*self._uses(function)]
                self._users[function] = [scopes.function_of(each) for each in uses]
                pending += uses
                for each in uses:
                    self.sites.setdefault(each, []).append(function)

    def _uses(self, function: cst.FunctionDef) -> Iterator[cst.CSTNode]:
        project, name = self._project, function.name.value
        named = [each for each in mentions(project, function) if not self._is_aside(each)]
        for use in named:
            if call := tree.call_of(use):
                yield call
            elif isinstance(tree.parent(use), cst.DictElement) and function in self._dispatchers:
                yield from self._dispatchers[function]
            else:
                self.doubtful.add(use)
                yield use
        if isinstance(scopes.scope_of(function), cst.ClassDef):
            for method in project.attributes(name, anywhere=True):
                if method not in named and not self._is_aside(method) and self._may_be_method(method, function):
                    self.doubtful.add(use := tree.call_of(method) or method)
                    yield use

    def _is_aside(self, use: cst.CSTNode) -> bool:
        """A registration, a look at the function's attributes, or a test's own call."""
        parent = tree.parent(use)
        if isinstance(parent, cst.Attribute) and parent.attr.value not in ("fn", "__wrapped__"):
            return True
        if is_test(self._project, use):
            return not self._model.handlers_running(use)
        return any(each in self._registrations for each in (use, *tree.ancestors(use)))

    def _may_be_method(self, method: cst.Attribute, function: cst.FunctionDef) -> bool:
        """Whether the object is unknown, or is declared as a base of the function's class."""
        project, cls = self._project, scopes.scope_of(function)
        assert isinstance(cls, cst.ClassDef)
        declared = [scopes.scope_of(each) for each in project.definitions(method)]
        is_inherited = any(each in project.lineage(cls) or "Protocol" in tree.code(each)[:80] for each in declared)
        return is_inherited or not project.values(method.value, anywhere=True)

    @cached_property
    def _dispatchers(self) -> dict[cst.CSTNode, list[cst.Call]]:
        """The calls by which handlers run a function that they take from a table."""
        found = defaultdict(list)
        for call in (each for function in self._model.registered for each in tree.inside(function.body, cst.Call)):
            source = self._project.sources(call.func)[0]
            if isinstance(source, cst.Subscript | cst.Call):
                for function in self._project.definitions(call.func):
                    found[function].append(call)
        return dict(found)  # type: ignore[arg-type]

    @cached_property
    def has_wrappers(self) -> bool:
        """Whether a function that asks has a decorator of the project's own."""
        names = (decorator_name(each) for function in self._users for each in function.decorators)
        defined = (each for name in names for each in self._project.definitions(name))
        return any(tree.module_of(each).path not in self._project.support for each in defined)

    @cached_property
    def swallowing(self) -> list[cst.ExceptHandler]:
        """The `except` clauses that would keep the end of a round, or a cancellation, from leaving a question."""
        attempts = (each for each in self.holders if isinstance(each, cst.Try) and each.body in self.holders)
        return [each for attempt in attempts for each in attempt.handlers if catches_all(each) and not reraises(each)]

    def handlers_of(self, question: cst.CSTNode) -> tuple[list[Handler], bool]:
        """The handlers that put a question, and whether it can also be reached in a way that is not known."""
        functions, is_loose = {scopes.function_of(question): None}, False
        found: list[Handler] = []
        pending = [*functions]
        for function in pending:
            if function is None:
                return found, True
            own = self._model.registered.get(function, [])
            found += own
            is_loose = is_loose or not (own or self._users[function] or self._is_unused(function))
            pending += [each for each in dict.fromkeys(self._users[function]) if each not in functions]
            functions |= dict.fromkeys(self._users[function])
        return found, is_loose

    def _is_unused(self, function: cst.FunctionDef) -> bool:
        """Whether nothing in the project can run a function, not even by looking names up."""
        if function.decorators or not isinstance(tree.parent(function), cst.Module) or not self._model.handlers:
            return False
        name = function.name.value
        lookups = rf"""getmembers\(|globals\(\)|\bdir\(|getattr\([^,()]+, *[^"' ]|["']{name}["']"""
        return not matches(self._project, lookups) and all(each.function for each in self._model.handlers)
