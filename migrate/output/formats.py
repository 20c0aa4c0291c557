"""Showing a report in the format that was asked for."""

from migrate.checkout.files import relative
from migrate.output import json_report, markdown, sarif, text, workflow
from migrate.output.report import Report
from migrate.terminal import printable, show

FORMATS = {
    "full": text.full,
    "concise": text.concise,
    "json": json_report.render,
    "sarif": sarif.render,
    "github": workflow.render,
    "markdown": markdown.render,
}


def show_report(report: Report, output_format: str, *, err: bool = False) -> None:
    show(FORMATS[output_format](report), err=err)
    show_problems(report)


def show_problems(report: Report) -> None:
    """On stderr in every format, so that they are seen when the report goes to a file."""
    for label, problems in (("Skipped", report.outcome.skipped), ("Error:", report.outcome.problems)):
        for problem in sorted(problems):
            line = f":{problem.line}" if problem.line else ""
            show(printable(f"{label} {relative(problem.path)}{line}: {problem.cause}"), err=True)
