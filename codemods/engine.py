"""Runs the rules over a project: once for a scan, and until nothing is left to rewrite for a fix."""

import gc
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from codemods.discovery import discover
from codemods.editing.editor import Editor
from codemods.editing.formatting import followed, tidied
from codemods.languages import check_other_languages
from codemods.lingering import Origin, from_comments, is_noted, origins_of, still_true
from codemods.locating import Located, leave_todo, locate, shares_its_line, without_repeats, without_stale_todos
from codemods.outcome import Change, Finding, Line, Outcome, Problem
from codemods.rule import Hit, Rule, all_rules
from codemods.syntax.module import Module
from codemods.syntax.project import Project
from codemods.syntax.survey import MAX_NESTING
from codemods.syntax.validity import syntax_problem, syntax_problems

MAX_PASSES = 8
_STACK_BYTES = 512 * 1024 * 1024


@dataclass(frozen=True)
class Options:
    root: Path = field(default_factory=Path.cwd)
    """The folder that the `exclude` patterns are relative to."""
    exclude: Sequence[str] = ()
    enabled: Callable[[str, Path], bool] = lambda code, path: True
    """Whether the rule with this code applies to a file."""
    unsafe_fixes: bool = False
    progress: Callable[[int, int], None] | None = None
    """Called with the steps done and the steps known so far."""


def scan(paths: Sequence[Path], options: Options | None = None) -> Outcome:
    """What will break or change in these files and folders."""
    return _on_deep_stack(lambda: _run(_Job.scan, _Job(paths, options or Options(), whole=False)))


def plan_fix(paths: Sequence[Path], options: Options | None = None) -> Outcome:
    """The rewritten files of the projects around these paths, and the findings that remain. Writes nothing."""
    return _on_deep_stack(lambda: _run(_Job.fix, _Job(paths, options or Options(), whole=True)))


def _run(work: Callable[["_Job"], Outcome], job: "_Job") -> Outcome:
    try:
        outcome = work(job)
        return replace(outcome, findings=sorted([*outcome.findings, *job.in_other_languages]))
    finally:
        for module in job.parsed.values():
            module.release()


