"""A project's files, parsed only when a question needs them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import libcst as cst

from codemods.outcome import Problem
from codemods.syntax import scopes, tree
from codemods.syntax.layout import SUPPORT_MARK, SUPPORT_MODULE, Layout
from codemods.syntax.module import Module
from codemods.syntax.nodes import last_name
from codemods.syntax.parsing import REFUSALS
from codemods.syntax.survey import TOO_DEEP

IMPORTS_SDK = re.compile(rb"\b(?:from|import)[ \t]+(?:[\w., \t]+,[ \t]*)?(?:mcp|mcp_types|fastmcp)\b")

T = TypeVar("T")
Reference = cst.Name | cst.Attribute


class Sources:
    def __init__(self, files: Mapping[Path, bytes], parsed: dict[Path, Module]) -> None:
        """`parsed` is shared between the passes of a fix, so that a file that has not changed is parsed once."""
        self.files = files
        """Python files and manifests."""
        self.layout = Layout(files)
        self._refusals: dict[Path, Exception] = {}
        self.modules: list[Module] = []
        """The modules that import an SDK, or import something of an SDK's from such a module."""
        self.support = {
            path for path, data in files.items() if path.stem == SUPPORT_MODULE and SUPPORT_MARK in data[:500]
        }
        """Generated support modules. Names resolve into them, but rules do not look at them."""
        self._python = {path: data for path, data in files.items() if path.suffix == ".py"}
        self._parsed = parsed
        self.answers: dict[object, Any] = {}
        self._loaded: dict[Path, Module | None] = {}

    def once(self, key: object, work: Callable[[], T]) -> T:
        """Remembers an answer about the whole project, which would otherwise be worked out again for each finding."""
        if key not in self.answers:
            self.answers[key] = work()
        return cast(T, self.answers[key])

    def load(self, path: Path) -> Module | None:
        if path not in self._loaded:
            self._loaded[path] = self._parse(path) if path in self._python else None
        return self._loaded[path]

    def _parse(self, path: Path) -> Module | None:
        if path not in self._parsed or self._parsed[path].data != self._python[path]:
            if outdated := self._parsed.pop(path, None):
                outdated.release()
            try:
                self._parsed[path] = Module(path, self._python[path])
            except (RecursionError, *REFUSALS) as error:
                self._refusals[path] = error
                return None
        return self._parsed[path]

    def problems(self) -> Iterator[Problem]:
        """The files that were needed and could not be parsed, in whole or in part."""
        late = {path: each.parsed.refusal for path, each in self._loaded.items() if each and each.parsed.refusal}
        for path, error in sorted((late | self._refusals).items()):
            cause = "libcst cannot read this file: " + str(error).partition("\n")[0]
            yield Problem(path, TOO_DEEP if isinstance(error, RecursionError) else cause)

    def paths_mentioning(self, *words: str) -> list[Path]:
        found = {
            path
            for word in words
            for path in self.once(word, partial(self._holding, word.encode(errors="surrogateescape")))
        }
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
        modules = self.mentioning(*(f".{name}" for name in names)) if anywhere else self._selected_with(*names)
        yield from self.attributes_in(modules, *names)

    def attributes_in(self, modules: list[Module], *names: str) -> Iterator[cst.Attribute]:
        for attribute in (
            each for module in modules for spelling in module.among(names) for each in module.attributes(spelling)
        ):
            holder = next(each for each in tree.ancestors(attribute) if type(each) is not cst.Attribute)
            yield from () if type(holder) in (cst.ImportAlias, cst.ImportFrom) else [attribute]

    def spelled(self, spelling: str, *, also: Module | None = None, anywhere: bool = False) -> Iterator[Reference]:
        """Each use of `spelling` or `x.spelling`, and of the names that it is imported or assigned as."""
        modules = self.mentioning(spelling) if anywhere else self._selected_with(spelling)
        for module in [*modules, *([also] if also and also not in modules else [])]:
            spellings = [spelling]
            for name in (each for known in spellings for each in module.names(known)):
                reference = tree.reference(name)
                if (alias := self._alias(reference)) and alias not in spellings:
                    spellings.append(alias)
                if scopes.is_use(name) or (reference is not name and not tree.enclosing(name, cst.ImportFrom)):
                    yield reference

    def _selected_with(self, *spellings: str) -> list[Module]:
        """Those of `modules` that may have an identifier with one of these spellings."""
        by_word = self.once(("by word", len(self.modules)), self._by_word)  # The list grows while it is selected.
        return [self.modules[number] for number in sorted({n for each in spellings for n in by_word.get(each, ())})]

    def _by_word(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, module in enumerate(self.modules):
            for word in module.vocabulary:
                found[word].append(number)
        return found

    def _alias(self, reference: Reference) -> str:
        parent = tree.parent(reference)
        if isinstance(parent, cst.ImportAlias) and parent.asname:
            return last_name(parent.asname.name)
        target = parent.targets[0].target if isinstance(parent, cst.Assign) else None
        return target.value if isinstance(target, cst.Name) else ""
