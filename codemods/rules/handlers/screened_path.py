"""`fastmcp` 4 refuses a resource URI whose parameter is an absolute path, or climbs out with `..`.

The handler never runs, and the client is told that the resource was not found. This is reported for a wildcard, and for
a parameter that is named like a path or is used as one.

If such values are meant to work, check the path in the handler and pass
`security=ResourceSecurity(exempt_params={"path"})`, from `fastmcp.resources`. That turns a security check off, so only
`--unsafe-fixes` writes it. If they are not, pass `security=ResourceSecurity()`.
"""

import re
from collections.abc import Iterator
from functools import partial

from codemods.editing.editor import Editor
from codemods.editing.rewrites import literal
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.handlers import add_options, name_of, old_handlers
from codemods.sdks.fastmcp.servers import servers_of
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_NAMED_AS_PATH = re.compile(r"\w+\*|\w*(?:path|dir|directory|folder)")


@rule("MCP518", "screened-path", "error", "unsafe")
def check(project: Project) -> Iterator[Hit]:
    for handler in old_handlers(project, "resource"):
        if handler.option("security") or any(
            argument(each, "resource_security") for each in servers_of(project, handler)
        ):
            continue
        body = tree.code(handler.function.body) if handler.function else ""
        names = re.findall(r"\w+\*?", " ".join(re.findall(r"\{(.*?)\}", name_of(project, handler) or "")))
        paths = [
            each.rstrip("*")
            for each in names
            if _NAMED_AS_PATH.fullmatch(each) or re.search(rf"\b(?:unquote|Path|open)\({each}[,)]", body)
        ]
        if paths:
            message = f"A read is now refused if `{paths[0]}` is an absolute path, or climbs out with `..`"
            remedy = "Pass `security=ResourceSecurity(...)`, with `exempt_params` if that is meant to work."
            yield Hit(handler.method, message, partial(_exempt, handler, paths), remedy, unsafe=True)


def _exempt(handler: Handler, names: list[str], editor: Editor) -> None:
    security = editor.name("fastmcp.resources.ResourceSecurity", handler.method)
    add_options(handler, f"security={security}(exempt_params={{{', '.join(map(literal, names))}}})", editor)
