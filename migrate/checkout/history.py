"""The migration so far, learnt by planning the fix again on the base commit. Nothing is stored between runs."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from codemods.outcome import Change, Finding, Outcome
from migrate.checkout.base import TODO, Base
from migrate.checkout.git import answer, export

Move = Callable[[Path], Path]


def planned_at(base: Base, plan: Callable[[Move], Outcome]) -> Outcome:
    """What a fix does to the base commit, at the working tree's paths. `plan` is told where each path is meanwhile."""
    with tempfile.TemporaryDirectory(prefix="migrate-") as scratch:
        copy = Path(scratch).resolve() / base.repository.name
        export(base.repository, base.commit, copy)
        outcome = plan(_moving(base.repository, copy))
    back = _moving(copy, base.repository)
    return replace(
        outcome,
        findings=[replace(each, path=back(each.path)) for each in outcome.findings],
        fixed=[replace(each, path=back(each.path)) for each in outcome.fixed],
        changes=[replace(each, path=back(each.path)) for each in outcome.changes],
    )


def whole_change(earlier: Outcome, latest: Outcome) -> Outcome:
    """What is left comes from the latest run, and what was done from both."""
    again = Counter(map(_kind, earlier.fixed))
    fixed = list(earlier.fixed)
    for finding in latest.fixed:
        again[_kind(finding)] -= 1
        fixed += [finding] * (again[_kind(finding)] < 0)
    changes = {change.path: change for change in latest.changes}
    for change in earlier.changes:
        if change.path in changes:
            changes[change.path] = replace(change, after=changes[change.path].after)
        elif change.path.is_file() and (now := change.path.read_bytes()) != change.before:
            changes[change.path] = replace(change, after=now)
    fixed = [finding for finding in fixed if finding.path in changes]
    deployment = list(dict.fromkeys([*earlier.deployment, *latest.deployment]))
    return replace(latest, fixed=fixed, changes=list(changes.values()), deployment=deployment)


def mended(earlier: Outcome, latest: Outcome) -> list[Finding]:
    """The errors that a fix leaves and that are gone now, so a person has dealt with them."""
    left = {_kind(finding) for finding in [*latest.findings, *latest.fixed]}
    return [each for each in earlier.findings if each.severity == "error" and _kind(each) not in left]


def is_being_mended(path: Path) -> bool:
    """Whether the file has a note that asks for an edit, or had one when it was last committed."""
    return TODO.encode() in path.read_bytes() or TODO in (answer(path.parent, "show", f"HEAD:./{path.name}") or "")


def has_been_applied(changes: Sequence[Change]) -> bool:
    """Whether the working tree holds most of the lines that these changes add to the code."""
    # A new file says nothing, since it stays behind when git takes the rest back.
    code = [change for change in changes if change.path.suffix == ".py" and change.before is not None] or changes
    added = present = 0
    for change in code:
        lines = _lines(change.after) - _lines(change.before or b"")
        added += len(lines)
        present += len(lines & _lines(change.path.read_bytes())) if change.path.is_file() else 0
    return present > added / 2


def _lines(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines()}


def _kind(finding: Finding) -> tuple[Path, str]:
    return finding.path, finding.code


def _moving(source: Path, destination: Path) -> Move:
    return lambda path: destination / path.relative_to(source) if path.is_relative_to(source) else path
