"""`mcp.settings` no longer holds the HTTP settings.

`mcp.settings.host = ...` raises now, as the SDK takes `host`, `port` and the paths only when a server is run. The fix
keeps them in `mcp.http`, which `PortedServer` passes on to every way of serving over HTTP.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import FASTMCP, seems
from codemods.rule import Hit, rule
from codemods.sdks.mcpserver import HTTP_OPTIONS
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project


@rule("MCP202", "http-settings", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not project.constructions(FASTMCP):
        return
    for module in project.matching(rf"\.settings(?:\.(?:{'|'.join(HTTP_OPTIONS)})\b|,|\r?\n)".encode()):
        for settings in map(tree.parent, module.names("settings")):
            if not isinstance(settings, cst.Attribute) or settings.attr.value != "settings":
                continue
            if seems(project, settings.value, "mcp|server$", FASTMCP):
                uses = _uses(settings)
                yield from (_hit(settings, each) for each in uses if each.attr.value in HTTP_OPTIONS)


def _uses(settings: cst.Attribute) -> list[cst.Attribute]:
    """`settings.x`, directly or through a variable."""
    parent = tree.parent(settings)
    target = parent.targets[0].target if isinstance(parent, cst.Assign) and parent.value is settings else None
    holders = scopes.uses(target) if isinstance(target, cst.Name) else [settings]
    return [each for each in map(tree.parent, holders) if isinstance(each, cst.Attribute)]


def _hit(settings: cst.Attribute, use: cst.Attribute) -> Hit:
    message = f"`settings.{use.attr.value}` is gone"
    if use.value is settings or last_name(settings.value) == tree.code(settings.value):
        return Hit(use, message, partial(_redirect, settings, use))
    return Hit(use, message, remedy="Set it on the server's `http` attribute.")


def _redirect(settings: cst.Attribute, use: cst.Attribute, editor: Editor) -> None:
    editor.mix_in("ServesWithHttpOptions")
    if use.value is settings:
        editor.replace(settings.attr, "http")
    else:
        editor.replace(use.value, f"{tree.code(settings.value)}.http")
