"""`fastmcp` no longer hands on the caller's `Authorization` and `Cookie` headers.

`get_http_headers()` leaves them out, so a tool that has a fallback account acts as that account. 3.0 dropped
`authorization` and `content-type`, and 3.4.8 `cookie`. The fix names the ones that the code uses in `include`.

A server from `from_openapi()` or `from_fastapi()` no longer sends them to the API, which then sees an anonymous caller,
or the server's own account. The fix gives its HTTP client an `auth` from the project's `mcp_support.py` that sends them
again. That is reported where the client has an `auth` already.

In 2.x a `Client` that a tool made sent the caller's token to the other server. That is reported.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.editing.rewrites import literal, replace
from codemods.model.classes import is_test
from codemods.model.flow import keyed_access, reads_of
from codemods.model.usage import in_product, serves_http
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.sdks.fastmcp.generation import came_from, importers, ran_before
from codemods.sdks.fastmcp.objects import is_server
from codemods.sdks.fastmcp.servers import factory_calls
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_PROVIDER = "fastmcp.server.providers.openapi.OpenAPIProvider"
_HAS_LOGIN = re.compile(r"auth=|headers=|Stdio")
_FIRST_WITHOUT_COOKIES = "3.4.8"


@rule("MCP523", "request-headers", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for function in in_product(project, project.references("fastmcp.server.dependencies.get_http_headers")):
        call = tree.call_of(function)
        if call and (lost := _lost(project, call)):
            message = f"`get_http_headers()` now leaves out {', '.join(f'`{each}`' for each in lost)}"
            yield Hit(call, message, partial(_include, call, lost))
        elif isinstance(tree.parent(function), cst.Arg) and came_from(project, function) == 2:
            bound = f'lambda: {tree.code(function)}(include={{"authorization", "cookie"}})'
            yield Hit(function, "This now leaves out `authorization` and `cookie`", partial(replace, function, bound))
    apis = [each for each in factory_calls(project) if last_name(each.func).lower().endswith("api")]
    for call in (*apis, *project.calls_to(_PROVIDER)):
        if is_test(project, call) or "callers_" in tree.code(call):
            continue
        if came_from(project, call) == 2:
            yield _forwarding(project, call, "token", "mcp_support.callers_headers")
        elif ran_before(project, call, _FIRST_WITHOUT_COOKIES):
            yield _forwarding(project, call, "cookie", "mcp_support.callers_cookies")
    for call in project.calls_to("fastmcp.Client"):
        if is_test(project, call) or came_from(project, call) != 2 or _HAS_LOGIN.search(tree.code(call)):
            continue
        is_remote = call.args and not is_server(project, call.args[0].value)
        if is_remote and model_of(project).handlers_running(call) and serves_http(project, call):
            remedy = 'If it has to, give its transport `headers=get_http_headers(include={"authorization"})`.'
            yield Hit(call, "A client in a tool no longer sends the caller's token", remedy=remedy)


def _lost(project: Project, call: cst.Call) -> list[str]:
    major, everything, given = came_from(project, call), argument(call, "include_all", 0), argument(call, "include", 1)
    if major == 4 or (everything and project.constant(everything.value) is True):
        return []
    dropped = ["authorization", "content-type", "cookie"] if major == 2 and not given else ["cookie"]
    dropped = [each for each in dropped if not given or each not in tree.code(given).lower()]
    keys = [_key(project, each) for each in reads_of(call)]
    if None not in keys:
        return [each for each in dropped if each in keys]
    named = [each for each in dropped if each in tree.module_of(call).text.lower()]
    had_cookies = major == 2 or ran_before(project, call, _FIRST_WITHOUT_COOKIES)
    return [each for each in dropped if each in named or (had_cookies and each != "content-type")]


def _key(project: Project, headers: cst.CSTNode) -> str | None:
    """The header that is looked up, or the empty string for a test of truth. None if any may be read."""
    parent = tree.parent(headers)
    if isinstance(parent, cst.If | cst.UnaryOperation):
        return ""
    key: cst.CSTNode | None = None
    if isinstance(parent, cst.Subscript) and isinstance(index := parent.slice[0].slice, cst.Index):
        key = index.value
    elif isinstance(parent, cst.Attribute) and (call := tree.call_of(parent)) and call.args:
        key = call.args[0].value if keyed_access(call.args[0].value) else None
    name = project.constant(key) if key else None
    return name if isinstance(name, str) else None


def _include(call: cst.Call, names: list[str], editor: Editor) -> None:
    listed, given = ", ".join(map(literal, names)), argument(call, "include", 1)
    if given is None:
        editor.add_argument(call, f"include={{{listed}}}")
    elif isinstance(given.value, cst.Set):
        editor.extend([each.value for each in given.value.elements], [listed])
    else:
        editor.replace(given.value, f"{{*({editor.text(given.value)} or ()), {listed}}}")


def _forwarding(project: Project, call: cst.Call, what: str, auth: str) -> Hit:
    is_app = last_name(call.func) == "from_fastapi"
    given = argument(call, "httpx_client_kwargs") if is_app else argument(call, "client", 1)
    has_auth = given and any(
        "auth=" in each or '"auth"' in each for each in map(tree.code, project.sources(given.value))
    )
    fix: Fix | None = None
    if is_app and not has_auth:
        fix = partial(_configure_client, call, given, auth)
    elif given and not has_auth:
        fix = partial(_copy_client, given.value, auth)
    remedy = 'Set the header in the client\'s `auth`, from `get_http_headers(include={"authorization", "cookie"})`.'
    severity = "warning" if what == "cookie" and not fix else None
    return Hit(call.func, f"The caller's {what} is no longer sent to the API", fix, remedy, severity)  # type: ignore[arg-type]


def _configure_client(call: cst.Call, given: cst.Arg | None, auth: str, editor: Editor) -> None:
    item = f'"auth": {editor.name(auth, call)}'
    if given is None:
        editor.add_argument(call, f"httpx_client_kwargs={{{item}}}")
    elif isinstance(given.value, cst.Dict) and given.value.elements:
        editor.extend(given.value.elements, [item])
    else:
        editor.replace(given.value, f"{{{item}, **({editor.text(given.value)} or {{}})}}")


def _copy_client(client: cst.BaseExpression, auth: str, editor: Editor) -> None:
    editor.wrap(client, "mcp_support.with_auth", editor.name(auth, client))
