"""The description of the pull request that carries a fix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from codemods.outcome import Finding
from migrate.failure import Failure
from migrate.output.markdown import by_rule, from_template
from migrate.output.notices import notices
from migrate.output.report import Report
from migrate.terminal import counted

if TYPE_CHECKING:
    from migrate.verification.result import Verification

MAX_DIFFERENCES = 10
"""GitHub takes 65,536 characters in a description."""


@dataclass
class PullRequest:
    report: Report
    """Of the whole change since the base commit."""
    mended: Sequence[Finding] = ()
    locks: list[Path] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    """Lock files that could not be refreshed."""
    verification: "Verification | None" = None
    unverified: Failure | None = None

    def verdict(self) -> tuple[str, str]:
        result, errors = self.verification, self.report.count("error")
        reasons = [f"{counted(errors, 'error')} below must be mended."] * bool(errors)
        reasons += ["A lock file could not be refreshed."] * bool(self.failures)
        if result and result.differences:
            reasons.append(f"The new server differs from the old one in {counted(len(result.differences), 'place')}.")
        if result and result.tests and result.tests.are_worse:
            reasons.append(result.tests.sentence())
        if reasons:
            return "Do not merge yet.", " ".join(reasons)
        if result is None or self.unverified:
            return "Not verified.", "The rewrite left no error, but the server has not been run before and after it."
        if result.coverage.tools and not result.coverage.succeeded:
            return "The tools are unproven.", "No difference was found, but no call of a tool got a result to compare."
        return "Ready for review.", "In all that was compared, clients of both eras see what they saw before."

    def text(self) -> str:
        report, result = self.report, self.verification
        remaining = [finding for _, findings in by_rule(report, report.findings) for finding in findings]
        one_instance = [finding for finding in remaining if report.rules[finding.code].one_instance]
        remarks, differences = [], []
        if result:
            from migrate.verification import presentation

            remarks, differences = list(presentation.remarks(result)), list(presentation.described(result))
        text = from_template(
            "pull_request.md.jinja",
            change=self,
            report=report,
            remarks=remarks,
            differences=differences[:MAX_DIFFERENCES],
            more_differences=max(len(differences) - MAX_DIFFERENCES, 0),
            notices=notices(report.outcome.changes),
            left=[finding for finding in remaining if finding.severity == "error" or finding not in one_instance],
            one_instance=one_instance,
            fixed=by_rule(report, report.outcome.fixed),
            created=sorted(change.path for change in report.outcome.changes if change.before is None),
        )
        return text + "\n"
