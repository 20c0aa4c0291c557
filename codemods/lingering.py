"""Keeps reporting what a fix had to leave, where the rule would lose sight of it once the pin has moved.

Its TODO comment names the releases that the code came from, and the rule is asked again as if they were still in use.
Mending the code, or deleting the comment, ends that.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import libcst as cst
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from codemods.manifests.edits import spelled
from codemods.model.versions import assume, era, written_for
from codemods.outcome import Finding, Line
from codemods.rule import Hit, Rule, all_rules
from codemods.syntax import tree
from codemods.syntax.comments import TODO, comments_above
from codemods.syntax.project import Project

_NOTE = r" \(in code from ((?:fast)?mcp)([^\s)]+)\)"


class Origin(NamedTuple):
    code: str
    distribution: str
    releases: str

    @property
    def note(self) -> str:
        return f" (in code from {self.distribution}{self.releases})"


def origins_of(project: Project, finding: Finding) -> list[Origin]:
    legacy = (each for each in ("fastmcp", "mcp") if era(project, finding.path, each) != "modern")
    ranges = ((each, spelled(written_for(project, finding.path, each))) for each in legacy)
    return [Origin(finding.code, distribution, releases) for distribution, releases in ranges if releases]


def from_comments(project: Project, fresh: Callable[[], Project]) -> Iterator[tuple[Rule, Hit]]:
    paths = project.paths_mentioning(" (in code from ")
    texts = (project.files[path].decode("latin-1") for path in paths)
    noted = {Origin(*each) for text in texts for each in re.findall(rf"{re.escape(TODO)} (\w+) .*{_NOTE}", text)}
    for origin in sorted(noted):
        for rule, hit, node in _asked_again(origin, fresh):
            module, start = tree.module_of(node), tree.statement_start(node)
            above = comments_above(module.text, module.line_at(start).start).splitlines()
            if any(f"{TODO} {rule.code}" in line and origin.note in line for line in above):
                yield rule, replace(hit, message=hit.message + origin.note)


def still_true(lost: dict[Finding, list[Origin]], fresh: Callable[[], Project]) -> Iterator[tuple[Rule, Hit]]:
    """Those of the findings from before a fix that the rewritten code would still have under its old pin."""
    wanted: dict[Origin, set[tuple[Path, str]]] = defaultdict(set)
    for finding, known in lost.items():
        for origin in known:
            wanted[origin].add((finding.path, finding.message))
    for origin in sorted(wanted):
        for rule, hit, node in _asked_again(origin, fresh):
            if (tree.module_of(node).path, hit.message) in wanted[origin]:
                yield rule, replace(hit, message=hit.message + origin.note)


def is_noted(finding: Finding) -> bool:
    return re.search(f"{_NOTE}$", finding.message) is not None


def _asked_again(origin: Origin, fresh: Callable[[], Project]) -> Iterator[tuple[Rule, Hit, cst.CSTNode]]:
    try:
        releases = SpecifierSet(origin.releases)
    except InvalidSpecifier:
        return
    for rule in (each for each in all_rules() if each.code == origin.code):
        for hit in rule.check(assume(fresh(), {origin.distribution: releases})):
            if not isinstance(hit.where, Line) and (not hit.fix or hit.unsafe or rule.fix == "unsafe"):
                yield rule, replace(hit, fix=None), hit.where
