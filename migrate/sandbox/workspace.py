"""A project's folder in the user's cache. Environments stay there between runs, and copies of the code do not."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from migrate.checkout.git import listed, untracked
from migrate.failure import Failure
from migrate.sandbox.side import remove

KEEP_SECONDS = 30 * 24 * 3600
SIDES = ("before", "after")


@contextmanager
def workspace_for(project: Path) -> Iterator[Path]:
    cache = Path(os.environ.get("MIGRATE_CACHE_DIR") or user_cache_path("mcp-modernize")).resolve() / "verify-1"
    home = cache / hashlib.sha256(os.fsencode(project)).hexdigest()[:12]
    try:
        cache.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = FileLock(f"{home}.lock")
        lock.acquire()
        home.mkdir(exist_ok=True)
        (home / "project").write_bytes(os.fsencode(project))
    except OSError as error:
        raise Failure(f"cannot write to {cache}: {error.strerror}. MIGRATE_CACHE_DIR names another folder.") from None
    try:
        _evict(cache)
        _remove_copies(home)
        yield home
    finally:
        _remove_copies(home)
        lock.release()


def copy_working_tree(folder: Path, destination: Path) -> None:
    """What a commit of everything would hold, less any file of secrets or environment that is not ignored yet."""
    new = untracked(folder)
    environments = tuple(name.removesuffix("pyvenv.cfg") for name in new if name.endswith("/pyvenv.cfg"))
    wanted = (name for name in new if not name.startswith(environments) and not _holds_secrets(Path(name)))
    destination.mkdir(parents=True, exist_ok=True)
    for name in dict.fromkeys([*listed(folder, "ls-files"), *wanted]):
        source, target = folder / name, destination / name
        if source.is_symlink() or source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)
        elif (source / ".git").exists():
            copy_working_tree(source, target)


def _holds_secrets(path: Path) -> bool:
    return path.name.startswith(".env") or path.suffix == ".env"


def _remove_copies(home: Path) -> None:
    for folder in (home / "run", home / "export", *(home / side / "files" for side in SIDES)):
        remove(folder)


def _evict(cache: Path) -> None:
    for note in cache.glob("*/project"):
        with suppress(OSError, Timeout):
            if time.time() - note.stat().st_mtime > KEEP_SECONDS or not os.path.isdir(note.read_bytes()):
                with FileLock(f"{note.parent}.lock", timeout=0):
                    remove(note.parent)
