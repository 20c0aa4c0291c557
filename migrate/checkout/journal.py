"""A note of the files that are being replaced, from which a later run can finish or undo a write that was killed."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from migrate.failure import Failure

NAME = ".migrate-journal.json"


class Entry(NamedTuple):
    """One file. Both of its versions are staged beside it, so that neither direction needs disk space."""

    target: Path
    token: str
    before: str | None
    """The digest of the old content, or None for a file that did not exist."""
    after: str | None

    @property
    def new(self) -> Path:
        return self.target.with_name(f".migrate-{self.token}.new")

    @property
    def old(self) -> Path:
        return self.target.with_name(f".migrate-{self.token}.old")


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def journal_for(paths: Sequence[Path]) -> Path:
    """As high up as the project reaches, so that a later run finds it whichever part of the project that one names."""
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    tops = (folder for folder in (common, *common.parents) if (folder / ".git").exists() and os.access(folder, os.W_OK))
    return next(tops, common) / NAME


def journals_above(paths: Iterable[Path]) -> list[Path]:
    folders = {folder for path in paths for folder in (path, *path.parents)}
    return sorted(folder / NAME for folder in folders if os.path.isfile(folder / NAME))


def begin(journal: Path, entries: Sequence[Entry]) -> None:
    home = journal.parent.resolve()
    rows = [[os.path.relpath(entry.target, home), *entry[1:]] for entry in entries]
    with journal.open("x", encoding="ascii") as file:
        json.dump({"version": 1, "files": rows}, file)
        file.flush()
        os.fsync(file.fileno())


def undo(entries: Iterable[Entry]) -> None:
    """Puts back each file that holds what we wrote. One that has been edited since is the user's."""
    for entry in entries:
        if _digest_of(entry.target) != entry.after or entry.new.exists():
            continue
        if entry.before is None:
            entry.target.unlink()
        elif _digest_of(entry.old) == entry.before:
            os.replace(entry.old, entry.target)


def clear(journal: Path | None, entries: Iterable[Entry]) -> None:
    for staged in [*(path for entry in entries for path in (entry.new, entry.old)), *filter(None, [journal])]:
        with suppress(OSError):
            staged.unlink()


def recover(journal: Path) -> Literal["finished", "undone"]:
    try:
        entries = _entries(journal)
        waiting = [entry for entry in entries if _digest_of(entry.target) == entry.before or entry.new.exists()]
        has_begun = len(waiting) < len(entries)
        can_finish = has_begun and all(
            (_digest_of(entry.target), _digest_of(entry.new)) == (entry.before, entry.after) for entry in waiting
        )
        if can_finish:
            for entry in waiting:
                os.replace(entry.new, entry.target)
        else:
            # A journal may have come with a clone, so it has no say over files outside its own folder.
            undo(entry for entry in entries if entry.before or entry.target.is_relative_to(journal.parent.resolve()))
    except OSError as error:
        raise Failure(f"cannot recover from the interrupted fix in {journal}: {error.strerror}") from None
    clear(journal, entries)
    return "finished" if can_finish else "undone"


def _entries(journal: Path) -> list[Entry]:
    try:
        document = json.loads(journal.read_bytes())
    except ValueError:
        return []  # It was cut short, and nothing is staged before the journal is whole.
    try:
        entries = [Entry((journal.parent / name).resolve(), *rest) for name, *rest in document["files"]]
        if document["version"] == 1 and all(re.fullmatch("[0-9a-f]+", entry.token) for entry in entries):
            return entries
    except (KeyError, TypeError, ValueError):
        pass
    raise Failure(f"{journal} was not written by this version of mcp-modernize")


def _digest_of(path: Path) -> str | None:
    return digest(path.read_bytes() if path.exists() else None)
