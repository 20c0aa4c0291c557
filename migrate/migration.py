"""One run of `fix`, seen as a step in a migration that may have begun before it and ends in a pull request.

A plain fix needs none of what is imported late here, and should not wait for it.
"""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from codemods.manifests.locks import is_lock_name
from codemods.outcome import Outcome
from codemods.syntax.layout import SUPPORT_MODULE
from migrate.checkout import history
from migrate.checkout.base import Base, find_base
from migrate.checkout.declared import project_of, server_project
from migrate.checkout.files import relative
from migrate.checkout.git import listed, repository_of, uncommitted
from migrate.failure import Failure
from migrate.options.job import Job
from migrate.output.pull_request import PullRequest
from migrate.output.report import Mode
from migrate.terminal import printable, show, steps

if TYPE_CHECKING:
    from migrate.verification.result import Verification
    from migrate.verification.trial import Wishes

NAMED_FILES = 3
STALE_LOCK = "MCP007"


class Migration:
    def __init__(self, job: Job, mode: Mode, unsafe_fixes: bool, reference: str | None) -> None:
        self.job, self._unsafe_fixes, self._reference = job, unsafe_fixes, reference
        self.report = job.run(mode, unsafe_fixes=unsafe_fixes)
        self.locks: list[Path] = []
        self.failures: list[Failure] = []
        self.verification: Verification | None = None
        self.unverified: Failure | None = None

    @property
    def falls_short(self) -> bool:
        """Whether something besides a finding keeps the change from being ready."""
        return bool(self.failures or self.unverified or (self.verification and not self.verification.is_same))

    @cached_property
    def _project(self) -> Path:
        return project_of(Path(os.path.commonpath(self.job.targets)))

    @cached_property
    def _base(self) -> Base:
        return find_base(self._project, self._reference, will_change=bool(self.report.outcome.changes))

    @cached_property
    def _earlier(self) -> Outcome:
        """What earlier runs did. First asked for before this one writes."""
        try:
            if not self._base.changes(self._project):
                return Outcome()
        except Failure:
            if self._reference is not None:
                raise
            return Outcome()
        return history.planned_at(
            self._base, lambda move: self.job.run("preview", unsafe_fixes=self._unsafe_fixes, move=move).outcome
        )

    def prepare_to_verify(self) -> None:
        """Fails now, before anything is written, if there will be no old side or no one project."""
        server_project(self._project)
        show(f"The change will be verified against {printable(str(self._base))}.", err=True)

    def refuse_uncommitted(self) -> None:
        """Edits that are part of the migration do not count: those of an earlier fix, and a person's after it."""
        dirty = uncommitted(change.path for change in self.report.outcome.changes)
        if not dirty or all(map(history.is_being_mended, dirty)):
            return
        is_uncommitted = self._earlier.changes and (self._base.name == "HEAD" or self._reference is not None)
        if is_uncommitted and history.has_been_applied(self._earlier.changes):
            return
        more = f" and {len(dirty) - NAMED_FILES} more" if len(dirty) > NAMED_FILES else ""
        raise Failure(
            f"the fix would overwrite uncommitted changes in {', '.join(map(relative, dirty[:NAMED_FILES]))}{more}. "
            "Commit or stash them, or pass --allow-dirty."
        )

    def refresh_locks(self) -> None:
        from migrate.checkout.locks import locks_for, refresh
        from migrate.checkout.uv import ToolFailed

        outcome = self.report.outcome
        touched = [each.path for each in outcome.changes] + [
            each.path for each in outcome.findings if each.code == STALE_LOCK
        ]
        with steps() as progress:
            for lock in locks_for({path.parent for path in touched}):
                progress(f"Refreshing {relative(lock)}")
                try:
                    self.locks += [lock] * refresh(lock)
                except ToolFailed as error:
                    self.failures.append(Failure(f"cannot refresh {relative(lock)}", str(error).splitlines()))
        if self.locks:
            self.report = replace(self.report, outcome=replace(outcome, findings=self.job.run("scan").outcome.findings))

    def verify(self, wishes: "Wishes") -> None:
        from migrate.verification.checkout import verify_checkout

        with steps() as progress:
            if not self._base.changes(self._project):
                return progress(f"Nothing differs from {self._base}, so there is nothing to verify.")
            try:
                self.verification = verify_checkout(server_project(self._project), self._base, wishes, progress)
                self.unverified = self.verification.failure
            except Failure as failure:
                self.unverified = failure

    def unstaged(self) -> list[Failure]:
        """A commit of the rewritten code without the generated module could not be imported."""
        if not (repository := repository_of(self._project)):
            return []
        pattern = f":(glob)**/{SUPPORT_MODULE}.py"
        code = {Path(name).parent for name in listed(repository, "ls-files", "*.py")}
        visible = listed(repository, "ls-files", "--others", "--exclude-standard", pattern)
        names = [
            name
            for name in listed(repository, "ls-files", "--others", pattern)
            if name in visible or Path(name).parent in code
        ]
        return [
            Failure(f"the rewritten code needs {relative(repository / name)}: add it with `git add`") for name in names
        ]

    def pull_request(self) -> PullRequest:
        latest = self.report.outcome
        whole = replace(self.report, outcome=history.whole_change(self._earlier, latest), mode="fix")
        mended = history.mended(self._earlier, latest)
        changed = self._base.changes(self._project) if self._earlier.changes else []
        locks = {*self.locks, *(self._project / name for name in changed if is_lock_name(Path(name)))}
        return PullRequest(whole, mended, sorted(locks), self.failures, self.verification, self.unverified)
