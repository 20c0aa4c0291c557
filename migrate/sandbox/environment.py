"""Building a side's virtual environment with uv, unless the one in the cache is still right."""

import hashlib
import os
import platform
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from codemods.manifests.formats import is_manifest
from migrate.checkout.declared import Declared
from migrate.checkout.git import GitError, git
from migrate.checkout.uv import ToolFailed, run_tool, uv
from migrate.sandbox.requirements import Wanted
from migrate.sandbox.side import Side, remove

_LOCAL = re.compile(r"(?m)^(?:[\w.-]+ @ )?((?:\.|file:)\S*)(?<!\.whl)(?<!\.gz)(?<!\.zip)$")
_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "migrate", "EMAIL": "migrate@example.invalid", "DATE": "2026-07-28T00:00:00Z"}.items()
}


@dataclass(frozen=True)
class Recipe:
    declared: Declared
    wanted: Wanted
    preferred: Mapping[str, str]
    """Versions to keep wherever the manifests allow them. This is how a lock file of any tool takes effect."""
    caps: Sequence[str]
    tag: str
    """For builds that take the project's version from git."""


def ensure_environment(side: Side, recipe: Recipe, on_build: Callable[[], None]) -> None:
    stamp, digest = side.environment.with_name("stamp"), _digest(side, recipe)
    if stamp.exists() and stamp.read_text() == digest and shutil.which("python", path=side.programs):
        return
    on_build()
    stamp.unlink(missing_ok=True)
    remove(side.built)
    side.set_stage()
    given = _files_in(side.copy)
    _pretend_release(side.copy, recipe.tag)
    _create(side, recipe.declared)
    try:
        _install(side, recipe)
    except ToolFailed as error:
        # The folders that `tool.uv.sources` names may not have come along, and the project's users do without them.
        if "No solution found" in str(error) or not any(each.sources for each in recipe.declared.manifests.values()):
            raise
        _install(side, recipe, "--no-sources")
    remove(side.copy / ".git")
    for name in _files_in(side.copy) - given:
        (side.built / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(side.copy / name, side.built / name)
    stamp.write_text(digest)


def is_importable(side: Side) -> bool:
    """Whether installing the project made its code importable, which can fail in a rearranged source archive."""
    folders = [*side.environment.glob("lib/*/site-packages"), side.environment / "Lib/site-packages"]
    hooks = (path for folder in folders for pattern in ("*.pth", "_*.py") for path in folder.glob(pattern))
    return any(os.fsencode(side.copy) in path.read_bytes() for path in hooks)


def _digest(side: Side, recipe: Recipe) -> str:
    """The code is installed in place, so only the names of its files matter."""
    names = sorted(_files_in(side.files))
    manifests = [(side.files / name).read_bytes() for name in names if is_manifest(name)]
    facts = (manifests, [name for name in names if name.suffix == ".py"], recipe.wanted, recipe.caps, recipe.tag)
    return hashlib.sha256(ascii((facts, sorted(recipe.preferred.items()), os.getenv("UV_PYTHON"))).encode()).hexdigest()


def _files_in(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def _pretend_release(copy: Path, tag: str) -> None:
    """A repository of one empty commit, the same on both sides, so that both get the same version from it."""
    alone = _NOBODY | {"GIT_DIR": str(copy / ".git"), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    alone |= {"GIT_WORK_TREE": str(copy), "GIT_INDEX_FILE": str(copy / ".git/index")}
    with suppress(GitError):
        for words in (["init", "--template="], ["commit", "--allow-empty", "--message=Release"], ["tag", "--", tag]):
            git(copy, *words, variables=alone)
        (copy / ".git/info").mkdir(exist_ok=True)
        (copy / ".git/info/exclude").write_text("*\n")


def _create(side: Side, declared: Declared) -> None:
    """On the project's own Python if that can be had, and else on ours, so that both sides have the same."""
    pinned = declared.manifests.get(".python-version")
    own = os.getenv("UV_PYTHON") or (pinned[pinned.pythons[0].span] if pinned and pinned.pythons else None)
    ours = sys.executable if declared.python.contains(platform.python_version(), prereleases=True) else None
    create = [*uv(), "venv", "--quiet", "--clear", "--no-project", str(side.environment), "--python"]
    if own:
        with suppress(ToolFailed):
            return run_tool([*create, own], side.home)
    return run_tool([*create, ours or str(declared.python)], side.home)


def _install(side: Side, recipe: Recipe, *options: str) -> None:
    def pip(command: str, *words: str | Path) -> None:
        run_tool([*uv(), "pip", command, "--quiet", "--python", side.environment, *options, *words], side.project)

    more, caps, pins = (side.environment.with_name(name) for name in ("more.in", "caps.txt", "pins.txt"))
    more.write_text("\n".join(recipe.wanted.lines), "utf-8")
    caps.write_text("\n".join(recipe.caps))
    # uv keeps the versions that it finds in its output file.
    pins.write_text("\n".join(f"{name}=={version}" for name, version in recipe.preferred.items()))
    inputs: list[str | Path] = [*recipe.wanted.options, *(f"./{name}" for name in recipe.wanted.files), more]
    pip("compile", "--no-annotate", "--emit-index-url", "--emit-find-links", "--constraint", caps, "-o", pins, *inputs)
    # A folder among the requirements may be part of the change, and a copy of it would go stale.
    pins.write_text(_LOCAL.sub(r"-e \1", pins.read_text("utf-8")), "utf-8")
    try:
        pip("install", "--no-deps", "-r", pins, *(["--editable", "."] if recipe.wanted.is_package else []))
    finally:
        pins.unlink()  # The address of an index may hold a password.
