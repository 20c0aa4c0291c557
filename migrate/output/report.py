"""What every output format is made from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from codemods import Rule
from codemods.outcome import Finding, Outcome, Severity
from migrate.terminal import counted

Mode = Literal["scan", "fix", "preview"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    rules: Mapping[str, Rule]
    mode: Mode = "scan"
    """A preview is a fix that was planned but not written."""
    arguments: str = "."
    """The paths as the user gave them, quoted for a shell, for the commands that we suggest."""
    baselined: int = 0
    locks: Sequence[Path] = ()
    """The lock files that were refreshed."""
    is_verified: bool = False
    """Whether a verification was tried, so that it is no next step."""
    verification: Mapping[str, Any] | None = None

    @property
    def findings(self) -> list[Finding]:
        return sorted(self.outcome.findings)

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.outcome.findings)

    def exit_code(self, fail_on: Severity) -> int:
        if self.outcome.problems:
            return 2
        return int(any(map(self.count, SEVERITIES[: SEVERITIES.index(fail_on) + 1])))

    def headline(self) -> str:
        outcome = self.outcome
        nouns = {"error": "error", "warning": "warning", "info": "note"}
        tally = ", ".join(counted(self.count(level), nouns[level]) for level in SEVERITIES if self.count(level))
        if self.mode == "scan":
            accepted = f" ({self.baselined:,} more in the baseline)" if self.baselined else ""
            sentences = [f"Found {tally or 'nothing to migrate'} in {counted(outcome.files, 'file')}{accepted}."]
        elif outcome.changes:
            verb, left = ("Fixed", "Left") if self.mode == "fix" else ("Would fix", "Would leave")
            work = f"{counted(len(outcome.fixed), 'finding')} in {counted(len(outcome.changes), 'file')}"
            sentences = [f"{verb} {work}.", f"{left} {tally or 'nothing'} to review."]
        else:
            sentences = ["No file was changed." if outcome.problems else "Nothing to change."]
            sentences += [f"Left {tally} to review."] if tally and not outcome.problems else []
        if outcome.problems:
            sentences.append(f"The job is incomplete: {counted(len(outcome.problems), 'path')} could not be handled.")
        return " ".join(sentences)

    def next_steps(self) -> list[tuple[str, str]]:
        """Commands to run, each with its purpose."""
        outcome, fix = self.outcome, f"migrate fix {self.arguments}"
        kinds = Counter(finding.fix for finding in outcome.findings)
        manual = [finding for finding in self.findings if finding.fix == "manual"]
        worst = min(manual, key=lambda finding: SEVERITIES.index(finding.severity), default=None)
        steps = []
        if self.mode == "scan" and kinds["safe"]:
            steps.append((fix, f"rewrites {counted(kinds['safe'], 'finding')}; add --diff to preview"))
        if kinds["unsafe"]:
            steps.append((f"{fix} --unsafe-fixes", f"also rewrites {kinds['unsafe']:,} where behaviour may change"))
        if worst:
            need = "needs" if len(manual) == 1 else "need"
            steps.append((f"migrate explain {worst.code}", f"{counted(len(manual), 'finding')} {need} a person"))
        steps += outcome.ways_out if self.count("error") else []
        if worst and worst.severity == "error" and not any(step.startswith("migrate shim") for step, _ in steps):
            steps.append(("migrate shim -- COMMAND", "serves both eras from the old code meanwhile"))
        if self.mode == "fix" and outcome.changes and not self.is_verified:
            steps.append(("migrate verify", "runs the server before and after, and compares"))
        return steps
