"""`fastmcp` checks the `Host` and `Origin` headers when `run()` serves HTTP on a loopback address.

That stops DNS rebinding. It also refuses a reverse proxy or a tunnel on the same machine that passes the public host
name on, and a web page of another origin. 2.x, and 3.x up to 3.4.13, served those.

For a project on such a version the fix keeps them served, with `accept_any_host()` from the project's `mcp_support.py`.
Better: delete that call, and pass `allowed_hosts=["mcp.example.com"]` to `run()` if there is a proxy. Where the project
may be on a later 3.x, which has the check, it stays on and this is a warning.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_test
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.sdks.fastmcp.objects import server_calls
from codemods.sdks.fastmcp.servers import made_by
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_ACCEPT = "mcp_support.accept_any_host"
_LOOPBACK = ("127.0.0.1", "localhost", "::1", None)
_CHOICES = ("allowed_hosts", "host_origin_protection")
_MESSAGE = "On a loopback address, requests for any other host name are now refused"


@rule("MCP520", "host-check", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call, method in server_calls(project, "run", "run_async", "run_http_async", "run_sse_async"):
        major = came_from(project, call)
        if major == 4 or is_test(project, call) or not _may_serve_loopback(project, call, method):
            continue
        if any(tree.module_of(each) is tree.module_of(call) for each in project.calls_to(_ACCEPT)):
            continue
        if major == 2 or ran_before(project, call, "3.4.14"):
            yield Hit(method, _MESSAGE, partial(_accept, call))
        else:
            remedy = "Behind a reverse proxy, pass its host name in `allowed_hosts`."
            yield Hit(method, f"{_MESSAGE}, unlike before 3.4.14", remedy=remedy, severity="warning")


def _may_serve_loopback(project: Project, call: cst.Call, method: cst.Attribute) -> bool:
    transport, has_more = argument(call, "transport", 0), any(each.star for each in call.args)
    is_http = project.constant(transport.value) != "stdio" if transport else has_more
    branch = tree.enclosing(call, cst.If)
    if transport and branch and tree.contains(branch.body, call):
        is_http &= tree.code(branch.test).replace("'", '"') != f'{tree.code(transport.value)} == "stdio"'
    hosts = filter(None, (argument(each, "host") for each in (call, *made_by(project, method.value))))
    is_loopback = next((project.constant(each.value) for each in hosts), None) in _LOOPBACK
    is_chosen = any(argument(call, each) for each in _CHOICES)
    return (is_http or method.attr.value not in ("run", "run_async")) and is_loopback and not is_chosen


def _accept(call: cst.Call, editor: Editor) -> None:
    editor.insert_before(call, f"{editor.name(_ACCEPT, call)}()")
    editor.on_deploy(
        "Set FASTMCP_HTTP_HOST_ORIGIN_PROTECTION=auto unless a reverse proxy or a tunnel reaches the server."
    )
