"""The `full` and `concise` formats."""

import unicodedata

from click import style

from codemods.outcome import Finding
from migrate.checkout.files import relative
from migrate.output.report import Report
from migrate.terminal import printable

COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}
FIXES = {"safe": "`migrate fix` rewrites this", "unsafe": "`migrate fix --unsafe-fixes` rewrites this"}
FRAME_WIDTH = 140


def full(report: Report) -> str:
    return "\n\n".join([*map(_framed, report.findings), _summary(report)])


def concise(report: Report) -> str:
    return "\n".join([*map(_one_line, report.findings), _summary(report)])


def _place(finding: Finding) -> str:
    name = printable(relative(finding.path))
    # GitHub Actions obeys a line of the log that starts with two colons.
    folder = "./" if name.lstrip().startswith(":") else ""
    return f"{folder}{name}:{finding.line}:{finding.column}"


def _label(finding: Finding) -> str:
    return style(f"{finding.severity}[{finding.code}]", fg=COLOURS[finding.severity], bold=True)


def _one_line(finding: Finding) -> str:
    fix = "" if finding.fix == "manual" else style(f" [{finding.fix} fix]", dim=True)
    return f"{_place(finding)}: {_label(finding)} {printable(finding.message)}{fix}"


def _framed(finding: Finding) -> str:
    margin = " " * len(str(finding.line))

    def gutter(text: str) -> str:
        return style(text, fg="blue", bold=True)

    lines = [
        f"{_label(finding)}: {style(printable(finding.message), bold=True)}",
        f"{margin}{gutter('-->')} {_place(finding)}",
    ]
    if finding.source_line.strip():
        before, marked, after = _split(finding)
        carets = style("^" * max(_width(marked), 1), fg=COLOURS[finding.severity], bold=True)
        lines += [
            f"{margin} {gutter('|')}",
            f"{gutter(f'{finding.line} |')} {before}{marked}{after}",
            f"{margin} {gutter('|')} {' ' * _width(before)}{carets}",
        ]
    notes = {"help": printable(finding.remedy), "fix": FIXES.get(finding.fix)}
    lines += [f"{margin} {gutter('=')} {style(kind, bold=True)}: {note}" for kind, note in notes.items() if note]
    return "\n".join(lines)


def _split(finding: Finding) -> tuple[str, str, str]:
    """The source line before, in and after the finding, cut down to a width that a terminal can show."""
    line, start = finding.source_line.rstrip(), max(finding.column - 1, 0)
    end = max(finding.end_column - 1, start) if finding.end_line == finding.line else len(line)
    left = max(start - FRAME_WIDTH // 2, 0) if len(line) > FRAME_WIDTH else 0
    right = left + FRAME_WIDTH
    end = min(end, right)
    parts = (
        ("..." if left else "") + line[left:start],
        line[start:end],
        line[end:right] + ("..." if len(line) > right else ""),
    )
    before, marked, after = (printable(part.replace("\t", "    ")) for part in parts)
    return before, marked, after


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.category(char) in ("Mn", "Me", "Cf") else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def _summary(report: Report) -> str:
    steps = [(printable(command), purpose) for command, purpose in report.next_steps()]
    width = min(max((len(command) for command, _ in steps), default=0), FRAME_WIDTH // 3)
    lines = [f"  {style(command.ljust(width), fg='green')}  {purpose}" for command, purpose in steps]
    deployment = [f"  {printable(step)}" for step in report.outcome.deployment]
    sections = {"Before you deploy:": deployment, "Next:": lines}
    below = [line for title, items in sections.items() if items for line in (title, *items)]
    return "\n".join([style(report.headline(), bold=True), *below])
