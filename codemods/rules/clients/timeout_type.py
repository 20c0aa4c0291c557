"""A client's timeout is a number of seconds now, not a `timedelta`.

A `timedelta` raises `TypeError` at the first request. The fix passes seconds. A timeout also has a new error code,
-32001 in place of 408, so a comparison with the old one is rewritten too.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CLIENT_SESSION, is_unported
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_PARAMETERS = "mcp.client.session_group"


@rule("MCP114", "timeout-type", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    sessions = (CLIENT_SESSION, "mcp.ClientSessionGroup")
    reading = [*project.constructions(CLIENT_SESSION), *project.method_calls(sessions, "call_tool")]
    found = [argument(call, "read_timeout_seconds", 2) for call in reading]
    for call in project.method_calls((CLIENT_SESSION, "mcp.ServerSession"), "send_request"):
        found.append(argument(call, "request_read_timeout_seconds", 2))
    for call in project.calls_to(f"{_PARAMETERS}.StreamableHttpParameters", f"{_PARAMETERS}.ClientSessionParameters"):
        found += [argument(call, name) for name in ("timeout", "sse_read_timeout", "read_timeout_seconds")]
    for each in filter(None, found):
        if _is_duration(project, each.value):
            yield Hit(each, "A timeout is a number of seconds now", partial(_to_seconds, each.value))
    for code in project.attributes("code"):
        comparison = tree.parent(code)
        if isinstance(comparison, cst.Comparison) and project.is_instance(code.value, "mcp.types.ErrorData"):
            old = comparison.comparisons[0].comparator
            is_http = tree.code(old).endswith(("codes.REQUEST_TIMEOUT", "HTTPStatus.REQUEST_TIMEOUT"))
            if is_http or project.constant(old) == 408:
                yield Hit(old, "A timeout has the code -32001 now, not 408", partial(_new_code, old))


def _is_duration(project: Project, node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Call) and last_name(node.func) in ("seconds", "total_seconds", "timedelta"):
        return last_name(node.func) == "timedelta"
    classes = {each.cls for each in project.values(node) if isinstance(each, Instance)}
    return "datetime.timedelta" in classes or (not classes and last_name(node) != "None" and is_unported(project, node))


def _to_seconds(node: cst.BaseExpression, editor: Editor) -> None:
    if not isinstance(node, cst.Call) or last_name(node.func) != "timedelta":
        editor.wrap(node, "mcp_support.seconds")
    elif len(node.args) == 1 and last_name(node.args[0].keyword) == "seconds":
        editor.replace(node, editor.text(node.args[0].value))
    else:
        editor.replace(node, f"{editor.text(node)}.total_seconds()")


def _new_code(old: cst.CSTNode, editor: Editor) -> None:
    editor.replace(old, editor.name("mcp.types.REQUEST_TIMEOUT", old))
