"""The `sarif` format: SARIF 2.1.0, as code scanning services read it."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from codemods import Rule
from codemods.outcome import Finding, Problem
from migrate.checkout.files import from_here
from migrate.config.fingerprint import fingerprint
from migrate.output.report import Report

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def render(report: Report) -> str:
    from importlib.metadata import version

    outcome = report.outcome
    codes = sorted({finding.code for finding in outcome.findings})
    seen: Counter[tuple[Path, str]] = Counter()
    results = []
    for finding in report.findings:
        digest = fingerprint(finding)
        seen[finding.path, digest] += 1
        results.append(_result(finding, codes.index(finding.code), f"{digest}:{seen[finding.path, digest]}"))
    notifications = [_notification(problem, "error") for problem in sorted(outcome.problems)]
    notifications += [_notification(problem, "note") for problem in sorted(outcome.skipped)]
    rules = [_descriptor(report.rules[code]) for code in codes]
    run = {
        "tool": {"driver": {"name": "mcp-modernize", "version": version("mcp-modernize"), "rules": rules}},
        "invocations": [{"executionSuccessful": not outcome.problems, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _descriptor(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"level": LEVELS[rule.severity]},
    }


def _result(finding: Finding, rule_index: int, identity: str) -> dict[str, Any]:
    region = {
        "startLine": finding.line,
        "startColumn": finding.column,
        "endLine": finding.end_line,
        "endColumn": finding.end_column,
    }
    return {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": LEVELS[finding.severity],
        "message": _message(f"{finding.message}\n{finding.remedy}".strip()),
        "locations": [_location(finding.path, region)],
        "partialFingerprints": {"sourceLine/v1": identity},
        "properties": {"fix": finding.fix},
    }


def _notification(problem: Problem, level: str) -> dict[str, Any]:
    location = _location(problem.path, {"startLine": problem.line})
    return {"level": level, "message": _message(problem.cause), "locations": [location]}


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[text](target)` in a plain message as a link."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text}


def _location(path: Path, region: dict[str, int]) -> dict[str, Any]:
    uri = quote(os.fsencode(from_here(path))) if path.is_relative_to(Path.cwd()) else path.as_uri()
    known = {key: value for key, value in region.items() if value > 0}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}} | ({"region": known} if known else {})}
