"""-32002 no longer means "resource not found".

2026-07-28 uses -32602 (Invalid params) for that, and forbids the old code, which the SDK would send as it is. The fix
raises the new code, and makes each check accept both, since older servers still send the old one.

A -32002 that means something else, such as "not initialized", is left alone. A check is reported, and not rewritten,
where the same code already treats -32602 differently: there, tell the two apart by `data.uri`.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import ERROR, is_test
from codemods.model.flow import given_to
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project

_OLD, _NEW = -32002, -32602
_MEANS_IT = re.compile(r"resource|not.?found|no.?such|unknown|\buri\b", re.IGNORECASE)
_MEANS_OTHER = re.compile(r"initiali[sz]|unauthori[sz]|forbidden|rate.?limit|time.?out|denied", re.IGNORECASE)
_RAISED = '"Resource not found" is -32602 now, and -32002 must not be sent'
_CHECKED = 'A server of 2026-07-28 says "resource not found" with -32602'


@rule("MCP431", "resource-not-found", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for module in project.mentioning("32002") if project.modules else ():
        for number in (tree.parent(each) for each in module.holding(cst.Integer, "32002") if each.value == "32002"):
            if isinstance(number, cst.UnaryOperation):
                yield from _literal(project, number)


def _literal(project: Project, number: cst.UnaryOperation) -> Iterator[Hit]:
    parent = tree.parent(number)
    target = parent.targets[0].target if isinstance(parent, cst.Assign) else getattr(parent, "target", None)
    if not isinstance(target, cst.Name):
        yield from _use(project, number, is_named=False)
        return
    uses = project.once(("constant", target.value), partial(_uses_by_value, project, target.value)).get(number, [])
    if _MEANS_OTHER.search(target.value):
        return
    is_named = bool(_MEANS_IT.search(target.value))
    sent = [each for each in uses if _is_sent(project, each) and (is_named or _means_not_found(project, each))]
    if sent and is_named:
        yield Hit(number, _RAISED, partial(_renumber, number, uses))
    else:
        yield from (hit for each in uses for hit in _use(project, each, is_named=is_named))


def _uses_by_value(project: Project, spelling: str) -> dict[cst.CSTNode, list[cst.Name | cst.Attribute]]:
    found: dict[cst.CSTNode, list[cst.Name | cst.Attribute]] = {}
    for use in project.spelled(spelling, anywhere=True):
        for source in project.sources(use):
            found.setdefault(source, []).append(use)
    return found


def _use(project: Project, node: cst.CSTNode, *, is_named: bool) -> Iterator[Hit]:
    if _is_sent(project, node):
        if is_named or _means_not_found(project, node):
            yield Hit(node, _RAISED, partial(_send_new_code, node))
    elif (test := _test_around(node)) and not _has_new_code(test):
        if not is_named and not _means_not_found(project, node):
            return
        scope = scopes.function_of(node) or tree.statement(node)
        if not is_test(project, node) and _has_new_code(scope, beside=_OLD):
            yield Hit(node, f"{_CHECKED}, which this code treats differently", remedy="Tell them apart by `data.uri`.")
        else:
            yield Hit(node, _CHECKED, partial(_accept_both, node, test, str(_NEW)))


def _is_sent(project: Project, node: cst.CSTNode) -> bool:
    if not (call := given_to(node)):
        return False
    is_raised = isinstance(tree.parent(call), cst.Raise) and tree.module_of(node) in project.modules
    return is_raised or project.is_instance(call, "mcp.types.ErrorData", *ERROR)


def _means_not_found(project: Project, node: cst.CSTNode) -> bool:
    statement = tree.statement(node)
    near = tree.code(statement if isinstance(statement, cst.SimpleStatementLine) else node)
    if _MEANS_OTHER.search(near):
        return False
    function = scopes.function_of(node)
    if not _is_sent(project, node):
        around = tree.code(function or statement)
        is_about_sdk = tree.module_of(node) in project.modules or ".error.code" in around
        return is_about_sdk and bool(_MEANS_IT.search(around) or re.search(r"\bread|Url\(", around))
    header = "".join(map(tree.code, [function.name, *function.decorators, function.params])) if function else ""
    return bool(_MEANS_IT.search(near + header))


def _test_around(node: cst.CSTNode) -> cst.CSTNode | None:
    """The comparison, the collection in a membership test, or the `case` pattern that holds a code."""
    parent = tree.parent(node)
    if isinstance(parent, cst.MatchValue):
        around = (parent, *tree.ancestors(parent))
        return next(each for each in around if not isinstance(tree.parent(each), cst.MatchOrElement | cst.MatchOr))
    if isinstance(parent, cst.Element):
        return tree.parent(parent)
    parent = tree.parent(parent) if isinstance(parent, cst.ComparisonTarget) else parent
    if isinstance(parent, cst.Comparison) and len(parent.comparisons) == 1:
        return parent if isinstance(parent.comparisons[0].operator, cst.Equal | cst.NotEqual) else None
    return None


def _has_new_code(outer: cst.CSTNode, beside: int | None = None) -> bool:
    """With `beside`, only a test for the new code alone counts."""
    numbers = [tree.parent(each) for each in tree.inside(outer, cst.Integer) if each.value == "32602"]
    found = [*filter(None, numbers), *map(tree.reference, tree.names_in(outer, "INVALID_PARAMS"))]
    tests = [_test_around(each) for each in found]
    return any(each and str(beside) not in tree.code(each) for each in tests) if beside else bool(found)


def _send_new_code(node: cst.CSTNode, editor: Editor) -> None:
    editor.replace(node, editor.name("mcp.types.INVALID_PARAMS", node))


def _renumber(number: cst.CSTNode, uses: list[cst.Name | cst.Attribute], editor: Editor) -> None:
    editor.replace(number, str(_NEW))
    for use in uses:
        test = _test_around(use)
        if isinstance(test, cst.Comparison) and _compares_constants(editor.project, test):
            editor.replace(test.comparisons[0].comparator if test.left is use else test.left, str(_NEW), override=True)
        elif test and not is_test(editor.project, use) and str(_OLD) not in tree.code(test):
            _accept_both(use, test, str(_OLD), editor)


def _compares_constants(project: Project, test: cst.Comparison) -> bool:
    return project.constant(test.left) == project.constant(test.comparisons[0].comparator) == _OLD


def _accept_both(node: cst.CSTNode, test: cst.CSTNode, other: str, editor: Editor) -> None:
    if not isinstance(test, cst.Comparison):
        is_pattern = isinstance(test, cst.MatchPattern)
        editor.replace(node, f"{editor.text(node)}{' | ' if is_pattern else ', '}{other}")
    elif not _compares_constants(editor.project, test):
        subject = test.comparisons[0].comparator if test.left is node else test.left
        operator = "in" if isinstance(test.comparisons[0].operator, cst.Equal) else "not in"
        editor.replace(test, f"{editor.text(subject)} {operator} ({editor.text(node)}, {other})")
