"""`migrate fix`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from codemods.outcome import Change
from migrate.checkout.files import Write, relative, replacement, write_all
from migrate.checkout.journal import journal_for, journals_above, recover
from migrate.failure import Failure
from migrate.migration import Migration
from migrate.options.job import Job, job_options
from migrate.options.parameters import FILE
from migrate.options.proof import Proof, proof_options
from migrate.output.formats import show_report
from migrate.output.patch import show_patch
from migrate.terminal import printable, show

FOR_PEOPLE = ("full", "concise")


@click.command("fix", short_help="Rewrite the code and its manifests, keeping behaviour.")
@click.option("--diff", is_flag=True, help="Print the changes as a patch and write nothing.")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a file would change.")
@click.option("--unsafe-fixes", is_flag=True, help="Also make the rewrites that may change behaviour.")
@click.option("--allow-dirty", is_flag=True, help="Overwrite files that have uncommitted changes in git.")
@click.option("--require-staged", is_flag=True, help="Exit 1 while git does not track the generated module.")
@click.option("--lock", is_flag=True, help="Refresh the lock files, each with its own tool.")
@click.option("--report", "report_file", type=FILE, metavar="FILE", help="Write a pull request description.")
@job_options
@click.option("--verify", is_flag=True, help="Then run `migrate verify`, with the options below.")
@proof_options
def command(
    diff: bool,
    check: bool,
    unsafe_fixes: bool,
    allow_dirty: bool,
    require_staged: bool,
    lock: bool,
    verify: bool,
    report_file: Path | None,
    **options: Any,
) -> None:
    """Rewrite the code and manifests in each PATH for MCP 2026-07-28, keeping what clients of both eras see.

    Either every file is written or none is. What cannot be rewritten faithfully gets a TODO(migrate) comment and
    exit code 1: mend it, and run the same command again. PATH is the working directory unless given.

    \b
    Examples:
      migrate fix . --diff
      migrate fix . --lock --verify --report pr.md
      migrate fix . --check
    """
    proof, writes_files = Proof.taken_from(options), not diff and not check
    job = Job(**options)
    if (lock or verify) and not writes_files:
        raise Failure(f"{'--lock' if lock else '--verify'} needs the files written, which --diff and --check do not do")
    if not verify and (flags := proof.given(but=["base"] if report_file else [])):
        raise Failure(f"{flags[0]} is for --verify")
    wishes = proof.wishes(job.config) if verify else None
    _recover(job, may_write=writes_files)
    migration = Migration(job, "fix" if writes_files else "preview", unsafe_fixes, proof.base)
    changes = migration.report.outcome.changes
    is_whole = not migration.report.outcome.problems
    writes: list[Write] = list(changes) if writes_files else []
    if writes and not allow_dirty:
        migration.refuse_uncommitted()
    if wishes and is_whole:
        migration.prepare_to_verify()
    if report_file and is_whole:
        writes.append(replacement(report_file, migration.pull_request().text()))
    write_all(writes, journal=journal_for([*job.targets, *(change.path for change in changes)]))
    if diff:
        show_patch(changes)
    elif job.output_format in FOR_PEOPLE:
        _list_files(changes, written=writes_files)
    if lock and is_whole:
        migration.refresh_locks()
    if wishes and is_whole:
        migration.verify(wishes)
    if report_file and is_whole and (lock or verify):
        write_all([replacement(report_file, migration.pull_request().text())])
    unstaged = migration.unstaged() if require_staged else []
    _conclude(migration, [*migration.failures, *unstaged], err=diff)
    sys.exit(
        job.exit_code(migration.report, stale=(check and bool(changes)) or migration.falls_short or bool(unstaged))
    )


def _recover(job: Job, *, may_write: bool) -> None:
    for journal in journals_above(job.targets):
        if not may_write:
            raise Failure("an earlier fix was interrupted. Run `migrate fix`, which finishes or undoes it first.")
        show(f"An earlier fix was interrupted, and is now {recover(journal)}.", err=True)


def _list_files(changes: Sequence[Change], *, written: bool) -> None:
    created, rewrote = ("Created", "Rewrote") if written else ("Would create", "Would rewrite")
    for change in sorted(changes, key=lambda change: change.path):
        show(f"{created if change.before is None else rewrote} {printable(relative(change.path))}")
    if changes:
        show("")


def _conclude(migration: Migration, failures: Sequence[Failure], *, err: bool) -> None:
    output_format, result = migration.job.output_format, migration.verification
    report = replace(migration.report, locks=migration.locks, is_verified=bool(result or migration.unverified))
    if result is None:
        show_report(report, output_format, err=err)
    else:
        from migrate.verification import presentation

        show_report(replace(report, verification=presentation.as_json(result)), output_format)
        presentation.show_last_output(result)
        show(f"\n{presentation.as_text(result)}", err=output_format not in FOR_PEOPLE)
    for failure in failures:
        failure.show()
    if cause := migration.unverified:
        Failure(f"the files are written, but not verified: {cause.message}", cause.details).show()