class _Job:
    def __init__(self, paths: Sequence[Path], options: Options, *, whole: bool) -> None:
        self.options = options
        targets = [Path(os.path.abspath(path)) for path in paths]
        self.found = discover(targets, options.root, options.exclude, whole=whole)
        self.parsed: dict[Path, Module] = {}
        self.files = self.found.files
        self.found.set_aside(syntax_problems(self.files))
        self.outcome = Outcome(problems=self.found.problems, skipped=self.found.skipped)
        self.outcome.files = len(self.found.files) - len(self.found.context)
        check_other_languages(self.found.others, targets, self.found.files, options.enabled, self.outcome)
        self.in_other_languages = self.outcome.findings
        self.hits: dict[Rule, list[Hit]] = {}
        self.steps = 0

    def scan(self) -> Outcome:
        self.outcome.findings = [each.finding for each in self._check(self._project())]
        return self.outcome

    def fix(self) -> Outcome:
        project = self._project()
        located, editor = self._check(project), Editor(project)
        first = [each.finding for each in located]
        left = (each.finding for each in located if not self._is_fixable(each) and not isinstance(each.hit.where, Line))
        origins = {each: origins_of(project, each) for each in left if each.severity != "info"}
        for turn in range(MAX_PASSES):
            changed = {} if self.outcome.problems else self._rewrite(editor, located)
            if not changed and not self.outcome.problems:
                changed = without_stale_todos(project, located, self._applies)
            if not changed:
                break
            self.files = self.files | changed
            project = self._project()
            located = self._check(project, only_pins=turn > 0 and all(path.suffix != ".py" for path in changed))
            editor = Editor(project, editor)
        else:
            self.outcome.problems.append(Problem(min(changed), "the rewrites do not settle, which is a bug in migrate"))
        if not self.outcome.problems:
            with self._guarded("the rewrite", self.options.root):
                self._finish(project, located, origins)
        if self.outcome.problems:
            return replace(self.outcome, findings=first, fixed=[])
        before = self.found.files
        changes = (Change(path, before.get(path), data) for path, data in self.files.items())
        return replace(
            self.outcome,
            changes=[each for each in changes if each.before != each.after],
            deployment=[*editor.deployment],
        )

    def _finish(self, project: Project, located: list[Located], origins: dict[Finding, list[Origin]]) -> None:
        """Marks what is left, and formats what was written."""
        if any(map(shares_its_line, located)):  # The formatter may split the line, away from the comment above it.
            self.files = self.files | tidied(project, self.found.files, self.files)
            located = self._check(project := self._project())
        counts = Counter((each.code, each.path) for each in origins)
        counts.subtract((each.finding.code, each.finding.path) for each in located)
        if lost := {each: known for each, known in origins.items() if counts[each.code, each.path] > 0}:
            located = self._check(project, only_pins=True, lost=lost)
        notes = Editor(project)
        findings = leave_todo(notes, _foremost(located))
        marked = self.files | notes.finish()
        self.files = marked | tidied(project, self.found.files, marked)
        self.outcome.findings = [
            *filter(None, (followed(each, marked[each.path], self.files[each.path]) for each in findings))
        ]
        if len(self.outcome.findings) < len(findings):
            self.outcome.findings = [each.finding for each in self._check(self._project(), only_pins=True)]

    def _project(self) -> Project:
        return Project(self.files, self.parsed)

    def _check(
        self, project: Project, *, only_pins: bool = False, lost: dict[Finding, list[Origin]] | None = None
    ) -> list[Located]:
        """With `only_pins`, the code means what it meant at the last check, so a rule that was silent stays so."""
        rules = [each for each in all_rules() if not only_pins or self.hits.get(each) or each.code.startswith("MCP0")]
        total = self.steps + len(rules)
        for rule in rules:
            with self._guarded(rule.code, self.options.root):
                self.hits[rule] = [*rule.check(project)]
            self.steps += 1
            if self.options.progress:
                self.options.progress(self.steps, total)
        hits = [(rule, hit) for rule in rules for hit in self.hits.get(rule, ())]
        with self._guarded("an earlier finding", self.options.root):
            seen = {(rule.code, hit.where) for rule, hit in hits}
            again = [*from_comments(project, self._project), *still_true(lost or {}, self._project)]
            hits += {key: (r, hit) for r, hit in reversed(again) if (key := (r.code, hit.where)) not in seen}.values()
        located: dict[Finding, Located] = {}
        for rule, hit in without_repeats(hits):
            if (each := locate(project, rule, hit)) and self._applies(rule.code, each.finding.path):
                located.setdefault(each.finding, replace(each, needs_todo=True) if is_noted(each.finding) else each)
        self.outcome.problems += project.problems()
        return sorted(located.values(), key=lambda each: each.finding)

    def _is_fixable(self, each: Located) -> bool:
        return each.finding.fix == "safe" or (each.finding.fix == "unsafe" and self.options.unsafe_fixes)

    def _applies(self, code: str, path: Path) -> bool:
        return path not in self.found.context and self.options.enabled(code, path)

    def _rewrite(self, editor: Editor, located: list[Located]) -> dict[Path, bytes]:
        for each in _foremost(located):
            if each.hit.fix and self._is_fixable(each):
                with self._guarded(each.finding.code, each.finding.path, each.finding.line):
                    if editor.attempt(each.hit.fix):
                        self.outcome.fixed.append(each.finding)
        changed: dict[Path, bytes] = {}
        with self._guarded("the rewrite", self.options.root):
            changed = editor.finish()
        self.outcome.problems += editor.project.problems()
        for path, data in changed.items():
            if path.suffix == ".py" and (problem := syntax_problem(path, data)):
                cause = f"the rewrite would not be valid Python ({problem.cause}), which is a bug in migrate"
                self.outcome.problems.append(Problem(path, cause, problem.line))
        return {} if self.outcome.problems else changed

    @contextmanager
    def _guarded(self, what: str, path: Path, line: int = 0) -> Iterator[None]:
        try:
            yield
        except FileExistsError as error:
            self.outcome.problems.append(Problem(error.filename, str(error.strerror)))
        except Exception as error:
            if os.environ.get("MIGRATE_TRACEBACK"):
                raise
            cause = f"{what} failed with {error!r}, which is a bug in migrate; MIGRATE_TRACEBACK=1 shows where"
            self.outcome.problems.append(Problem(path, cause, line))


def _foremost(located: list[Located]) -> list[Located]:
    return [each for each in located if each.hit.comes_first] or located


def _on_deep_stack(work: Callable[[], Outcome]) -> Outcome:
    """libcst recurses once for each level of a tree, in Python and in native code."""
    result: Future[Outcome] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    limit, stack, collecting = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES), gc.isenabled()
    sys.setrecursionlimit(max(limit, 8 * MAX_NESTING))
    gc.disable()  # Syntax trees live to the end, and looking through them for garbage would double the time.
    try:
        threading.Thread(target=run, daemon=True).start()
        return result.result()
    finally:
        threading.stack_size(stack)
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()
