"""`migrate scan`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from migrate.options.job import Job, job_options
from migrate.options.parameters import FILE
from migrate.output.formats import show_problems, show_report
from migrate.output.report import Report
from migrate.terminal import counted, show


@click.command("scan", short_help="Report what will break or change on the new SDK and protocol.")
@job_options
@click.option("--baseline", type=FILE, metavar="FILE", help="Report only findings that FILE does not hold.")
@click.option("--write-baseline", type=FILE, metavar="FILE", help="Accept the present findings, by writing FILE.")
def command(baseline: Path | None, write_baseline: Path | None, **options: Any) -> None:
    """Report what will break or change when the code in each PATH moves to MCP 2026-07-28.

    The code is read, never imported or run. PATH is the working directory unless given.

    \b
    Examples:
      migrate scan .
      migrate scan src --select MCP4 --output-format concise
      migrate scan . --output-format sarif > migrate.sarif
      migrate scan . --write-baseline migrate-baseline.json
    """
    job = Job(**options)
    report = job.run("scan")
    if write_baseline:
        sys.exit(_accept(report, write_baseline))
    if baseline := baseline or job.config.baseline:
        report = _without_accepted(report, baseline)
    show_report(report, job.output_format)
    sys.exit(job.exit_code(report))


def _accept(report: Report, file: Path) -> int:
    from migrate.config.baseline import write_baseline

    show_problems(report)
    if report.outcome.problems:
        return 2
    write_baseline(file, report.findings)
    show(f"Wrote {counted(len(report.findings), 'finding')} to {file}.")
    return 0


def _without_accepted(report: Report, file: Path) -> Report:
    from migrate.config.baseline import new_findings

    new = new_findings(file, report.findings)
    return replace(report, outcome=replace(report.outcome, findings=new), baselined=len(report.findings) - len(new))
