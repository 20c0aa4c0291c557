"""Finds and reads the files of a job."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from codemods.manifests.formats import is_manifest
from codemods.outcome import Problem
from codemods.syntax.layout import DEFINES_PROJECT
from codemods.syntax.validity import syntax_problem

MAX_SOURCE_BYTES = 5 * 1024 * 1024
MAX_MANIFEST_BYTES = 50 * 1024 * 1024

_NEVER = {"__pycache__", "node_modules", "site-packages", "__pypackages__"}
_TOOLS = {".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_TEST_DATA = {"fixtures", "testdata", "test_data", "__fixtures__"}

Ignores = list[tuple[Path, GitIgnoreSpec]]


@dataclass
class Found:
    files: dict[Path, bytes] = field(default_factory=dict)
    context: set[Path] = field(default_factory=set)
    """The rest of a package of which only a part was named. It is read to resolve names, and never reported on."""
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)


def discover(targets: Sequence[Path], root: Path, exclude: Sequence[str]) -> Found:
    found = Found()
    excluded = [(root, GitIgnoreSpec.from_lines(exclude))]
    named: dict[Path, None] = {}
    nearby: dict[Path, None] = {}
    for target in targets:
        ignores = [*_inherited_ignores(target), *excluded]
        if target.is_dir():
            named |= dict.fromkeys(_walk(target, ignores, found))
        elif not target.exists():
            found.problems.append(Problem(target, "no such file or folder"))
            continue
        elif target.suffix != ".py" and not is_manifest(target):
            found.problems.append(Problem(target, "neither Python source nor a manifest"))
        elif not _is_ignored(target, excluded):
            named[target] = None
        named |= dict.fromkeys(path for path in _manifests_above(target) if not _is_ignored(path, ignores))
        packages = [*_packages_above(target)]
        nearby |= dict.fromkeys(_walk(packages[-1], ignores, Found()) if packages else ())
    for path in _distinct([*named, *nearby]):
        _read(path, found if path in named else Found(found.files))
    found.context = found.files.keys() - named.keys()
    return found


def _distinct(paths: list[Path]) -> list[Path]:
    """Each file once, under its real name if it also has a link."""
    by_identity = {os.path.realpath(path): path for path in sorted(paths, key=Path.is_symlink, reverse=True)}
    return sorted(by_identity.values())


def _packages_above(target: Path) -> Iterator[Path]:
    for folder in target.parents:
        if not (folder / "__init__.py").is_file():
            return
        yield folder


def _manifests_above(target: Path) -> list[Path]:
    for folder in (target, *target.parents):
        if any((folder / name).is_file() for name in DEFINES_PROJECT):
            return [path for path in folder.iterdir() if is_manifest(path) and path.is_file()]
        if (folder / ".git").exists():
            break
    return []


def _inherited_ignores(target: Path) -> Ignores:
    """The .gitignore files above a target, within its repository. Those that hide the target itself do not count."""
    top = next((folder for folder in (target, *target.parents) if (folder / ".git").exists()), target)
    above = [each for folder in reversed(target.parents) if folder.is_relative_to(top) for each in _gitignore(folder)]
    return [each for each in above if not _is_ignored(target, [each])]


def _gitignore(folder: Path) -> Ignores:
    file = folder / ".gitignore"
    if not file.is_file():
        return []
    return [(folder, GitIgnoreSpec.from_lines(file.read_text("utf-8-sig", "replace").splitlines()))]


def _is_ignored(path: Path, ignores: Ignores) -> bool:
    tail = "/" if path.is_dir() else ""
    for base, spec in reversed(ignores):
        if base in path.parents:
            verdict = spec.check_file(path.relative_to(base).as_posix() + tail).include
            if verdict is not None:
                return verdict
    return False


def _walk(folder: Path, ignores: Ignores, found: Found) -> Iterator[Path]:
    """The last of `ignores` is the user's own list, which outranks every .gitignore."""
    try:
        ignores = [*ignores[:-1], *_gitignore(folder), ignores[-1]]
        entries = sorted(folder.iterdir())
    except OSError as error:
        found.problems.append(Problem(folder, f"cannot be read: {error.strerror}"))
        return
    for path in entries:
        if path.is_dir():
            if not path.is_symlink() and not _is_generated(path) and not _is_ignored(path, ignores):
                yield from _walk(path, ignores, found)
        elif (path.suffix == ".py" or is_manifest(path)) and path.is_file() and not _is_ignored(path, ignores):
            yield path


def _is_generated(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    is_build = folder.name == "lib" and folder.parent.name == "build"
    return folder.name in _NEVER or folder.name in _TOOLS or is_environment or is_build


def _read(path: Path, found: Found) -> None:
    limit = MAX_SOURCE_BYTES if path.suffix == ".py" else MAX_MANIFEST_BYTES
    try:
        if path.stat().st_size > limit:
            found.problems.append(Problem(path, f"larger than the limit of {limit >> 20} MiB; --exclude leaves it out"))
            return
        data = path.read_bytes()
    except OSError as error:
        found.problems.append(Problem(path, f"cannot be read: {error.strerror}"))
        return
    if path.suffix == ".py" and (problem := syntax_problem(path, data)):
        is_data = not _TEST_DATA.isdisjoint(path.parts[-5:]) or "{{" in str(path)
        (found.skipped if is_data else found.problems).append(problem)
    else:
        found.files[path] = data
