"""A resource is read, or matched, differently now.

- `FileResource` has `encoding` in place of `is_binary`, and serves JSON and XML as text where it served a blob. The
  fix passes `encoding=None` wherever the file was a blob.
- A template refuses a value that is an absolute path or has a `..` segment. If clients send such values on purpose,
  pass `security=ResourceSecurity(exempt_params={...})`.
- A resource with a fixed URI cannot take a `Context`. It was never readable, and now fails at start-up.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CONTEXT, was_legacy
from codemods.model.handlers import given_name
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.syntax.nodes import argument, parameters
from codemods.syntax.project import Project

_PATH = re.compile(r"\{(\w*(?:path|dir|folder)\w*)\}", re.IGNORECASE)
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
    for handler in model_of(project).handlers_of("MCPServer"):
        where, function, given = handler.call or handler.method, handler.as_written, given_name(handler)
        uri = project.constant(given.value) if given and handler.kind == "resource" else None
        if not isinstance(uri, str) or function is None or handler.option("security") or not was_legacy(project, where):
            continue
        if path := _PATH.search(uri):
            message = f"A read now fails if `{path[1]}` is an absolute path or has a `..` segment"
            yield Hit(where, message, remedy="If that is wanted, exempt it with `security=`.", severity="warning")
        if "{" not in uri and any(project.is_instance(each.name, *CONTEXT) for each in parameters(function)):
            remedy = "Drop the parameter, or make the URI a template."
            yield Hit(where, "A resource with a fixed URI cannot take a `Context`", remedy=remedy)


def _encode(call: cst.Call, flag: cst.Arg | None, is_blob: bool, editor: Editor) -> None:
    if flag:
        editor.remove(flag)
    if is_blob:
        editor.add_argument(call, "encoding=None")
