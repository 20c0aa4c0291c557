"""HTTP requests are limited to 4 MiB, and sessions to 30 idle minutes.

The SDK answers a larger request with HTTP 413 since `mcp` 1.29, and ends idle sessions since 1.30. Where a pin or a
lock file holds the project to an earlier release, the fix lifts these limits on the transports that it builds. Put
them back once you know that your clients stay within them. For `FastMCP`, see MCP202.

Where the release in use is not known, a tool that takes the content of a file gets a note. Base64 adds a third, so the
largest file that fits is about 3 MiB. It is an error in a `fastmcp` application that locks an earlier `mcp`, as
its `run()` cannot lift the limit.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.usage import first_in_each_module, in_product, product_modules, serves_http
from codemods.model.versions import is_held_before
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument, is_decorated, parameters
from codemods.syntax.project import Project

_CONTENT = re.compile(r"(\w+_)?(base64|b64)(_\w+)?|(file|image|audio|video|pdf)_(bytes|data|contents?)")
_MANAGER = "mcp.server.streamable_http_manager.StreamableHTTPSessionManager"
_LIMITS = (
    ("max_request_body_size", "1.29", (_MANAGER, "mcp.server.sse.SseServerTransport")),
    ("session_idle_timeout", "1.30", (_MANAGER,)),
    ("max_sessions", "1.30", (_MANAGER,)),
)


@rule("MCP619", "body-limit", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for keyword, release, transports in _LIMITS:
        for call in in_product(project, project.calls_to(*transports)):
            is_given = argument(call, keyword) or any(each.star for each in call.args)
            is_moot = keyword != "max_request_body_size" and _is_stateless(project, call)
            if keyword == "max_request_body_size" and project.refers_to(call.func, _MANAGER):
                is_moot = is_held_before(project, call, "mcp", "1.11")  # It had this limit then, too.
            if not is_given and not is_moot and is_held_before(project, call, "mcp", release):
                yield Hit(call, f"`{keyword}` sets a limit by default now", partial(_lift, call, keyword))
    if product_modules(project, "max_request_body_size"):
        return
    uploads = [
        parameter.name
        for module in product_modules(project, ".tool")
        for function in module.nodes(cst.FunctionDef)
        if is_decorated(function, "tool")
        for parameter in parameters(function)
        if _holds_a_file(parameter) and serves_http(project, function)
    ]
    for name, more in first_in_each_module(project, uploads):
        message = f"`{name.value}` holds a file, and a request over 4 MiB gets HTTP 413{more}"
        is_standalone = b"from fastmcp" in tree.module_of(name).data
        if is_standalone and is_held_before(project, name, "mcp", "1.29"):
            yield Hit(name, message, remedy="Serve `http_app(max_request_body_size=...)`.")
        else:
            yield Hit(name, message, remedy="If callers send more, set `max_request_body_size`.", severity="info")


def _is_stateless(project: Project, call: cst.Call) -> bool:
    return bool((given := argument(call, "stateless")) and project.constant(given.value))


def _lift(call: cst.Call, keyword: str, editor: Editor) -> None:
    unlimited = f"{editor.name('sys', call)}.maxsize" if keyword == "max_request_body_size" else "None"
    editor.add_argument(call, f"{keyword}={unlimited}")


def _holds_a_file(parameter: cst.Param) -> bool:
    annotation = tree.code(parameter.annotation.annotation) if parameter.annotation else ""
    kind = re.sub(r"^Annotated\[\s*", "", annotation)
    return kind.startswith("bytes") or (bool(_CONTENT.fullmatch(parameter.name.value)) and not kind.startswith("bool"))
