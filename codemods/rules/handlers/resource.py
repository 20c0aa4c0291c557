"""A resource is made, or read, differently now.

- `FileResource` has `encoding` in place of `is_binary`, and serves JSON and XML as text where it served a blob. The
  fix passes `encoding=None` wherever the file was a blob.
- A resource class refuses a keyword that it has no field for, such as `mimeType`. It was ignored, so the fix drops it.
- A template cannot have two parameters with nothing between them.
- A resource with a fixed URI cannot take a `Context`. It was listed as a template and never readable, and now
  fails at start-up. The fix of MCP201 keeps it as it was, which leaves a warning.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import remove
from codemods.model.handlers import given_name
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.mcpserver import RESOURCES, may_be_unreadable, old_constructions
from codemods.surface.tables import surface
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_NOW_TEXT = re.compile(r"application/(json|xml)|.*\+(json|xml)")


@rule("MCP206", "resource", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.calls_to("mcp.server.fastmcp.resources.FileResource"):
        flag, mime_type = argument(call, "is_binary"), argument(call, "mime_type")
        was_blob = mime_type is not None and _NOW_TEXT.fullmatch(str(project.constant(mime_type.value)))
        if flag and project.constant(flag.value) is None:
            yield Hit(flag, "`is_binary` is gone", remedy="Pass `encoding=None` for a blob, or the file's encoding.")
        elif flag or was_blob:
            is_blob = bool(was_blob or (flag and project.constant(flag.value)))
            yield Hit(flag or call, "`encoding` decides if a file is a blob now", partial(_encode, call, flag, is_blob))
    for call in project.calls_to(*(each for each in RESOURCES if ".fastmcp." in each)):
        for name, each in ((last_name(each.keyword), each) for each in call.args if each.keyword):
            if not any(surface("mcp1").has_member(cls, name) for cls in project.qualified(call.func)):
                yield Hit(each, f"`{name}` was ignored, and is refused now", partial(remove, each))
    for handler in model_of(project).handlers_of("MCPServer"):
        given = given_name(handler)
        uri = project.constant(given.value) if given and handler.kind == "resource" else None
        if given and "}{" in str(uri):
            yield Hit(given, "A template cannot have two parameters side by side", remedy="Make them one.")
        if isinstance(uri, str) and may_be_unreadable(project, handler):
            message = "A resource with a fixed URI cannot be read if it takes a `Context`"
            remedy = "Drop the parameter, or make the URI a template."
            is_kept = old_constructions(project) or any(b"ListsUnreadable" in project.files[e] for e in project.support)
            yield Hit(handler.use, message, remedy=remedy, severity="warning" if is_kept else None)


def _encode(call: cst.Call, flag: cst.Arg | None, is_blob: bool, editor: Editor) -> None:
    if flag:
        editor.remove(flag)
    if is_blob:
        editor.add_argument(call, "encoding=None")
