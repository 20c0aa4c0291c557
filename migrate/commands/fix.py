"""`migrate fix`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from codemods.outcome import Change
from migrate.checkout.files import Write, relative, replacement, write_all
from migrate.checkout.git import uncommitted
from migrate.checkout.journal import journal_for, journals_above, recover
from migrate.failure import Failure
from migrate.options.job import Job, job_options
from migrate.options.parameters import FILE
from migrate.output import show_report
from migrate.output.patch import show_patch
from migrate.output.pull_request import pull_request
from migrate.terminal import printable, show

NAMED_FILES = 3


@click.command("fix", short_help="Rewrite the code and its manifests, keeping behaviour.")
@click.option("--diff", is_flag=True, help="Print the changes as a patch and write nothing.")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a file would change.")
@click.option("--unsafe-fixes", is_flag=True, help="Also make the rewrites that may change behaviour.")
@click.option("--allow-dirty", is_flag=True, help="Overwrite files that have uncommitted changes in git.")
@click.option("--report", "report_file", type=FILE, metavar="FILE", help="Write a pull request description.")
@job_options
def command(
    diff: bool, check: bool, unsafe_fixes: bool, allow_dirty: bool, report_file: Path | None, **options: Any
) -> None:
    """Rewrite the code and manifests in each PATH for MCP 2026-07-28, keeping what clients of both eras see.

    Either every file is written or none is. What cannot be rewritten faithfully gets a TODO(migrate) comment and
    exit code 1. PATH is the working directory unless given.

    \b
    Examples:
      migrate fix . --diff
      migrate fix . --report pr.md
      migrate fix . --check
    """
    job = Job(**options)
    _recover(job, may_write=not diff and not check)
    report = job.run("preview" if diff or check else "fix", unsafe_fixes=unsafe_fixes)
    changes = report.outcome.changes
    writes: list[Write] = list(changes) if report.mode == "fix" else []
    if not allow_dirty:
        _refuse_uncommitted(writes)
    if report_file and not report.outcome.problems:
        writes.append(replacement(report_file, pull_request(replace(report, mode="fix"), job.config.root)))
    write_all(writes, journal=journal_for([*job.targets, *(change.path for change in changes)]))
    if diff:
        show_patch(changes)
    elif job.output_format in ("full", "concise"):
        _list_files(changes, written=report.mode == "fix")
    show_report(report, job.output_format, err=diff)
    sys.exit(job.exit_code(report, stale=check and bool(changes)))


def _recover(job: Job, *, may_write: bool) -> None:
    for journal in journals_above(job.targets):
        if not may_write:
            raise Failure("an earlier fix was interrupted. Run `migrate fix`, which finishes or undoes it first.")
        show(f"An earlier fix was interrupted, and is now {recover(journal)}.", err=True)


def _refuse_uncommitted(changes: Sequence[Write]) -> None:
    if dirty := [relative(path) for path in uncommitted(change.path for change in changes)]:
        more = f" and {len(dirty) - NAMED_FILES} more" if len(dirty) > NAMED_FILES else ""
        raise Failure(
            f"the fix would overwrite uncommitted changes in {', '.join(dirty[:NAMED_FILES])}{more}. "
            "Commit or stash them, or pass --allow-dirty."
        )


def _list_files(changes: Sequence[Change], *, written: bool) -> None:
    created, rewrote = ("Created", "Rewrote") if written else ("Would create", "Would rewrite")
    for change in sorted(changes, key=lambda change: change.path):
        show(f"{created if change.before is None else rewrote} {printable(relative(change.path))}")
    if changes:
        show("")
