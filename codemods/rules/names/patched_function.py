"""The project replaces a function of the SDK that now takes or returns something else.

The patch still applies, so nothing fails at start-up. But a wrapper around `FuncMetadata.convert_result` that expects a
pair now gets a `CallToolResult`, and passes it by. Port the replacement to the new signature, or use a public hook,
and then add `# migrate: ignore[MCP123]`.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import was_legacy
from codemods.model.usage import in_product
from codemods.rule import Hit, rule
from codemods.surface.successors import current_name
from codemods.surface.tables import Signature, surface
from codemods.syntax import tree
from codemods.syntax.nodes import dotted
from codemods.syntax.project import Project

_SETS_A_MEMBER = r"\.(?<!\bself\.)\s*\w+[\s)]*=(?!=)"


@rule("MCP123", "patched-function", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    targets = (each.target for module in project.modules for each in module.near(cst.AssignTarget, _SETS_A_MEMBER))
    patched = (each for each in targets if isinstance(each, cst.Attribute) and dotted(each.value) not in ("", "self"))
    for target in in_product(project, patched):
        for owner in (each for each in project.qualified(target.value) if each.startswith("mcp.")):
            old_owner = owner.replace(".mcpserver", ".fastmcp").replace("MCPServer", "FastMCP")
            old = _signature("mcp1", old_owner, target.attr.value)
            new = _signature("mcp2", current_name(owner) or owner, target.attr.value)
            if old and new and _differ(old, new) and was_legacy(project, target):
                message = f"`{tree.code(target)}` takes or returns something else now"
                yield Hit(target, message, remedy="Port the replacement, or use a public hook.", last_resort=True)


def _signature(release: str, owner: str, name: str) -> Signature | None:
    return surface(release).method(owner, name) or surface(release).function(f"{owner}.{name}")


def _differ(old: Signature, new: Signature) -> bool:
    was, now = ({name.rpartition(".")[2] for name, *_ in each.returns} for each in (old, new))
    return (old.parameters, old.is_async, was) != (new.parameters, new.is_async, now)
