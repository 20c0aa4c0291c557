"""Picks the few modules that have to do with an SDK, by their bytes, before anything else is parsed."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from codemods.syntax import scopes
from codemods.syntax.inference import Inference
from codemods.syntax.module import Module
from codemods.syntax.sources import IMPORTS_SDK, Sources
from codemods.syntax.values import Defined

_IMPORT = re.compile(rb"(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)")


class _Import(NamedTuple):
    importer: Path
    origin: str
    """Empty for a plain `import`."""
    name: str
    spelling: str


def select_modules(project: Sources) -> set[Path]:
    """Fills `project.modules`, and returns their paths with those of the support modules."""
    selected = set(project.support)
    fresh = [path for path in project.paths_mentioning("mcp") if IMPORTS_SDK.search(project.files[path])]
    fresh += sorted(project.support)
    imports = _imports(project) if fresh else {}
    while fresh:
        selected.update(fresh)
        sources = list(filter(None, map(project.load, fresh)))
        project.modules += [module for module in sources if module.path not in project.support]
        project.modules.sort(key=lambda module: module.path)
        inference, found = Inference(project, selected.__contains__), set()
        for module in sources:
            candidates = (each for each in imports.get(_stem(module), ()) if each.importer not in selected)
            found |= {each.importer for each in candidates if _takes(project, inference, each, module)}
        fresh = sorted(found)
    return selected


def is_imported(project: Sources, module: Module) -> bool:
    """Whether a file other than a test imports a module, or something from it."""
    for importer, origin, name, _ in _imports(project).get(_stem(module), ()):
        found = (project.layout.find(importer, each) for each in (origin, _joined(origin, name)) if each)
        if module.path in found and not project.layout.is_test(importer):
            return True
    return False


def importers_of(project: Sources, name: str) -> set[Path]:
    """The files that import something by this name."""
    return {each.importer for each in _imports(project).get(name, ()) if each.name.rpartition(".")[2] == name}


def _stem(module: Module) -> str:
    return module.path.parent.name if module.path.name == "__init__.py" else module.path.stem


def _joined(origin: str, name: str) -> str:
    return f"{origin}{'.' * bool(origin.strip('.'))}{name}"


def _imports(project: Sources) -> dict[str, list[_Import]]:
    return project.once("imports by module name", lambda: _imports_by_module_name(project))


def _imports_by_module_name(project: Sources) -> dict[str, list[_Import]]:
    """Each imported name, under the last name of every module that it may be or come from."""
    index = defaultdict(list)
    for path in project.paths_mentioning("import"):
        for origin, name, spelling in imports_in(project.files[path]):
            dots = len(origin) - len(origin.lstrip("."))
            source = origin.rpartition(".")[2] or "".join(each.name for each in path.parents[dots - 1 : dots])
            for stem in {source, name.rpartition(".")[2]}:
                index[stem].append(_Import(path, origin, name, spelling))
    return index


def imports_in(data: bytes) -> Iterator[tuple[str, str, str]]:
    """The origin, name and spelling of each. Searching for the word is ten times as quick as matching every line."""
    for word in re.finditer(rb"import[ \t]", data):
        start = data.rfind(b"\n", 0, word.start()) + 1
        lead = data[start : word.start()].removeprefix(codecs.BOM_UTF8).lstrip()
        if match := _IMPORT.match(data, word.start() - len(lead)):
            listed = re.sub(r"#.*|[()]", "", match[2].decode("latin-1")).split(",")
            for words in filter(None, map(str.split, listed)):
                yield (match[1] or b"").decode("latin-1"), words[0], words[-1]


def _takes(project: Sources, inference: Inference, taken: _Import, module: Module) -> bool:
    """Whether an import takes an SDK object from a module, by name or through the module."""

    def carries_sdk(name: str) -> bool:
        values = {value for each in scopes.bindings_in(module.tree, name) for value in inference.bound(each)}
        for function in [value.node for value in values if isinstance(value, Defined)]:
            if isinstance(function, cst.FunctionDef):
                values |= inference.returned(function)
        return any(map(inference.is_from_sdk, values))

    importer, origin, name, spelling = taken
    if origin and project.layout.find(importer, origin) == module.path:
        return name == "*" or carries_sdk(name)
    if project.layout.find(importer, _joined(origin, name)) != module.path:
        return False
    used = set(re.findall(rf"\b{re.escape(spelling)}\.(\w+)", project.files[importer].decode("latin-1")))
    return any(map(carries_sdk, sorted(used)))
