"""`fastmcp` 4 refuses a resource URI whose parameter is an absolute path, or has a `..` segment.

The handler never runs, and the client is told that the resource was not found. This is reported for templates with a
wildcard, or with a parameter named like a path.

The fix does not turn a security check off for you. If such values are meant to work, pass
`security=ResourceSecurity(exempt_params={"path"})`, from `fastmcp.resources`, and check the path in the handler.
"""

import re
from collections.abc import Iterator

from codemods.model.classes import is_test
from codemods.model.handlers import given_name
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import is_native
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.servers import servers_of
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_PATH = re.compile(r"\{(\w+(?=\*)|\w*(?:path|dir|directory|folder))\*?\}")


@rule("MCP518", "screened-path", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        given = given_name(handler) if handler.kind == "resource" and not handler.option("security") else None
        template = project.constant(given.value) if given else None
        match = _PATH.search(template) if isinstance(template, str) else None
        if not given or not match or is_test(project, given) or is_native(project, given):
            continue
        if not any(argument(each, "resource_security") for each in servers_of(project, handler)):
            message = f"A read is now refused if `{match[1]}` is an absolute path or has a `..` segment"
            yield Hit(
                given, message, remedy="If that is meant to work, exempt it with `security=ResourceSecurity(...)`."
            )
