"""`host`, `port` and the other transport settings no longer belong to a `fastmcp` server.

The constructor raises `TypeError` for them, and `server.settings` is gone. They are defaults of the process now, in
`fastmcp.settings`, or arguments of `run()` and `http_app()`.

The fix moves them into a call of `update_settings()`, so they apply however the server is started, and drops them from
a server that is only ever mounted, where they did nothing. Where one module serves several servers they cannot share
defaults, and the finding is left to you.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import STANDALONE
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import importers
from codemods.sdks.fastmcp.objects import is_probed, is_server
from codemods.sdks.fastmcp.servers import SETTINGS, compositions, constructor_calls, made_by, own_keywords, servings
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_REMEDY = "Pass this to `run()` or `http_app()`."


@rule("MCP504", "server-settings", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for call in constructor_calls(project):
        given = [each for each in call.args if last_name(each.keyword) in set(SETTINGS) - own_keywords(project, call)]
        if _is_only_mounted(project, call) and not any(tree.inside(each, cst.Call) for each in given):
            fix = partial(_drop, given)
        elif _has_rival(project, call) or not _runs_once_per_statement(call):
            fix = None
        else:
            fix = partial(_move, call, given)
        for each in given:
            yield Hit(each, f"`FastMCP()` no longer takes `{last_name(each.keyword)}`", fix, _REMEDY)
    for attribute in project.attributes("settings"):
        if is_server(project, attribute.value) and _is_the_sdks(project, attribute):
            has_rival = any(_has_rival(project, each) for each in made_by(project, attribute.value))
            fix = None if has_rival else partial(_use_global, attribute)
            yield Hit(attribute, "`FastMCP.settings` is gone", fix, _REMEDY)


def _is_the_sdks(project: Project, attribute: cst.Attribute) -> bool:
    classes = (each for value in project.instances(attribute.value, STANDALONE) for each in project.lineage(value.cls))
    if any(isinstance(each, cst.ClassDef) and scopes.members(each, "settings") for each in classes):
        return False
    outer = tree.parent(attribute)
    return isinstance(outer, cst.Attribute) and outer.attr.value in SETTINGS and not is_probed(attribute)


def _is_only_mounted(project: Project, server: cst.Call) -> bool:
    is_mounted = any(server in made_by(project, child) for _, child in compositions(project))
    return is_mounted and all(each is not server for _, each in servings(project))


def _has_rival(project: Project, server: cst.Call) -> bool:
    calls = servings(project)
    modules = {tree.module_of(call) for call, each in calls if each is server}
    made_for = {call for call, each in calls if each is server}
    return any(call not in made_for and tree.module_of(call) in modules for call, _ in calls)


def _runs_once_per_statement(call: cst.Call) -> bool:
    """Whether a line above the statement sees the same variables, and runs exactly when the call does."""
    statement = tree.statement(call)
    around = [each for each in tree.ancestors(call) if tree.contains(statement, each)]
    is_conditional = any(isinstance(each, cst.IfExp | cst.BooleanOperation) for each in around)
    is_simple = isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1
    return is_simple and not is_conditional and scopes.scope_of(call) is scopes.scope_of(statement)


def _drop(given: list[cst.Arg], editor: Editor) -> None:
    for each in given:
        editor.remove(each)


def _move(call: cst.Call, given: list[cst.Arg], editor: Editor) -> None:
    _drop(given, editor)
    values = ", ".join(f"{last_name(each.keyword)}={editor.text(each.value)}" for each in given)
    editor.insert_before(call, f"{editor.name('mcp_support.update_settings', call)}({values})")


def _use_global(attribute: cst.Attribute, editor: Editor) -> None:
    editor.replace(attribute, f"{editor.name('fastmcp', attribute)}.settings")
