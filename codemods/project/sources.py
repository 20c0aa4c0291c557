"""A project's files, parsed only when a question needs them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import libcst as cst

from codemods.outcome import Problem
from codemods.project.layout import SUPPORT_MARK, SUPPORT_MODULE, Layout
from codemods.project.module import Module
from codemods.project.nesting import TOO_DEEP, is_too_deep
from codemods.project.scopes import Scopes
from codemods.project.syntax import last_name, parameters

IMPORTS_SDK = re.compile(rb"\b(?:from|import)[ \t]+(?:[\w. \t]+,[ \t]*)*(?:mcp|mcp_types|fastmcp)\b")

T = TypeVar("T")
Reference = cst.Name | cst.Attribute


class Sources(Scopes):
    def __init__(self, files: Mapping[Path, bytes], parsed: dict[Path, Module]) -> None:
        """`parsed` is shared between the passes of a fix, so that a file that has not changed is parsed once."""
        super().__init__()
        self.files = files
        """Python files and manifests."""
        self.layout = Layout(files)
        self.problems: list[Problem] = []
        self.modules: list[Module] = []
        """The modules that import an SDK, or import something of an SDK's from such a module."""
        self.support = {
            path for path, data in files.items() if path.stem == SUPPORT_MODULE and SUPPORT_MARK in data[:500]
        }
        """Generated support modules. Names resolve into them, but rules do not look at them."""
        self._python = {path: data for path, data in files.items() if path.suffix == ".py"}
        self._parsed = parsed
        self._answers: dict[object, object] = {}
        self._loaded: dict[Path, Module | None] = {}
        self._tests: dict[Module, dict[tuple[object, str], list[cst.BaseExpression]]] = {}

    def once(self, key: object, work: Callable[[], T]) -> T:
        """Remembers an answer about the whole project, which would otherwise be worked out again for each finding."""
        if key not in self._answers:
            self._answers[key] = work()
        return cast(T, self._answers[key])

    def load(self, path: Path) -> Module | None:
        if path not in self._loaded:
            self._loaded[path] = module = self._parse(path) if path in self._python else None
            if module:
                self._add(module)
        return self._loaded[path]

    def _parse(self, path: Path) -> Module | None:
        if path not in self._parsed or self._parsed[path].data != self._python[path]:
            if path not in self._parsed and is_too_deep(self._python[path]):
                self.problems.append(Problem(path, TOO_DEEP))
                return None
            try:
                self._parsed[path] = Module(path, self._python[path])
            except (cst.ParserSyntaxError, cst.CSTValidationError, ValueError, RecursionError) as error:
                cause = str(error).partition("\n")[0]
                self.problems.append(Problem(path, f"libcst cannot read this file: {cause}"))
                return None
        return self._parsed[path]

    def paths_mentioning(self, *words: str) -> list[Path]:
        found = {path for word in words for path in self.once(word, partial(self._holding, word.encode()))}
        return sorted(found)

    def _holding(self, needle: bytes) -> list[Path]:
        return [path for path, data in self._python.items() if needle in data and path not in self.support]

    def mentioning(self, *words: str) -> list[Module]:
        """Every module whose text holds one of the words. Each is parsed, so the words should be rare."""
        return [module for path in self.paths_mentioning(*words) if (module := self.load(path))]

    def matching(self, pattern: bytes) -> list[Module]:
        """Every module whose text matches a regular expression, which is quickest if it starts with plain text."""
        search = re.compile(pattern).search
        paths = (path for path, data in self._python.items() if search(data) and path not in self.support)
        return [module for path in self.once(pattern, lambda: [*paths]) if (module := self.load(path))]

    def attributes(self, *names: str, anywhere: bool = False) -> Iterator[cst.Attribute]:
        """Each `x.name` in `modules`; with `anywhere`, in the whole project, which suits rare names only."""
        modules = self.mentioning(*(f".{name}" for name in names)) if anywhere else self.modules
        yield from self.attributes_in(modules, *names)

    def attributes_in(self, modules: list[Module], *names: str) -> Iterator[cst.Attribute]:
        for name in (each for module in modules for spelling in names for each in module.names(spelling)):
            if isinstance(parent := self.parent(name), cst.Attribute) and parent.attr is name:
                is_imported = any(isinstance(each, cst.Import | cst.ImportFrom) for each in self.ancestors(name))
                yield from () if is_imported else [parent]

    def spelled(self, spelling: str, *, also: Module | None = None, anywhere: bool = False) -> Iterator[Reference]:
        """Each use of `spelling` or `x.spelling`, and of the names that it is imported or assigned as."""
        modules = self.mentioning(spelling) if anywhere else self._selected_with(spelling)
        for module in [*modules, *([also] if also and also not in modules else [])]:
            spellings = [spelling]
            for name in (each for known in spellings for each in module.names(known)):
                parent = self.parent(name)
                reference = parent if isinstance(parent, cst.Attribute) and parent.attr is name else name
                if (alias := self._alias(reference)) and alias not in spellings:
                    spellings.append(alias)
                if self.is_use(name) or (reference is not name and not self.enclosing(name, cst.ImportFrom)):
                    yield reference

    def _selected_with(self, spelling: str) -> list[Module]:
        key = spelling, len(self.modules)  # The list grows while modules are being selected.
        return self.once(key, lambda: [module for module in self.modules if module.names(spelling)])

    def _alias(self, reference: Reference) -> str:
        parent = self.parent(reference)
        if isinstance(parent, cst.ImportAlias) and parent.asname:
            return last_name(parent.asname.name)
        target = parent.targets[0].target if isinstance(parent, cst.Assign) else None
        return target.value if isinstance(target, cst.Name) else ""

    def members(self, cls: cst.ClassDef, name: str) -> list[cst.CSTNode]:
        """Where a class's own body binds a name, and where its methods assign to `self.name`."""
        found: list[cst.CSTNode] = [*self.bindings_in(cls, name)]
        for each in self.module_of(cls).names(name):
            target = self.parent(each)
            if isinstance(target, cst.Attribute) and isinstance(target.value, cst.Name) and self.binder(target):
                method = self.function_of(target)
                receivers = parameters(method)[:1] if method and self.enclosing(method, cst.ClassDef) is cls else []
                if target.value.value in ("self", *(receiver.name.value for receiver in receivers)) and (
                    self.enclosing(target, cst.ClassDef) is cls
                ):
                    found.append(target)
        return found

    def isinstance_tests(self, subject: cst.CSTNode) -> list[cst.BaseExpression]:
        """The classes that an expression with the same text is tested against, in the same function."""
        module = self.module_of(subject)
        if module not in self._tests:
            table = self._tests[module] = defaultdict(list)
            for call in filter(None, map(self.call_of, module.names("isinstance"))):
                if len(call.args) == 2:
                    table[self.function_of(call), self.code(call.args[0].value)].append(call.args[1].value)
            for pattern in module.nodes(cst.MatchClass):
                if isinstance(self.parent(pattern), cst.MatchCase) and (match := self.enclosing(pattern, cst.Match)):
                    table[self.function_of(match), self.code(match.subject)].append(pattern.cls)
        return self._tests[module].get((self.function_of(subject), self.code(subject)), [])

    def fixtures(self, name: str, function: cst.FunctionDef) -> list[cst.FunctionDef]:
        """The pytest fixture that supplies a parameter of a test or of another fixture."""
        path = self.module_of(function).path
        if not function.name.value.startswith("test") and not _is_fixture(function):
            return []
        for module in filter(None, map(self.load, [path, *(folder / "conftest.py" for folder in path.parents)])):
            defined = (self.parent(each) for each in module.names(name))
            found = [each for each in defined if isinstance(each, cst.FunctionDef) and _is_fixture(each)]
            near = [each for each in found if self.scope_of(each) is self.scope_of(function)]
            if found:
                return near or found
        return []


def _is_fixture(function: cst.FunctionDef) -> bool:
    decorators = (each.decorator for each in function.decorators)
    return any(last_name(each.func if isinstance(each, cst.Call) else each) == "fixture" for each in decorators)
