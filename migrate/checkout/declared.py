"""What the manifests and lock files in one folder say."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet

from codemods.manifests.formats import is_manifest, read_manifest
from codemods.manifests.locks import is_lock, read_lock
from codemods.manifests.manifest import Declaration, Manifest
from codemods.manifests.ranges import overlap
from codemods.manifests.releases import SDKS
from codemods.syntax.layout import DEFINES_PROJECT
from migrate.checkout.git import listed, repository_of
from migrate.failure import Failure

LEGACY_SDKS = {release.package: release.legacy for release in SDKS.values()}
ASIDE = frozenset(("test", "tests", "example", "examples", "samples", "demo", "docs", "scripts", "benchmarks", "evals"))
"""Folders whose servers are not the project's own."""


class Declared:
    """A file that is malformed says nothing here. `scan` reports it."""

    def __init__(self, files: Mapping[Path, bytes]) -> None:
        self.files = files
        self.manifests: dict[str, Manifest] = {}
        self.locked: dict[str, str] = {}
        # In this order a tool's own lock file wins over a list of requirements that was exported from it.
        for path, data in sorted(files.items(), key=lambda item: item[0].suffix == ".lock"):
            with suppress(ValueError):
                if is_lock(path, data):
                    packages = read_lock(path, data).packages
                    self.locked |= {name: str(each.version) for name, each in packages.items() if not each.local}
                elif manifest := read_manifest(path, data):
                    self.manifests[name_of(path)] = manifest

    @classmethod
    def inside(cls, folder: Path, *more: Path) -> "Declared":
        paths = [*filter(is_manifest, sorted([*folder.glob("*"), *folder.glob("requirements/*")])), *more]
        return cls({path: path.read_bytes() for path in paths if path.is_file()})

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        manifest = self.manifests.get("pyproject.toml")
        return tomllib.loads(manifest.text) if manifest else {}

    @property
    def name(self) -> str:
        return next((manifest.name for manifest in self.manifests.values() if manifest.name), "")

    @property
    def declarations(self) -> list[Declaration]:
        return [each for manifest in self.manifests.values() for each in manifest.declarations]

    @property
    def sdks(self) -> list[Declaration]:
        return [each for each in self.declarations if each.name in LEGACY_SDKS]

    @property
    def pinned(self) -> dict[str, str]:
        """The versions of the lock files, and of any list that was frozen by hand."""
        clauses = ((each.name, clause) for each in self.declarations for clause in each.specifier)
        exact = {name: each.version for name, each in clauses if each.operator == "==" and "*" not in each.version}
        return self.locked | exact

    @property
    def admits_legacy(self) -> bool:
        """Also true of a project that declares no SDK."""
        return all(overlap(each.specifier, LEGACY_SDKS[each.name]) for each in self.sdks)

    @property
    def python(self) -> SpecifierSet:
        """The versions that the project's users may have, whatever its developers or its image run on."""
        public = (self.manifests.get(name) for name in ("pyproject.toml", "setup.py", "setup.cfg"))
        return next(
            (manifest.pythons[0].specifier for manifest in public if manifest and manifest.pythons), SpecifierSet()
        )


def name_of(path: Path) -> str:
    """A manifest's path from its project's folder."""
    return f"requirements/{path.name}" if path.parent.name == "requirements" else path.name


def server_project(path: Path) -> Path:
    """The project around `path` or, where that installs nothing, the one below it that has an SDK."""
    project = project_of(path)
    if not repository_of(project) or any(each.role == "runtime" for each in Declared.inside(project).declarations):
        return project
    names = [Path(name) for name in listed(project, "ls-files") if Path(name).name in DEFINES_PROJECT]
    folders = {project / name.parent for name in names if ASIDE.isdisjoint(name.parts)}
    found = sorted(folder for folder in folders if Declared.inside(folder).sdks)
    if len(found) > 1 and project not in found:
        listing = [each.relative_to(project).as_posix() for each in found]
        raise Failure("several projects here use an MCP SDK. Run the command in the folder of one.", listing)
    return found[0] if found else project


def project_of(path: Path) -> Path:
    """The nearest folder with a manifest at or above `path`, within its repository. Without one, `path`'s own."""
    start = path if path.is_dir() else path.parent
    top = repository_of(start) or start
    folders = (folder for folder in (start, *start.parents) if folder.is_relative_to(top))
    return next((folder for folder in folders if any((folder / name).is_file() for name in DEFINES_PROJECT)), start)
