"""Picks the few modules that have to do with an SDK, by their bytes, before anything else is parsed."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import libcst as cst

from codemods.project.inference import Inference
from codemods.project.module import Module
from codemods.project.sources import IMPORTS_SDK
from codemods.project.values import Defined

if TYPE_CHECKING:
    from codemods.project import Project

_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)", re.MULTILINE)


def select_modules(project: "Project") -> set[Path]:
    """Fills `project.modules`, and returns their paths with those of the support modules."""
    selected = set(project.support)
    fresh = [path for path in project.paths_mentioning("mcp") if IMPORTS_SDK.search(project.files[path])]
    fresh += sorted(project.support)
    while fresh:
        selected.update(fresh)
        sources = list(filter(None, map(project.load, fresh)))
        project.modules += [module for module in sources if module.path not in project.support]
        inference = Inference(project, selected.__contains__)
        fresh = sorted({path for module in sources for path in _importers(project, inference, module, selected)})
    project.modules.sort(key=lambda module: module.path)
    return selected


def _importers(project: "Project", inference: Inference, module: Module, selected: set[Path]) -> list[Path]:
    def carries_sdk(name: str) -> bool:
        values = {value for each in project.bindings_in(module.tree, name) for value in inference.bound(each)}
        for function in [value.node for value in values if isinstance(value, Defined)]:
            if isinstance(function, cst.FunctionDef):
                values |= inference.returned(function)
        return any(map(inference.is_from_sdk, values))

    is_package = module.path.name == "__init__.py"
    candidates = project.paths_mentioning(*([module.path.parent.name, "from ."] if is_package else [module.path.stem]))
    return [path for path in candidates if path not in selected and _takes(project, path, module.path, carries_sdk)]


def _takes(project: "Project", importer: Path, source: Path, carries_sdk: Callable[[str], bool]) -> bool:
    """Whether a file imports an SDK object from another, by name or through the module."""
    text = project.files[importer].decode("latin-1").removeprefix("\xef\xbb\xbf")
    stem = source.parent.name if source.name == "__init__.py" else source.stem
    for origin, listed in _IMPORT.findall(text):
        if stem not in origin and stem not in listed and origin.strip("."):
            continue
        for words in filter(None, map(str.split, re.sub(r"#.*|[()]", "", listed).split(","))):
            if origin and project.layout.find(importer, origin) == source:
                if words[0] == "*" or carries_sdk(words[0]):
                    return True
            elif project.layout.find(importer, f"{origin}{'.' * bool(origin.strip('.'))}{words[0]}") == source:
                used = set(re.findall(rf"\b{re.escape(words[-1])}\.(\w+)", text))
                if any(map(carries_sdk, sorted(used))):
                    return True
    return False
