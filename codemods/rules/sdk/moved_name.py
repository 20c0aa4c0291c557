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

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.scopes import local_name
from codemods.project.syntax import string_value
from codemods.rule import Hit, rule
from codemods.rules.sdk.imported import Named, binding_of, is_module, named
from codemods.surface import canonical
from codemods.surface.successors import RENAMED, SPELLED_OUT, current_name


@rule("MCP101", "error", "safe")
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
            for use in (each for each in module.names(old) if project.is_use(each) and not project.bindings(each)):
                for path in project.qualified(use):
                    if (new := current_name(path)) and new != path:
                        yield Hit(use, f"`{old}` is now `{new}`", partial(_refer, use, new))


def _spell_out(old: Named, literal: str, editor: Editor) -> None:
    if isinstance(old.node, cst.ImportAlias):
        editor.remove(old.node)
    is_import = isinstance(old.node, cst.ImportAlias)
    for use in editor.project.uses(binding_of(editor.project, old.node)) if is_import else [old.node]:  # type: ignore[arg-type]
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
    if isinstance(project.parent(alias), cst.Import):
        editor.replace(alias.name, new)
        return
    if not is_renamed(project, alias, new):
        editor.move_import(alias, new, old)
        return
    editor.move_import(alias, new, spelling)
    for use in project.uses(binding_of(project, alias)):
        editor.replace(use, spelling)
    for text in project.module_of(alias).nodes(cst.SimpleString):
        if old in text.value and project.enclosing(text, cst.Annotation) and not project.enclosing(text, cst.Call):
            editor.replace(text, re.sub(rf"\b{old}\b", spelling, text.value))


def is_renamed(project: Project, alias: cst.ImportAlias, new: str) -> bool:
    """Whether an imported name takes its new spelling. It cannot if that is taken, or if others rely on the old one."""
    old, spelling, module = local_name(alias), new.rpartition(".")[2], project.module_of(alias)
    if alias.asname or old == spelling or is_module(new):
        return False
    binding = binding_of(project, alias)
    same = [project.binder(each) for each in project.lookup(old, binding)]
    taken = [each for each in module.names(spelling) if project.binder(each)]
    if taken or not all(isinstance(each, cst.ImportAlias) for each in same):
        return False
    if any(string_value(each) == old for each in module.nodes(cst.SimpleString) if _is_in_all(project, each, old)):
        return False
    stem = module.path.parent.name if module.path.stem == "__init__" else module.path.stem
    taking = rf"{re.escape(stem)}(?:\.{old}\b(?![\"'.])|[ \t]+import[ \t]+(?:\([^)]*|[^\n]*)\b{old}\b)".encode()
    others = [other for other in project.matching(taking) if other is not module]
    return not any(_takes(project, name, binding) for other in others for name in other.names(old))


def _is_in_all(project: Project, text: cst.SimpleString, name: str) -> bool:
    return name in text.value and project.code(project.statement(text)).startswith("__all__")


def _takes(project: Project, name: cst.Name, binding: cst.Name) -> bool:
    parent, home = project.parent(name), project.module_of(binding).path
    if isinstance(parent, cst.ImportAlias):
        return project.layout.find(project.module_of(name).path, project.imported(parent).rpartition(".")[0]) == home
    owners = project.values(parent.value) if isinstance(parent, cst.Attribute) and parent.attr is name else ()
    return any(getattr(each, "path", None) == home for each in owners)
