"""A name has moved or been renamed.

The old import raises `ImportError`. `mcp.server.fastmcp` is now `mcp.server.mcpserver`, `McpError` is `MCPError`, and
so on. What the SDK dropped without a successor, such as its Tasks runtime, is written into the project's
`mcp_support.py`.

The fix moves the import and renames its uses. A name that other modules import from this one keeps its old spelling.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.imports import Named, is_renamed, named
from codemods.rule import Hit, rule
from codemods.surface.successors import RENAMED, SPELLED_OUT, current_name
from codemods.surface.tables import canonical
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project
from codemods.syntax.scopes import binding_of, local_name


@rule("MCP101", "moved-name", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for each in named(project):
        if literal := SPELLED_OUT.get(canonical(each.path)):
            yield Hit(each.node, f"`{each.path}` is gone; it stood for `{literal}`", partial(_spell_out, each, literal))
        elif (new := current_name(each.path)) and new != each.path:
            is_ours = new.startswith("mcp_support.")
            change = "is gone, and needs a replacement in the project" if is_ours else f"is now `{new}`"
            yield Hit(each.node, f"`{each.path}` {change}", partial(_move, each, new))
    for module in project.modules:
        for old in RENAMED if module.nodes(cst.ImportStar) else ():
            for use in (each for each in module.names(old) if scopes.is_use(each) and not scopes.bindings(each)):
                for path in project.qualified(use):
                    if (new := current_name(path)) and new != path:
                        yield Hit(use, f"`{old}` is now `{new}`", partial(_refer, use, new))


def _spell_out(old: Named, literal: str, editor: Editor) -> None:
    if isinstance(old.node, cst.ImportAlias):
        editor.remove(old.node)
    is_import = isinstance(old.node, cst.ImportAlias)
    for use in scopes.uses(binding_of(old.node)) if is_import else [old.node]:  # type: ignore[arg-type]
        editor.replace(use, literal)


def _refer(node: cst.CSTNode, new: str, editor: Editor) -> None:
    editor.replace(node, editor.name(new, node))


def _move(old: Named, new: str, editor: Editor) -> None:
    node = old.node
    if isinstance(node, cst.ImportFrom):
        assert node.module
        editor.replace(node.module, new)
    elif isinstance(node, cst.ImportAlias):
        _move_import(node, new, editor)
    elif new.rpartition(".")[0] == old.path.rpartition(".")[0]:
        editor.replace(node.attr, new.rpartition(".")[2])
    else:
        _refer(node, new, editor)


def _move_import(alias: cst.ImportAlias, new: str, editor: Editor) -> None:
    project, old, spelling = editor.project, local_name(alias), new.rpartition(".")[2]
    if isinstance(tree.parent(alias), cst.Import):
        editor.replace(alias.name, new)
        return
    if not is_renamed(project, alias, new):
        editor.move_import(alias, new, old)
        return
    editor.move_import(alias, new, spelling)
    for use in scopes.uses(binding_of(alias)):
        editor.replace(use, spelling)
    for text in tree.module_of(alias).holding(cst.SimpleString, old):
        if old in text.value and tree.enclosing(text, cst.Annotation) and not tree.enclosing(text, cst.Call):
            editor.replace(text, re.sub(rf"\b{old}\b", spelling, text.value))
