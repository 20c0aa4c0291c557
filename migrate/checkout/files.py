"""Reading files, and writing a set of them so that either all change or none does."""

import os
import secrets
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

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
    """The path as reports show it: from `start` or the working directory, and absolute if it lies elsewhere."""
    start = start or Path.cwd()
    return (path.relative_to(start) if path.is_relative_to(start) else path).as_posix()


def replacement(path: Path, text: str) -> Write:
    """The change that makes `text` the content of a file, whether or not it exists."""
    if path.exists() and not path.is_file():
        raise Failure(f"cannot write {path}: it is not a regular file")
    before = read_bytes(path) if path.exists() else None
    return _Replacement(path.absolute(), before, text.encode(errors="backslashreplace"))


def write_all(changes: Sequence[Write], *, new_mode: int = 0o666) -> None:
    """Stages every file beside its target, then renames. A failure or an interrupt puts the old files back."""
    targets = {Path(os.path.realpath(change.path)): change for change in changes}
    new = {target: _sibling(target) for target in targets}
    old = {target: _sibling(target) for target in targets}
    replaced: list[Path] = []
    try:
        for target, change in targets.items():
            _check(target, change)
            _stage(new[target], change.after, target, new_mode)
            if change.before is not None:
                # Staged now, so that going back needs no disk space.
                _stage(old[target], change.before, target, new_mode)
        for target in targets:
            os.replace(new[target], target)
            replaced.append(target)
    except BaseException as error:
        for written in replaced:
            if targets[written].before is None:
                written.unlink()
            else:
                os.replace(old[written], written)
        if isinstance(error, OSError):
            raise Failure(f"cannot write {relative(target)}: {error.strerror}. No file was changed.") from None
        raise
    finally:
        for staged in (*new.values(), *old.values()):
            with suppress(OSError):
                staged.unlink()


def _check(target: Path, change: Write) -> None:
    if (target.read_bytes() if target.exists() else None) != change.before:
        raise Failure(f"{relative(change.path)} was edited while this command ran. No file was changed.")
    if change.before is not None and not os.access(target, os.W_OK):
        raise Failure(f"{relative(change.path)} is read-only. No file was changed.")


def _sibling(target: Path) -> Path:
    return target.with_name(f".migrate-{secrets.token_hex(8)}.tmp")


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
