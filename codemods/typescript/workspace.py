"""The scripts of a job, their packages, and the files that their imports mean."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from codemods.outcome import Problem
from codemods.typescript.packages import FRAMEWORKS, SCRIPTS, Package, upwards
from codemods.typescript.syntax import Source
from codemods.typescript.values import Other

MAX_SOURCE_BYTES = 5 * 1024 * 1024
_OUTPUT = {"dist", "build", "out", "coverage", "vendor", ".next", ".nuxt", ".output", ".yarn", ".wrangler", ".smithery"}
_TESTS = {"test", "tests", "__tests__", "__mocks__", "e2e"}
_NOT_SOURCE = re.compile(r"\.(d|min|bundle|test|spec|eval)\.\w+$")
_BUNDLED = re.compile(r"^(var __commonJS = |//# sourceMappingURL=)|__webpack_require__", re.MULTILINE)
_MINIFIED_LINE = 500


class Workspace:
    def __init__(self, paths: Sequence[Path], targets: Sequence[Path]) -> None:
        self.problems: list[Problem] = []
        self.sources: dict[Package, list[Source]] = defaultdict(list)
        self._packages: dict[Path, Package | None] = {}
        self._loaded: dict[Path, Source | None] = {}
        loose = Package(Path(os.path.commonpath([each if each.is_dir() else each.parent for each in targets])))
        for path in paths:
            package = self.package_of(path) or loose
            below = {part for each in targets if each in path.parents for part in path.relative_to(each).parts}
            if below & _TESTS or (below & _OUTPUT and not path.suffix.endswith(("ts", "tsx"))):
                continue
            sources = self.sources[package]
            if path.suffix in SCRIPTS and not _NOT_SOURCE.search(path.name) and (source := self._load(path)):
                sources.append(source)
        self._by_name = {str(package.manifest.get("name")): package for package in self.sources}

    def package_of(self, path: Path) -> Package | None:
        if path.parent not in self._packages:
            folder = next((each for each in upwards(path.parent) if os.path.isfile(each / "package.json")), None)
            if folder and folder not in self._packages:
                self._packages[folder] = self._read_package(folder)
            self._packages[path.parent] = self._packages[folder] if folder else None
        return self._packages[path.parent]

    def dependencies_of(self, package: Package) -> list[Package]:
        return [self._by_name[name] for name in package.dependencies if name in self._by_name]

    def imported(self, importer: Source, specifier: str) -> Source | Other | None:
        """Paths in tsconfig.json are not read, but the usual alias for `src` is known."""
        name = re.match(r"(@[^/]*/)?[^/]*", specifier)
        assert name
        if specifier.startswith("."):
            base = importer.path.parent / specifier
        elif specifier.startswith(("@/", "~/")) and (own := self.package_of(importer.path)):
            base = own.folder / "src" / specifier[2:]
        elif sibling := self._by_name.get(name[0]):
            base = sibling.folder / "src" / specifier[name.end() + 1 :].removeprefix("src/")
        else:
            return None if name[0] in (*FRAMEWORKS, "agents") or specifier.startswith("#") else Other.FOREIGN
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", os.path.normpath(base))
        candidates = (Path(stem + index + suffix) for index in ("", "/index") for suffix in SCRIPTS)
        return next((self._load(path) for path in candidates if os.path.isfile(path)), None)

    def _read_package(self, folder: Path) -> Package:
        try:
            return Package.read(folder)
        except OSError as error:
            self.problems.append(Problem(folder / "package.json", f"cannot be read: {error.strerror}"))
        except (ValueError, RecursionError) as error:
            # Project templates hold manifests with placeholders, which matter only if they name the SDK.
            if "modelcontextprotocol" in getattr(error, "doc", ""):
                self.problems.append(Problem(folder / "package.json", "is not valid JSON", getattr(error, "lineno", 0)))
        return Package(folder)

    def _load(self, path: Path) -> Source | None:
        if path not in self._loaded:
            self._loaded[path] = self._read(path)
        return self._loaded[path]

    def _read(self, path: Path) -> Source | None:
        is_typescript = path.suffix.endswith(("ts", "tsx"))
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(MAX_SOURCE_BYTES + 1)
        except OSError as error:
            self.problems.append(Problem(path, f"cannot be read: {error.strerror}"))
            return None
        is_minified = len(text) > _MINIFIED_LINE * (text.count("\n") + 10)
        if not is_typescript and (is_minified or len(text) > MAX_SOURCE_BYTES or _BUNDLED.search(text)):
            return None
        if (len(text) > MAX_SOURCE_BYTES or "\0" in text[:100]) and "modelcontextprotocol" in text.replace("\0", ""):
            cause = f"is not UTF-8 text of at most {MAX_SOURCE_BYTES >> 20} MiB; --exclude leaves it out"
            self.problems.append(Problem(path, cause))
            return None
        return Source(path, text)
