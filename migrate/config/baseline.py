"""Findings that a project has accepted for now, so that only new ones fail a scan."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from codemods.outcome import Finding
from migrate.checkout.files import replacement, write_all
from migrate.config.fingerprint import fingerprint
from migrate.config.stored import Stored, load_json
from migrate.terminal import printable


class Entry(Stored):
    path: str
    code: str
    fingerprint: str
    count: PositiveInt = 1


class Baseline(Stored):
    version: Literal[1]
    findings: list[Entry]


def write_baseline(file: Path, findings: Sequence[Finding]) -> None:
    counts = Counter(_key(finding, file) for finding in findings)
    entries = [
        Entry(path=path, code=code, fingerprint=digest, count=count)
        for (path, code, digest), count in sorted(counts.items())
    ]
    write_all([replacement(file, Baseline(version=1, findings=entries).model_dump_json(indent=2) + "\n")])


def new_findings(file: Path, findings: Sequence[Finding]) -> list[Finding]:
    accepted: Counter[tuple[str, str, str]] = Counter()
    for entry in load_json(Baseline, file).findings:
        accepted[entry.path, entry.code, entry.fingerprint] += entry.count
    new = []
    for finding in sorted(findings):
        key = _key(finding, file)
        accepted[key] -= 1
        if accepted[key] < 0:
            new.append(finding)
    return new


def _key(finding: Finding, file: Path) -> tuple[str, str, str]:
    path = Path(os.path.relpath(finding.path, file.absolute().parent)).as_posix()
    return printable(path), finding.code, fingerprint(finding)
