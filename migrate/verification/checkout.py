"""Verifying a git checkout: the working tree against its base commit."""

import re
from dataclasses import replace
from pathlib import Path

from migrate.checkout.base import Base
from migrate.checkout.declared import LEGACY_SDKS, Declared
from migrate.checkout.git import answer, export, listed
from migrate.checkout.uv import ToolFailed
from migrate.failure import Failure
from migrate.sandbox.entry_points import find_launch
from migrate.sandbox.environment import Recipe, ensure_environment, is_importable
from migrate.sandbox.launch import Launch
from migrate.sandbox.requirements import installed_in, legacy_caps, wanted
from migrate.sandbox.serving import Staged, variables_for
from migrate.sandbox.side import Side
from migrate.sandbox.sources import Sources
from migrate.sandbox.worker import run_apart
from migrate.sandbox.workspace import copy_working_tree, workspace_for
from migrate.terminal import Progress
from migrate.verification.calls import Calls
from migrate.verification.comparison import Difference
from migrate.verification.recording import Recording
from migrate.verification.result import Setting, Verification
from migrate.verification.trial import Trial, Wishes

_REACHES_OUT = re.compile(r"\.\./|\.\.[\"']|\bworkspace\b")


class _Uninstallable(Failure):
    pass


def verify_checkout(project: Path, base: Base, wishes: Wishes, progress: Progress) -> Verification:
    with workspace_for(project) as home:
        old_side, new_side = _copies(project, base, home)
        launch = find_launch(new_side.files / new_side.inner, wishes.command)
        old = _prepared(old_side, _old_launch(old_side, launch), project, base, wishes, progress)
        try:
            new = _prepared(new_side, launch, project, base, wishes, progress, like=old_side)
        except _Uninstallable as failure:
            found = {era: [Difference("installation", "works", list(failure.details))] for era in wishes.eras}
            return Verification(Recording(), Calls(version=1, calls=[]), found)
        (result, command), refusal = run_apart(
            Trial(old, new, wishes, _stack(old_side)), progress, offline=not wishes.allow_network
        )
        network = "--allow-network was given" if wishes.allow_network else refusal
        dropped = sorted(installed_in(old_side.environment).keys() - installed_in(new_side.environment).keys())
        result.setting = Setting(
            str(base), command, _stack(old_side), _stack(new_side), list(wishes.variables), network, dropped
        )
        return result


def starter_for_checkout(project: Path, base: Base, wishes: Wishes, progress: Progress) -> str:
    with workspace_for(project) as home:
        side, _ = _copies(project, base, home)
        old = _prepared(side, find_launch(side.files / side.inner, wishes.command), project, base, wishes, progress)
        return run_apart(Trial(old, old, wishes, _stack(side)).starter, progress, offline=not wishes.allow_network)[0]


def _copies(project: Path, base: Base, home: Path) -> tuple[Side, Side]:
    """A project in a larger repository is copied alone, unless it takes packages from around it."""
    manifests = Declared.inside(project).manifests.values()
    shares_lock = any(
        (folder / "uv.lock").exists() for folder in project.parents if folder.is_relative_to(base.repository)
    )
    top = base.repository if shares_lock or any(_REACHES_OUT.search(each.text) for each in manifests) else project
    old, new = (Side(home, name, top.name, project.relative_to(top)) for name in ("before", "after"))
    copy_working_tree(top, new.files)
    export(base.repository, base.commit, home / "export")
    exported = home / "export" / top.relative_to(base.repository)
    if not (exported / old.inner).is_dir():
        raise Failure(f"{project} does not exist in {base}. --base names another commit.")
    old.files.parent.mkdir(exist_ok=True)
    exported.rename(old.files)
    for entry in listed(top, "ls-files", "--stage"):
        if entry.startswith("160000") and (top / (name := entry.partition("\t")[2]) / ".git").exists():
            copy_working_tree(top / name, old.files / name)  # A submodule, which an export leaves empty.
    return old, new


def _old_launch(side: Side, new: Launch) -> Launch:
    """The same, unless the change renamed the script or file."""
    try:
        return find_launch(side.files / side.inner, None if new.is_guess else new.words)
    except Failure:
        return new


def _prepared(
    side: Side, launch: Launch, project: Path, base: Base, wishes: Wishes, progress: Progress, like: Side | None = None
) -> Staged:
    """The new side keeps the versions of the side that it is `like`, so that only the change is compared."""
    folder = side.files / side.inner
    declared = Declared.inside(folder, *(folder / word for word in launch.words if word.endswith(".py")))
    above = (Declared.inside(each).locked for each in folder.parents if each.is_relative_to(side.files))
    locked = declared.locked or next(filter(None, above), {})
    if like:
        inherited = {name: version for name, version in installed_in(like.environment).items() if not _is_sdk(name)}
        preferred, caps = inherited | locked, []
    else:
        preferred = (locked or _in_use(project)) | declared.pinned
        caps = legacy_caps(declared, Sources(folder), preferred, wishes.packages)
    want = wanted(declared, imported=launch.sdks, tests=wishes.tests)
    want.lines += wishes.packages
    tag = answer(project, "describe", "--tags", "--abbrev=0", base.commit) or "v0.0.0"
    which = "the working tree" if like else str(base)
    try:
        ensure_environment(
            side, Recipe(declared, want, preferred, caps, tag), lambda: progress(f"Installing {which}, once")
        )
    except ToolFailed as error:
        kind = _Uninstallable if like and "No solution found" in str(error) else Failure
        raise kind(f"uv cannot install {which}", str(error).splitlines()) from None
    if launch.entry and not launch.name and not want.is_package:
        launch = replace(launch, words=[*launch.entry, *launch.words[1:]], name=launch.words[0])
    variables = variables_for(side, launch, wishes.variables, is_installed=want.is_package and is_importable(side))
    return Staged(side, launch, variables, wishes.headers, wishes.timeout)


def _is_sdk(name: str) -> bool:
    return name in LEGACY_SDKS or name.startswith(("fastmcp-", "mcp-types"))


def _in_use(project: Path) -> dict[str, str]:
    """Without a lock file, the project's own environment is the best sign of what it ran on, until it is upgraded."""
    versions = installed_in(project / ".venv")
    is_legacy = all(versions[sdk] in LEGACY_SDKS[sdk] for sdk in LEGACY_SDKS.keys() & versions)
    return versions if is_legacy else {}


def _stack(side: Side) -> str:
    versions = installed_in(side.environment)
    python = re.search(r"version_info = (\d+\.\d+)", (side.environment / "pyvenv.cfg").read_text("utf-8"))
    sdks = [f"{sdk} {versions[sdk]}" for sdk in reversed(LEGACY_SDKS) if sdk in versions]
    return ", ".join([*sdks, f"Python {python[1] if python else 3}"])
