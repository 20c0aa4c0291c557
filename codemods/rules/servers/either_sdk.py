"""One name is imported from standalone `fastmcp` or from the `mcp` package, whichever is there.

The two classes called `FastMCP` were alike enough for that. `fastmcp` 4 and `MCPServer` take other options, and need
other changes to behave as before.

The fix keeps the branch that ran: the first, unless that imports a `fastmcp` which the project does not declare. Where
that cannot be told, as when `fastmcp` is an extra, `fix` rewrites nothing until you have chosen.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.model.settings import settings
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import importers
from codemods.surface.tables import canonical, is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.module import Span
from codemods.syntax.project import Project


@rule("MCP209", "either-sdk", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    aliases = (each for module in importers(project) for each in module.nodes(cst.ImportAlias))
    seen: set[cst.CSTNode] = set()
    for bundled in (each for each in aliases if _is_bundled(each) and not tree.under_type_checking(each)):
        others = map(scopes.binder, scopes.bindings_in(scopes.scope_of(bundled), scopes.local_name(bundled)))
        for standalone in (each for each in others if isinstance(each, cst.ImportAlias) and _is_standalone(each)):
            first, second = sorted([bundled, standalone], key=tree.span)
            if (choice := tree.enclosing(first, cst.Try) or first) not in seen:
                seen.add(choice)
                message = f"`{scopes.local_name(first)}` may come from `fastmcp` or from `mcp`, which now differ"
                remedy = "Import it from one of them, and fix again."
                yield Hit(second, message, _fix(project, first, second), remedy, comes_first=True)


def _is_bundled(alias: cst.ImportAlias) -> bool:
    name = scopes.imported(alias)
    return name.startswith("mcp.") and "mcpserver" not in name and canonical(name).startswith("mcp.server.fastmcp")


def _is_standalone(alias: cst.ImportAlias) -> bool:
    return scopes.imported(alias).startswith("fastmcp.") and not tree.under_type_checking(alias)


def _fix(project: Project, first: cst.ImportAlias, second: cst.ImportAlias) -> Fix | None:
    attempt = tree.enclosing(first, cst.Try)
    if tree.parent(tree.statement(first)) is tree.parent(tree.statement(second)):  # The second hides the first.
        uses = scopes.uses(scopes.binding_of(first))
        is_unused = all(tree.span(each) > tree.span(second) for each in uses)
        return (lambda editor: editor.remove(first)) if is_unused else None
    if not attempt or attempt.finalbody or attempt.orelse or len(attempt.handlers) != 1:
        return None
    body, fallback = attempt.body, attempt.handlers[0].body
    imported = [scopes.imported(each) for each in tree.inside(body, cst.ImportAlias)]
    if not (tree.contains(body, first) and tree.contains(fallback, second) and all(map(is_sdk, imported))):
        return None
    own = (each for each in settings(project) if tree.module_of(first).path in each.sdk_users)
    pins = [pin for each in own for pin in each.pins if pin.role != "constraint"]
    roles = {pin.role for pin in pins if pin.name.startswith("fastmcp")}
    if _is_bundled(first) or "runtime" in roles or not pins:
        return partial(_keep, attempt, body)
    return partial(_keep, attempt, fallback) if not roles and body.body[0] is tree.statement(first) else None


def _keep(attempt: cst.Try, branch: cst.BaseSuite, editor: Editor) -> None:
    module, start = tree.module_of(attempt), tree.span(branch.body[0]).start
    end = module.line_at(tree.span(branch.body[-1]).end - 1)
    kept = Span(start, end.start + len(module.text[slice(*end)].rstrip()))
    last = module.line_at(tree.span(attempt).end - 1)
    whole = Span(tree.span(attempt).start, last.start + len(module.text[slice(*last)].rstrip()))
    editor.replace_span(attempt, whole, editor.reindented(branch, kept, attempt))
