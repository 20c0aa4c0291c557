"""Finds and reads the files of a job."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from codemods.languages import is_other_language
from codemods.manifests.formats import included_by, is_manifest
from codemods.manifests.variables import is_dotenv, may_set_variables
from codemods.outcome import Problem
from codemods.syntax.layout import DEFINES_PROJECT
from codemods.syntax.sources import IMPORTS_SDK

MAX_SOURCE_BYTES = 5 * 1024 * 1024
MAX_MANIFEST_BYTES = 50 * 1024 * 1024

_NEVER = {"__pycache__", "node_modules", "site-packages", "__pypackages__"}
_TOOLS = {".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_TEST_DATA = {"fixtures", "testdata", "test_data", "__fixtures__"}
_NAMES_SDK = re.compile(rb"(?i)(?<![\w.-])(?:fast)?mcp(?![\w-])|(?<!\S)-r (?!\.\.)|(?<!/)\brequirements\b")
# A repository's own configuration can name a program for `core.fsmonitor`.
_IGNORED = ["git", "-c", "core.fsmonitor=", "ls-files", "-z", "-oi", "--exclude-standard", "--directory"]

Ignores = list[tuple[Path, GitIgnoreSpec]]


@dataclass
class Found:
    files: dict[Path, bytes] = field(default_factory=dict)
    context: set[Path] = field(default_factory=set)
    """The rest of a project of which only a part was named. It is read to resolve names, and never reported on."""
    others: list[Path] = field(default_factory=list)
    """Files in other languages, which are not read here."""
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)

    def set_aside(self, invalid: list[Problem]) -> None:
        for problem in invalid:
            del self.files[problem.path]
            is_data = not _TEST_DATA.isdisjoint(problem.path.parts[-5:]) or "{{" in str(problem.path)
            (self.skipped if is_data else self.problems).extend([] if problem.path in self.context else [problem])
        self.context &= self.files.keys()


def discover(targets: Sequence[Path], root: Path, exclude: Sequence[str], *, whole: bool = False) -> Found:
    """With `whole`, a part of a project stands for all of it, since its files share one pin."""
    found, excluded = Found(), [(root, _spec(exclude))]
    named: dict[Path, None] = {}
    units: dict[Path, None] = {}
    for target in targets:
        if not target.exists():
            found.problems.append(Problem(target, "no such file or folder"))
            continue
        if target.is_dir():
            named |= dict.fromkeys(_files_in(target, excluded, found))
        elif not _is_wanted(target):
            found.problems.append(Problem(target, "neither source code nor a manifest"))
        elif not _is_ignored(target, excluded):
            named[target] = None
        units |= dict.fromkeys(() if is_other_language(target) and target.is_file() else _units_around(target))
    found.others = _distinct([path for path in named if is_other_language(path)])
    rest = [
        path for unit in units if unit not in targets for path in _files_in(unit, excluded, found if whole else Found())
    ]
    named |= dict.fromkeys(path for path in rest if whole or (path.parent in units and is_manifest(path)))
    pending = _distinct([path for path in (*named, *rest) if not is_other_language(path)])
    for path in pending:
        _read(path, found if path in named else Found(found.files))
        for other in included_by(path, found.files.get(path, b"")):
            is_own = any(map(other.is_relative_to, [*units, *targets])) and not _is_ignored(other, excluded)
            if is_own and other not in pending and os.path.isfile(other):
                pending.append(other)
                named |= {other: None} if path in named else {}
    found.context = found.files.keys() - named.keys()
    found.skipped = sorted({each for each in found.skipped if each.path not in found.files})
    return found


def _is_wanted(path: Path) -> bool:
    return path.suffix == ".py" or is_manifest(path) or may_set_variables(path) or is_other_language(path)


def _distinct(paths: list[Path]) -> list[Path]:
    """Each file once, under its real name if it also has a link."""
    by_identity = {os.path.realpath(path): path for path in sorted(paths, key=Path.is_symlink, reverse=True)}
    return sorted(by_identity.values())


def _units_around(target: Path) -> list[Path]:
    """The nearest project that may pin an SDK, and the workspace that locks it. Failing that, the top package."""
    if target.suffix == ".py" and b"# /// script" in _content(target):
        return []
    units: list[Path] = []
    for folder in (target, *target.parents):
        if folder in (Path.home(), folder.parent):
            break
        if units:
            units += [folder] if b"[tool.uv.workspace]" in _content(folder / "pyproject.toml") else []
        elif any(_NAMES_SDK.search(_content(folder / name)) for name in DEFINES_PROJECT) or _is_distribution(folder):
            units.append(folder)
        if os.path.exists(folder / ".git"):
            break
    package = target
    while os.path.isfile(package.parent / "__init__.py") and package != package.parent:
        package = package.parent
    return units or [package] * (package != target)


def _is_distribution(folder: Path) -> bool:
    return re.search(rb"(?m)^\[(project|tool.poetry)\]", _content(folder / "pyproject.toml")) is not None


def _content(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(MAX_SOURCE_BYTES).replace(b"\0", b"")  # so that UTF-16 can be searched
    return b""


def _spec(patterns: Iterable[str]) -> GitIgnoreSpec:
    """Like git, passes over a pattern that makes no sense."""
    spec = GitIgnoreSpec([])
    for pattern in patterns:
        with suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([pattern])
    return spec


def _is_ignored(path: Path, ignores: Ignores) -> bool:
    for base, spec in reversed(ignores):
        if spec.patterns and base in path.parents:
            verdict = spec.check_file(path.relative_to(base).as_posix() + "/" * path.is_dir()).include
            if verdict is not None:
                return verdict
    return False


def _ignored_by_git(folder: Path) -> set[Path] | None:
    """None outside a repository, and in a folder that is itself ignored. A tracked file is never among them."""
    if not any(os.path.exists(each / ".git") for each in (folder, *folder.parents)):
        return None
    own = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}  # of a hook
    try:
        listed = subprocess.run(_IGNORED, cwd=folder, env=own, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    paths = {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}
    return None if folder in paths else paths


def _files_in(top: Path, excluded: Ignores, found: Found) -> Iterator[Path]:
    """A .env file counts even if it is ignored, as most are."""

    def walk(folder: Path, by_git: set[Path] | None, ignores: Ignores) -> Iterator[Path]:
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            found.problems.append(Problem(folder, f"cannot be read: {error.strerror}"))
            return
        if folder == top or folder / ".git" in entries:
            by_git = _ignored_by_git(folder)
        if by_git is None and folder / ".gitignore" in entries:
            lines = _content(folder / ".gitignore").decode("utf-8-sig", "replace").splitlines()
            ignores = [*ignores, (folder, _spec(lines))]
        for path in entries:
            if path.is_dir():
                is_hidden = path in (by_git or ()) or _is_ignored(path, [*ignores, *excluded])
                if not is_hidden and not path.is_symlink() and not _is_generated(path):
                    yield from walk(path, by_git, ignores)
            elif is_dotenv(path):
                yield from [path] if path.is_file() and not _is_ignored(path, excluded) else []
            elif _is_wanted(path) and path.is_file() and not _is_ignored(path, excluded):
                if path not in (by_git or ()) and not _is_ignored(path, ignores):
                    yield path
                elif path.suffix == ".py" and IMPORTS_SDK.search(_content(path)):
                    found.skipped.append(Problem(path, "uses the SDK, and git ignores it. Name it to have it read"))

    return walk(top, None, [])


def _is_generated(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    is_build = folder.name == "lib" and folder.parent.name == "build"
    return folder.name in _NEVER or folder.name in _TOOLS or is_environment or is_build


def _read(path: Path, found: Found) -> None:
    if may_set_variables(path) and not is_manifest(path):
        if b"mcp_" in _content(path).lower():
            found.files[path] = path.read_bytes()
        return
    limit = MAX_SOURCE_BYTES if path.suffix == ".py" else MAX_MANIFEST_BYTES
    try:
        if path.stat().st_size > limit:
            found.problems.append(Problem(path, f"larger than the limit of {limit >> 20} MiB; --exclude leaves it out"))
            return
        found.files[path] = path.read_bytes()
    except OSError as error:
        found.problems.append(Problem(path, f"cannot be read: {error.strerror}"))
