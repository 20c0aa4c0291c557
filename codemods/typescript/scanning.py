"""Runs the checks over the packages of a job, and turns their hits into findings."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from codemods.outcome import Finding, FixKind, Line, Outcome, Problem, Severity
from codemods.syntax.comments import is_ignored
from codemods.typescript.checks import http, messages, questions, sdk, sessions
from codemods.typescript.flow import Flow
from codemods.typescript.model import Hit, Model
from codemods.typescript.packages import FRAMEWORKS, Package
from codemods.typescript.remedies import REMEDIES
from codemods.typescript.syntax import Source, statement
from codemods.typescript.values import Values
from codemods.typescript.ways_out import ways_out
from codemods.typescript.workspace import Workspace

_CHECKS = (sdk.check, questions.check, sessions.check, messages.check, http.check)
_SCOPE = "@modelcontextprotocol/"


def scan(
    paths: Sequence[Path], targets: Sequence[Path], enabled: Callable[[str, Path], bool], outcome: Outcome
) -> bool:
    """Adds to `outcome`. Returns whether any of the packages has to do with MCP."""
    workspace = Workspace(paths, targets)
    sources = [source for each in workspace.sources.values() for source in each]
    values = Values(workspace.imported)
    flow = Flow(sources, values)
    models = {package: Model(package, own, values, flow) for package, own in workspace.sources.items()}
    direct = {package for package, model in models.items() if _uses_sdk(package, model.sources)}
    users = [each for each in models if each in direct or direct.intersection(workspace.dependencies_of(each))]
    for package in users:
        for pair in ({package, other} for other in (package, *workspace.dependencies_of(package))):
            if any(models[each].modern_entries for each in pair):
                for each in pair:
                    models[each].serves_modern = True
    for model in models.values():
        model.is_alone = users == [model.package]
    findings: set[Finding] = set()
    files = {source.path for source in sources}
    commands = []
    for package, model in models.items():
        hits = [hit for check in (_CHECKS if package in users else [sdk.hand_written]) for hit in check(model)]
        own = [each for each in map(_located, hits) if each and enabled(each.code, each.path)]
        own = [each for each in own if each.path in files or each.path.name == "package.json"]
        findings.update(own)
        if any(each.severity == "error" for each in own):
            commands.append((model, {each.code for each in own}))
    outcome.ways_out += ways_out(commands)
    for source in sources:
        _note_syntax(source, outcome)
    outcome.findings += sorted(findings)
    outcome.problems += workspace.problems
    outcome.files += len(sources) + sum(bool(package.text) for package in models)
    return bool(users or findings)


def _uses_sdk(package: Package, sources: Sequence[Source]) -> bool:
    is_declared = any(_SCOPE in name + wanted or name in FRAMEWORKS for name, wanted in package.dependencies.items())
    return is_declared or any(_SCOPE.encode() in source.data for source in sources)


def _located(hit: Hit) -> Finding | None:
    """None for a hit that a comment silences."""
    details: tuple[str, str, Severity, FixKind, str]
    details = hit.code, hit.message, hit.severity, "manual", hit.remedy or REMEDIES[hit.code]
    if isinstance(hit.where, Line):
        path, number, text = hit.where
        return Finding(path, number, 1, *details, number, len(text) + 1, text)
    source, raw = hit.where.source, hit.where.raw
    start, end = source.position(raw.start_point), source.position(raw.end_point)
    near = []
    for row in (start[0] - 1, statement(hit.where).raw.start_point[0]):
        above = takewhile(lambda line: line.lstrip().startswith((b"//", b"/*", b"*")), reversed(source.lines[:row]))
        near += [source.lines[row], *above]
    if is_ignored(hit.code, b"\n".join(near).decode()):
        return None
    return Finding(source.path, start[0], start[1], *details, end[0], end[1], near[0].decode())


def _note_syntax(source: Source, outcome: Outcome) -> None:
    """The grammar lags behind the language, so an error that spoils just one line is more often its own."""
    pending = [source.root.raw] if source.is_parsed else []
    for raw in pending:
        if raw.is_error or raw.is_missing:
            row = raw.start_point[0]
            if raw.end_point[0] > row or raw.type == "}":
                return outcome.problems.append(Problem(source.path, "cannot be parsed", row + 1))
            if not any(each.path == source.path for each in outcome.skipped):
                outcome.skipped.append(
                    Problem(source.path, "this line is not understood; the rest is scanned", row + 1)
                )
        else:
            pending += [each for each in raw.children if each.has_error]
    return None
