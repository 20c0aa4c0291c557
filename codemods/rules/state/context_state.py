"""`ctx.set_state` carries a value from one request to a later one.

`fastmcp` 3 kept these values for the session. For a Modern client, `fastmcp` 4 keeps them for one request, so a later
`ctx.get_state` returns `None`. A value that middleware sets for the handler of the same request is not affected.

Take a `session: UserSession` parameter for state that belongs to the authenticated user. Without authentication, add
`SessionProvider()` and take a `session_id: SessionId` argument. Both are in `fastmcp.server.sessions`.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import in_product, is_decorated
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_HANDLERS = ("tool", "resource", "prompt")


@rule("MCP603", "context-state", "error", "manual", one_instance=True)
def check(project: Project) -> Iterator[Hit]:
    reads = _accesses(project, "get_state")
    for write, key in _accesses(project, "set_state"):
        writer = scopes.function_of(write)
        if writer is None or argument(write, "serializable"):
            continue
        same = [read for read, other in reads if other == key]
        if writer.name.value == "on_initialize":
            is_carried = bool(same)
        else:
            is_handler = is_decorated(writer, *_HANDLERS)
            is_carried = is_handler and any(_is_later_request(write, read) for read in same)
        if is_carried:
            yield Hit(
                write,
                f"The state under {key} is read by a later request, and a Modern request starts with none",
                remedy="Keep it in a `UserSession`, or under a `SessionId` argument, from `fastmcp.server.sessions`.",
            )


def _accesses(project: Project, method: str) -> list[tuple[cst.Call, str]]:
    found = []
    for attribute in in_product(project, project.attributes(method)):
        call, owner = tree.call_of(attribute), attribute.value
        is_context = project.is_instance(owner, "fastmcp.Context") or last_name(owner) == "fastmcp_context"
        if call and is_context and (key := argument(call, "key", 0)):
            constant = project.constant(key.value)
            found.append((call, f"`{tree.code(key.value)}`" if constant is None else repr(constant)))
    return found


def _is_later_request(write: cst.Call, read: cst.Call) -> bool:
    reader = scopes.function_of(read)
    if reader is scopes.function_of(write):
        return tree.span(read).end <= tree.span(write).end
    return is_decorated(reader, *_HANDLERS)
