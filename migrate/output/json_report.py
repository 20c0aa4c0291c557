"""The `json` format. Keys may be added within a version, but none is removed or changes meaning."""

import json
from typing import Any

from codemods.outcome import Finding, Problem
from migrate.checkout.files import relative
from migrate.output.report import SEVERITIES, Report


def render(report: Report) -> str:
    outcome = report.outcome
    document: dict[str, Any] = {
        "version": 1,
        "findings": [_finding(finding, report) for finding in report.findings],
        "problems": [_problem(problem) for problem in sorted(outcome.problems)],
        "skipped": [_problem(problem) for problem in sorted(outcome.skipped)],
        "summary": {
            "files": outcome.files,
            **{str(severity): report.count(severity) for severity in SEVERITIES},
            "baselined": report.baselined,
        },
    }
    if report.mode != "scan":
        document |= {
            "fixed": [_finding(finding, report) for finding in sorted(outcome.fixed)],
            "changed": sorted(relative(change.path) for change in outcome.changes),
            "written": report.mode == "fix",
            "deployment": outcome.deployment,
            "locks": [relative(path) for path in report.locks],
            "verification": report.verification,
        }
    return json.dumps(document, indent=2)


def _finding(finding: Finding, report: Report) -> dict[str, Any]:
    return {
        "code": finding.code,
        "name": report.rules[finding.code].name,
        "severity": finding.severity,
        "path": relative(finding.path),
        "line": finding.line,
        "column": finding.column,
        "end_line": finding.end_line or finding.line,
        "end_column": finding.end_column or finding.column,
        "message": finding.message,
        "remedy": finding.remedy,
        "fix": finding.fix,
    }


def _problem(problem: Problem) -> dict[str, Any]:
    return {"path": relative(problem.path), "line": problem.line or None, "cause": problem.cause}
