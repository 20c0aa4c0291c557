"""The `github` format: workflow commands that GitHub Actions turns into annotations."""

import os
from pathlib import Path

from codemods.outcome import Finding
from migrate.checkout.files import relative
from migrate.output.report import Report
from migrate.terminal import printable

COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
IN_PROPERTY = IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    lines = [_annotation(finding, report) for finding in report.findings]
    for problem in sorted(report.outcome.problems):
        lines.append(_command("error", problem.path, problem.cause, {"line": problem.line}))
    return "\n".join([*lines, report.headline()])


def _annotation(finding: Finding, report: Report) -> str:
    title = f"{finding.code} {report.rules[finding.code].name}"
    properties: dict[str, str | int] = {"line": finding.line, "endLine": finding.end_line}
    if finding.end_line in (0, finding.line):  # GitHub takes columns only within one line.
        properties |= {"col": finding.column, "endColumn": finding.end_column}
    message = f"{finding.message}\n{finding.remedy}".strip()
    return _command(COMMANDS[finding.severity], finding.path, message, properties | {"title": title})


def _command(name: str, path: Path, message: str, properties: dict[str, str | int]) -> str:
    # Annotations are placed from the repository's root, whatever the step's working directory.
    file = relative(path, Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd()))
    known = {key: str(value) for key, value in {"file": file, **properties}.items() if value}
    pairs = [f"{key}={value.translate(IN_PROPERTY)}" for key, value in known.items()]
    return printable(f"::{name} {','.join(pairs)}::{message.translate(IN_MESSAGE)}")
