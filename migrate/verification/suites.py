"""The project's own tests, run on both sides."""

import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree import ElementTree

from migrate.client.output import TAIL_LINES, output_file
from migrate.failure import Failure
from migrate.sandbox.side import Side
from migrate.verification.result import Tests
from shims.upstream.process_tree import ProcessTree

MAX_SECONDS = 3600

_UNITTEST_FAILURE = re.compile(r"(?m)^(?:FAIL|ERROR): (\S+) \(([\w.]+)\)")
_UNITTEST_TOTAL = re.compile(r"(?m)^Ran (\d+) tests? in ")
_UNITTEST_SKIPS = re.compile(r"(?m)^(?:OK|FAILED) \(.*skipped=(\d+)")


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    passed: set[str] | None
    """From pytest, which names them all. unittest names only its failures."""
    named: set[str] = field(default_factory=set)
    """From pytest, with those that did not pass."""

    @property
    def failed(self) -> set[str]:
        found = _UNITTEST_FAILURE.findall(self.output)
        return {place if place.endswith(f".{name}") else f"{place}.{name}" for name, place in found}

    @property
    def passes(self) -> int | None:
        if self.passed is not None:
            return len(self.passed)
        totals, skips = (list(map(int, each.findall(self.output))) for each in (_UNITTEST_TOTAL, _UNITTEST_SKIPS))
        return max(sum(totals) - sum(skips) - len(self.failed), 0) if totals else None


def run_tests(command: str, side: Side, variables: Mapping[str, str]) -> Run:
    side.set_stage()
    report = side.stage / "junit.xml"
    # Through the variable, these reach a pytest that `make` or a script starts.
    options = (
        f"{variables.get('PYTEST_ADDOPTS', '')} --continue-on-collection-errors --junitxml={shlex.quote(str(report))}"
    )
    environment = {**variables, "PYTEST_ADDOPTS": options}
    with output_file() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=side.project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        tree = ProcessTree(process.pid)
        try:
            status = process.wait(MAX_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure(f"--tests: the command did not finish within {MAX_SECONDS // 60} minutes") from None
        finally:
            tree.kill()
        output.seek(0)
        text = output.read()
    passed, named = None, set()
    with suppress(OSError, ElementTree.ParseError):
        cases = [
            (f"{each.get('classname')}::{each.get('name')}", each)
            for each in ElementTree.parse(report).iter("testcase")
        ]
        named = {name for name, _ in cases}
        passed = {
            name for name, case in cases if not any(child.tag in ("failure", "error", "skipped") for child in case)
        }
    return Run(status, text, passed, named)


def _lost(before: Run, after: Run) -> set[str]:
    """A parameter's id may be random, so a new case that passes stands in for one of that test that is gone."""
    if before.passed is None:
        return after.failed - before.failed
    passed = after.passed or set()
    lost = before.passed - passed
    fresh = Counter(name.partition("[")[0] for name in passed - before.named)
    gone = Counter(name.partition("[")[0] for name in lost - after.named)
    fewer = gone - fresh
    return {name for name in lost if name in after.named or name.partition("[")[0] in fewer}


def compare_tests(before: Run, after: Run) -> Tests:
    output = (after if after.status else before).output.strip().splitlines()[-TAIL_LINES:]
    return Tests((before.status, after.status), before.passes, sorted(_lost(before, after)), output)
