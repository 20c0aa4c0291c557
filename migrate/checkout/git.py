"""Asking git. Nothing here changes the repository, its index or its working tree."""

import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from migrate.failure import Failure

# A repository's own configuration can name a program for `core.fsmonitor`.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=")


class GitError(Failure):
    def __init__(self, cause: str) -> None:
        super().__init__(f"git: {cause}")
        self.cause = cause


def git(folder: Path, *words: str, variables: Mapping[str, str] | None = None) -> bytes:
    environment = {**os.environ, "LC_ALL": "C", **(variables or {})}
    try:
        done = subprocess.run([*_GIT, *words], cwd=folder, capture_output=True, env=environment)
    except OSError as error:
        raise GitError(str(error.strerror)) from None
    if done.returncode:
        raise GitError(os.fsdecode(done.stderr).partition("\n")[0])
    return done.stdout


def answer(folder: Path, *words: str) -> str | None:
    """What git prints, or None where it has no answer, as for a branch that does not exist."""
    try:
        return os.fsdecode(git(folder, *words)).strip()
    except GitError:
        return None


def listed(folder: Path, command: str, *words: str) -> list[str]:
    return [os.fsdecode(name) for name in git(folder, command, "-z", *words).split(b"\0") if name]


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def untracked(folder: Path) -> list[str]:
    return listed(folder, "ls-files", "--others", "--exclude-standard")


def export(repository: Path, commit: str, destination: Path) -> None:
    """Writes a commit's files. Unlike `git archive` this leaves none out, and unlike a worktree it leaves no trace."""
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        git(repository, *whole, "read-tree", commit, variables=index)
        git(repository, *whole, "checkout-index", "--all", f"--prefix={destination.as_posix()}/", variables=index)


def uncommitted(paths: Iterable[Path]) -> list[Path]:
    """Those of the files that git tracks and that differ from their last commit."""
    by_repository: defaultdict[Path, set[Path]] = defaultdict(set)
    for path in map(Path.resolve, paths):
        if repository := repository_of(path):
            by_repository[repository].add(path)
    return sorted(path for repository, files in by_repository.items() for path in files & _modified(repository))


def _modified(repository: Path) -> set[Path]:
    try:
        entries = listed(repository, "status", "--porcelain", "--untracked-files=no", "--no-renames")
    except GitError as error:
        if "not a git repository" in error.cause:
            return set()
        raise Failure(
            f"cannot tell whether {repository} has uncommitted changes ({error.cause}). --allow-dirty skips the check."
        ) from None
    return {repository / entry[3:] for entry in entries}
