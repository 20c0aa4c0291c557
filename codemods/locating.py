"""Turns a rule's hit into a finding at a line, and marks the lines that a fix had to leave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import libcst as cst

from codemods.editing.editor import Editor
from codemods.outcome import Finding, FixKind, Line
from codemods.rule import Hit, Rule
from codemods.syntax import tree
from codemods.syntax.comments import TODO, comments_above, is_ignored, todo
from codemods.syntax.project import Project


@dataclass(frozen=True)
class Located:
    finding: Finding
    hit: Hit
    needs_todo: bool


def without_repeats(hits: list[tuple[Rule, Hit]]) -> list[tuple[Rule, Hit]]:
    errors = (hit for rule, hit in hits if hit.fix or (hit.severity or rule.severity) == "error")
    claimed = {hit.where for hit in errors if not hit.last_resort}

    def is_claimed(where: cst.CSTNode | Line) -> bool:
        if isinstance(where, Line):
            return False
        around = takewhile(lambda each: not isinstance(each, cst.BaseStatement), tree.ancestors(where))
        return not claimed.isdisjoint([where, *around])

    return [(rule, hit) for rule, hit in hits if not (hit.last_resort and is_claimed(hit.where))]


def locate(project: Project, rule: Rule, hit: Hit) -> Located | None:
    """None for a hit that a comment silences."""
    severity = hit.severity or rule.severity
    kind: FixKind = "manual" if hit.fix is None else "unsafe" if hit.unsafe or rule.fix == "unsafe" else "safe"
    remedy = "" if kind == "safe" else hit.remedy
    if isinstance(hit.where, Line):
        path, number, text = hit.where
        finding = Finding(path, number, 1, rule.code, hit.message, severity, kind, remedy, number, len(text) + 1, text)
        return None if is_ignored(rule.code, text) else Located(finding, hit, needs_todo=False)
    node = hit.where.name if isinstance(hit.where, cst.FunctionDef | cst.ClassDef) else hit.where
    module, span = tree.module_of(node), tree.span(node)
    own, opening = module.line_at(span.start), module.line_at(tree.statement_start(node))
    near = [module.text[slice(*own)], module.text[slice(*opening)], comments_above(module.text, opening.start)]
    if is_ignored(rule.code, "\n".join(near)):
        return None
    needs_todo = severity == "error"
    if needs_todo and kind != "safe" and project.layout.is_test(module.path):
        severity = "warning"  # A broken test fails loudly, and no client sees it.
    start, end = module.position(span.start), module.position(span.end)
    text = near[0].rstrip("\r\n")
    return Located(
        Finding(module.path, *start, rule.code, hit.message, severity, kind, remedy, *end, text), hit, needs_todo
    )


def shares_its_line(each: Located) -> bool:
    """Whether code that gets a comment stands beside other statements, as in `a(); b()` or `if a: b()`."""
    if not each.needs_todo or isinstance(each.hit.where, Line):
        return False
    line = tree.enclosing(each.hit.where, cst.SimpleStatementLine)
    return len(line.body) > 1 if line else tree.enclosing(each.hit.where, cst.SimpleStatementSuite) is not None


def leave_todo(editor: Editor, located: list[Located]) -> list[Finding]:
    """Puts a comment above each error, and returns the findings at the lines that they then have."""
    added: dict[tuple[Path, int, str], None] = {}
    for each in located:
        if not each.needs_todo or isinstance(each.hit.where, Line):
            continue
        module, code = tree.module_of(each.hit.where), each.finding.code
        start = tree.statement_start(each.hit.where)
        key = module.path, module.position(start)[0], code
        if key not in added and f"{TODO} {code}" not in comments_above(module.text, module.line_at(start).start):
            added[key] = None
            editor.insert_at_line(module, start, todo(code, each.finding.message))

    def moved(finding: Finding) -> Finding:
        shift = sum(path == finding.path and line <= finding.line for path, line, _ in added)
        return replace(finding, line=finding.line + shift, end_line=finding.end_line + shift)

    return [moved(each.finding) for each in located]


def without_stale_todos(
    project: Project, located: list[Located], applies: Callable[[str, Path], bool]
) -> dict[Path, bytes]:
    """The files that hold a comment of an earlier run about an error that is gone, with that comment removed."""
    editor = Editor(project)
    nodes = [(each.finding.code, each.hit.where) for each in located if not isinstance(each.hit.where, Line)]
    for module in project.mentioning(TODO):
        current = {(code, tree.statement(node)) for code, node in nodes if tree.module_of(node) is module}
        for comment in (each for each in module.holding(cst.Comment, TODO) if each.value.startswith(TODO)):
            code, start = comment.value.removeprefix(TODO).strip().partition(" ")[0], tree.span(comment).start
            lines = (module.line_at(tree.statement_start(node)) for each, node in current if each == code)
            is_current = any(
                0 < line.start - start <= len(comments_above(module.text, line.start)) + 1 for line in lines
            )
            if not is_current and module.starts_line(start) and applies(code, module.path):
                editor.replace_span(comment, module.line_at(start), "")
    return editor.finish()
