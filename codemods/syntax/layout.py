"""How files make up packages and distributions, and which file an import means."""

import sys
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from codemods.surface.tables import is_sdk

SUPPORT_MODULE = "mcp_support"
SUPPORT_MARK = b"Written by `migrate fix`"
DEFINES_PROJECT = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Requirements.txt"),
    *("Pipfile", "environment.yml"),
)


class Layout:
    def __init__(self, paths: Collection[Path]) -> None:
        self._paths = set(paths)
        with_code = {path.parent for path in paths if path.suffix == ".py"}
        self._folders = {folder for each in with_code for folder in (each, *each.parents)}
        self._projects = {path.parent for path in paths if path.name in DEFINES_PROJECT}
        self._homes: dict[Path, Path] = {}
        self._tests: dict[Path, bool] = {}
        self._found: dict[tuple[Path, str], Path | None] = {}

    def is_package(self, folder: Path) -> bool:
        return folder / "__init__.py" in self._paths and folder.name.isidentifier()

    def project_of(self, path: Path) -> Path:
        """The nearest folder with a manifest, or else the folder from which the file is imported."""
        if path not in self._homes:
            nearest = next((folder for folder in path.parents if folder in self._projects), None)
            self._homes[path] = nearest or self.import_root(path)
        return self._homes[path]

    def import_root(self, path: Path) -> Path:
        """The folder that has to be on `sys.path` for the file to be imported by its full name."""
        root = path.parent
        while self.is_package(root) and root not in self._projects and root.name != "src":
            root = root.parent
        namespace_of = (each for each in root.parents if each.name == "src" and each.parent in self._projects)
        return next(namespace_of, root)

    def module_name(self, path: Path) -> str:
        parts = path.relative_to(self.import_root(path)).with_suffix("").parts
        return ".".join(part for part in parts if part != "__init__")

    def is_test(self, path: Path) -> bool:
        if path not in self._tests:
            folders = path.parts[len(self.project_of(path).parts) : -1]
            named = path.stem.startswith("test_") or path.stem.endswith("_test") or path.stem == "conftest"
            self._tests[path] = named or not {"test", "tests"}.isdisjoint(folders)
        return self._tests[path]

    @cached_property
    def _roots(self) -> list[Path]:
        packages = (path for path in self._paths if path.name == "__init__.py")
        return sorted({*map(self.import_root, packages), *self._projects, *(each / "src" for each in self._projects)})

    def find(self, importer: Path, name: str) -> Path | None:
        """The file, or the folder of a namespace package, that an import names. None if it is not the project's."""
        key = importer.parent, name
        if key not in self._found:
            self._found[key] = self._search(importer, name)
        return self._found[key]

    def _search(self, importer: Path, name: str) -> Path | None:
        parts = [part for part in name.split(".") if part]
        if level := len(name) - len(name.lstrip(".")):
            return self.child(importer.parents[level - 1], *parts) if level <= len(importer.parents) else None
        if is_sdk(name) or not parts:
            return None
        project = self.project_of(importer)
        near = [self.import_root(importer), project / "src", project]
        if parts[0] not in sys.stdlib_module_names:
            near += [folder for folder in importer.parents if project in folder.parents] + self._roots
        found = [path for root in near if (path := self.child(root, *parts))]
        return next((path for path in found if path in self._paths), found[0] if found else None)

    def child(self, folder: Path, *parts: str) -> Path | None:
        base = folder.joinpath(*parts)
        for candidate in (base / "__init__.py", *([base.with_name(f"{base.name}.py")] if parts else [])):
            if candidate in self._paths:
                return candidate
        return base if base in self._folders else None
