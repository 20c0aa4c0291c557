"""The SDK's HTTP client is built on `httpx2` now, and yields two streams.

`streamable_http_client()` no longer yields a third item for the session id, and an `httpx` client or `httpx.Auth`
passed to a transport does not work with it. The fix drops an unused third item. Build clients from `httpx2`, which
has the API of `httpx`, and catch its exceptions around SDK calls. An HTTP error status arrives as an `MCPError`.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.flow import given_to, next_holders, readers
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.module import Span
from codemods.syntax.nodes import dotted
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_CONNECT = "mcp.client.streamable_http.streamable_http_client"
_TRANSPORTS = (_CONNECT, "mcp.client.streamable_http.streamablehttp_client", "mcp_support.http_streams")


@rule("MCP117", "http-client", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.calls_to(_CONNECT):
        for holder in _holders(project, call):
            yield from _third_item(holder, is_direct=tree.contains(holder, call) and not tree.inside(holder, cst.IfExp))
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


def _holders(project: Project, call: cst.Call) -> list[cst.CSTNode]:
    """The expressions that are this transport, or the streams that entering it gives."""
    unpacked = (each for each in tree.ancestors(call) if isinstance(_target(each), cst.Tuple))
    found: list[cst.CSTNode] = [call, *(each for each in unpacked if not isinstance(each, cst.Tuple))]
    for node in found:
        parent, following = tree.parent(node), list[cst.CSTNode | None]()
        if isinstance(target := _target(node), cst.Name):
            following += readers(target)
        elif isinstance(target, cst.Attribute):
            alike = tree.module_of(target).attributes(target.attr.value)
            following += (each for each in alike if dotted(each) == dotted(target) and not scopes.binder(each))
        elif isinstance(parent, cst.Yield) and (function := scopes.function_of(parent)):
            following += map(tree.call_of, project.mentions(function))
        elif isinstance(parent, cst.Attribute):
            following += [tree.call_of(parent)] * (parent.attr.value == "__aenter__")
        elif entering := given_to(node, "enter_async_context"):
            following.append(entering)
        elif not isinstance(parent, cst.Element):
            following += next_holders(project, node)
        found += [each for each in following if each and each not in found]
    return found


def _target(value: cst.CSTNode) -> cst.CSTNode | None:
    match tree.parent(value):
        case cst.WithItem(asname=cst.AsName(name=target)) | cst.AnnAssign(target=target):
            return target
        case cst.Assign(targets=[first, *_]):
            return first.target
    return None


def _third_item(streams: cst.CSTNode, *, is_direct: bool) -> Iterator[Hit]:
    if re.search(rf"\blen\({re.escape(tree.code(streams))}\)", tree.code(scopes.scope_of(streams))):
        return
    message = "`streamable_http_client()` yields two streams now"
    remedy = "Read `Mcp-Session-Id` in a response hook of your `http_client`."
    match _target(streams) or tree.parent(streams):
        case cst.Tuple(elements=[cst.Element(), cst.Element(), cst.Element(value=third)]) as target:
            if not isinstance(third, cst.Name) or (third.value != "_" and scopes.uses(third)):
                yield Hit(third, message, remedy=remedy)
            else:
                yield Hit(third, message, partial(_drop_third, target) if is_direct else partial(_star, third))
        case cst.Subscript(slice=[index]) as item if tree.code(index) in ("2", "-1"):
            yield Hit(item, message, remedy=remedy)


def _star(third: cst.Name, editor: Editor) -> None:
    """Another transport, which still gives three, may get here too."""
    editor.replace(third, f"*{third.value}")


def _drop_third(target: cst.Tuple, editor: Editor) -> None:
    second, third = (tree.span(each.value) for each in target.elements[1:])
    editor.replace_span(target, Span(second.end, third.end), "")
