"""A resource is made, or read, differently now.

- `FileResource` has `encoding` in place of `is_binary`, and serves JSON and XML as text where it served a blob. The
  fix passes `encoding=None` wherever the file was a blob.
- A resource class refuses a keyword that it has no field for, such as `mimeType`. It was ignored, so the fix drops it.
- A template cannot have two parameters with nothing between them.
- A resource with a fixed URI cannot take a `Context`. It was never readable, and now fails at start-up.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import remove
from codemods.model.classes import CONTEXT
from codemods.model.handlers import given_name
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.mcpserver import RESOURCES
from codemods.surface.tables import surface
from codemods.syntax.nodes import argument, last_name, parameters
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
        function, given = handler.function, given_name(handler)
        uri = project.constant(given.value) if given and handler.kind == "resource" else None
        if given and "}{" in str(uri):
            yield Hit(given, "A template cannot have two parameters side by side", remedy="Make them one.")
        is_fixed = isinstance(uri, str) and "{" not in uri
        if is_fixed and function and any(project.is_instance(each.name, *CONTEXT) for each in parameters(function)):
            remedy = "Drop the parameter, or make the URI a template."
            yield Hit(handler.use, "A resource with a fixed URI cannot take a `Context`", remedy=remedy)


def _encode(call: cst.Call, flag: cst.Arg | None, is_blob: bool, editor: Editor) -> None:
    if flag:
        editor.remove(flag)
    if is_blob:
        editor.add_argument(call, "encoding=None")
