"""Whether git could give a file back after it is overwritten."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from migrate.failure import Failure

STATUS = ["git", "--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames"]


def uncommitted(paths: Iterable[Path]) -> list[Path]:
    """Those of the files that git tracks and that differ from their last commit."""
    by_repository: defaultdict[Path, set[Path]] = defaultdict(set)
    for path in map(Path.resolve, paths):
        if repository := next((folder for folder in path.parents if (folder / ".git").exists()), None):
            by_repository[repository].add(path)
    return sorted(path for repository, files in by_repository.items() for path in files & _modified(repository))


def _modified(repository: Path) -> set[Path]:
    try:
        done = subprocess.run(STATUS, cwd=repository, capture_output=True, env={**os.environ, "LC_ALL": "C"})
    except OSError as error:
        cause = f"git: {error.strerror}"
    else:
        if done.returncode == 0:
            return {repository / os.fsdecode(entry[3:]) for entry in done.stdout.split(b"\0") if entry}
        cause = os.fsdecode(done.stderr).partition("\n")[0]
        if "not a git repository" in cause:
            return set()
    raise Failure(f"cannot tell whether {repository} has uncommitted changes ({cause}). --allow-dirty skips the check.")
