"""The SDK's HTTP client is built on `httpx2` now, and yields two streams.

`streamable_http_client()` no longer yields a third item for the session id, and an `httpx` client or `httpx.Auth`
passed to a transport does not work with it. The fix drops an unused third item. Build clients from `httpx2`, which
has the API of `httpx`, and catch its exceptions around SDK calls. An HTTP error status arrives as an `MCPError`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.module import Span
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_CONNECT = "mcp.client.streamable_http.streamable_http_client"
_TRANSPORTS = (_CONNECT, "mcp.client.streamable_http.streamablehttp_client", "mcp_support.http_streams")


@rule("MCP117", "http-client", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.calls_to(_CONNECT):
        item = tree.enclosing(call, cst.WithItem)
        assignment = tree.enclosing(call, cst.Assign)
        target = item.asname.name if item and item.asname else assignment.targets[0].target if assignment else None
        if isinstance(target, cst.Tuple) and len(target.elements) == 3 and isinstance(target.elements[2], cst.Element):
            third, message = target.elements[2].value, "`streamable_http_client()` yields two streams now"
            if isinstance(third, cst.Name) and (third.value == "_" or not scopes.uses(third)):
                yield Hit(third, message, partial(_drop_third, target))
            else:
                yield Hit(third, message, remedy="Read `Mcp-Session-Id` in a response hook of your `http_client`.")
    for call in project.calls_to(*_TRANSPORTS, "mcp.client.sse.sse_client"):
        attempts = (each for each in tree.ancestors(call) if isinstance(each, cst.Try | cst.TryStar))
        for attempt in (each for each in attempts if tree.contains(each.body, call)):
            caught = [each.type for each in attempt.handlers if each.type]
            is_ported = any(word in tree.code(each) for each in caught for word in ("httpx2.", "MCPError", "McpError"))
            for kind in caught if not is_ported and "httpx." not in tree.code(attempt.body) else ():
                if "httpx." in tree.code(kind):
                    remedy = "Catch `MCPError` for a status, and the errors of `httpx2` for the network."
                    yield Hit(kind, "The SDK's transports no longer raise the errors of `httpx`", remedy=remedy)
        for each in call.args:
            classes = [value.cls for value in project.values(each.value) if isinstance(value, Instance)]
            if any(str(base).startswith("httpx.") for cls in classes for base in project.lineage(cls)):
                yield Hit(each, "The SDK's transports need `httpx2` objects now", remedy="Build this from `httpx2`.")


def _drop_third(target: cst.Tuple, editor: Editor) -> None:
    second, third = (tree.span(each.value) for each in target.elements[1:])
    editor.replace_span(target, Span(second.end, third.end), "")
