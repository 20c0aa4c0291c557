"""`LATEST_PROTOCOL_VERSION` is a revision that has no handshake now.

Code written for the old SDK uses it in `initialize`, where 2026-07-28 is not valid. The fix uses
`LATEST_HANDSHAKE_VERSION`, which has the old value.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.versions import era
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project


@rule("MCP116", "latest-version", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for module in project.modules:
        for name in module.names("LATEST_PROTOCOL_VERSION") if era(project, module.path) == "legacy" else ():
            parent = tree.parent(name)
            use = parent if isinstance(parent, cst.Attribute) else name
            is_read = use is not name or scopes.is_use(name)
            if is_read and any(each.startswith("mcp") for each in project.qualified(use)):
                yield Hit(use, "`LATEST_PROTOCOL_VERSION` is 2026-07-28 now", partial(_handshake_version, use))


def _handshake_version(use: cst.CSTNode, editor: Editor) -> None:
    editor.replace(use, editor.name("mcp.types.version.LATEST_HANDSHAKE_VERSION", use))
