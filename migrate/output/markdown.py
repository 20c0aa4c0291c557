"""The `markdown` format, and the filters that keep users' text from becoming markup."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from codemods import Rule
from codemods.outcome import Finding
from migrate.checkout.files import relative
from migrate.output.report import SEVERITIES, Report
from migrate.terminal import counted, printable

# Our messages quote names in backticks. A bare @name would notify a stranger, so it is quoted too.
CODE = re.compile(r"`([^`]+)`|((?<!\w)@[\w./-]*\w)")


def render(report: Report) -> str:
    return from_template("findings.md.jinja", report=report, groups=by_rule(report, report.findings))


def by_rule(report: Report, findings: Iterable[Finding]) -> list[tuple[Rule, list[Finding]]]:
    """The most severe first."""
    groups = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.code, finding)):
        groups[finding.code].append(finding)
    return [(report.rules[code], group) for code, group in groups.items()]


def from_template(name: str, **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("migrate.output"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": prose, "code": code, "block": block, "place": place}
    environment.filters |= {"relative": relative, "counted": counted}
    return environment.get_template(name).render(values).rstrip()


def code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def block(lines: Sequence[str], language: str = "") -> str:
    text = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def prose(text: str) -> str:
    pieces = CODE.split(text)
    return "".join(
        code(piece) if index % 3 else re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", printable(piece))
        for index, piece in enumerate(pieces)
        if piece
    )


def place(finding: Finding) -> str:
    return code(f"{relative(finding.path)}:{finding.line}")
