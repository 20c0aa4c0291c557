"""What a scan or a planned fix hands back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
FixKind = Literal["safe", "unsafe", "manual"]


class Line(NamedTuple):
    """A place in a file that is not Python, or is not parsed."""

    path: Path
    number: int
    text: str = ""


@dataclass(frozen=True, order=True)
class Finding:
    """One thing that a rule found. Lines and columns count characters from 1; the end is exclusive."""

    path: Path
    line: int
    column: int
    code: str
    message: str
    severity: Severity
    fix: FixKind
    remedy: str = ""
    end_line: int = 0
    end_column: int = 0
    source_line: str = ""


@dataclass(frozen=True, order=True)
class Problem:
    """A file that could not be read, parsed or rewritten."""

    path: Path
    cause: str
    line: int = 0


@dataclass(frozen=True)
class Change:
    """The new content of a file. `before` is None for a file that does not exist yet."""

    path: Path
    before: bytes | None
    after: bytes


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    """After a fix: those that remain, at their lines in the new text."""
    problems: list[Problem] = field(default_factory=list)
    """With any of these the job is incomplete, and a fix plans no change."""
    skipped: list[Problem] = field(default_factory=list)
    """Unparsable test data, which is named but does not stop the job."""
    fixed: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    deployment: list[str] = field(default_factory=list)
    """After a fix: what has to be set up wherever the rewritten server runs."""
    ways_out: list[tuple[str, str]] = field(default_factory=list)
    """For code that `fix` does not rewrite: commands to run, each with its purpose."""
    files: int = 0
