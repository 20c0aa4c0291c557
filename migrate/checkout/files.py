"""Reading files, and writing a set of them so that either all change or none does."""

import os
import secrets
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from migrate.checkout.journal import Entry, begin, clear, digest, undo
from migrate.failure import Failure


class Write(Protocol):
    """The shape of `codemods.Change`, which commands that parse no source should not wait to import."""

    @property
    def path(self) -> Path: ...
    @property
    def before(self) -> bytes | None: ...
    @property
    def after(self) -> bytes: ...


class _Replacement(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path, *, keep_bom: bool = False) -> str:
    try:
        return read_bytes(path).decode("utf-8" if keep_bom else "utf-8-sig")
    except UnicodeDecodeError:
        raise Failure(f"{path} is not UTF-8 text") from None


def relative(path: Path, start: Path | None = None) -> str:
    """The path as reports show it: from `start` or the working directory, and absolute if it lies elsewhere.

    A byte that is not UTF-8 is written as `\\xe9`, since strict readers of JSON refuse Python's stand-in for it.
    """
    return os.fsencode(from_here(path, start)).decode(errors="backslashreplace")


def from_here(path: Path, start: Path | None = None) -> str:
    start = start or Path.cwd()
    return (path.relative_to(start) if path.is_relative_to(start) else path).as_posix()


def replacement(path: Path, text: str) -> Write:
    """The change that makes `text` the content of a file, whether or not it exists."""
    if path.exists() and not path.is_file():
        raise Failure(f"cannot write {path}: it is not a regular file")
    before = read_bytes(path) if path.exists() else None
    return _Replacement(path.absolute(), before, text.encode(errors="backslashreplace"))


def write_all(changes: Sequence[Write], *, new_mode: int = 0o666, journal: Path | None = None) -> None:
    """Stages every file beside its target, then renames. A failure or an interrupt puts the old files back.

    After a kill nothing of ours runs, and `journal` is where the next run finds what it has to finish or undo.
    """
    targets = {Path(os.path.realpath(change.path)): change for change in changes}
    entries = {
        Entry(target, secrets.token_hex(8), digest(change.before), digest(change.after)): change
        for target, change in targets.items()
    }
    begun, renamed = None, []
    try:
        for target, change in targets.items():
            _check(target, change)
        if journal and entries:
            target = journal
            begin(journal, list(entries))
            begun = journal
        for entry, change in entries.items():
            target = entry.target
            _stage(entry.new, change.after, target, new_mode)
            if change.before is not None:
                _stage(entry.old, change.before, target, new_mode)
        for entry in entries:
            target = entry.target
            renamed.append(entry)
            os.replace(entry.new, target)
    except BaseException as error:
        undo(renamed)
        clear(begun, entries)
        if isinstance(error, OSError):
            raise Failure(f"cannot write {relative(target)}: {error.strerror}. No file was changed.") from None
        raise
    clear(begun, entries)


def _check(target: Path, change: Write) -> None:
    if (target.read_bytes() if target.exists() else None) != change.before:
        raise Failure(f"{relative(change.path)} was edited while this command ran. No file was changed.")
    if change.before is not None and not os.access(target, os.W_OK):
        raise Failure(f"{relative(change.path)} is read-only. No file was changed.")


def _stage(staged: Path, content: bytes, like: Path, new_mode: int) -> None:
    status = like.stat() if like.exists() else None
    mode = stat.S_IMODE(status.st_mode) if status else new_mode
    with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if status:
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(staged, status.st_uid, status.st_gid)
        staged.chmod(mode)
