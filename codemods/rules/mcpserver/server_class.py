"""`FastMCP` is `MCPServer` now, which hides error text and takes other arguments.

A plain rename is not enough:

- When a tool raises, the model used to read the exception's text. It now gets only "Error executing tool".
- A plain `def` handler now runs on a worker thread, at the same time as others. A SQLite connection refuses that, and
  a counter loses updates.
- A resource template's values now arrive percent-decoded, so a handler that decodes them does it twice.
- The second positional argument is the title, no longer the instructions.
- `host`, `port` and the other HTTP settings are no longer the constructor's.

The fix writes `PortedServer`, a small subclass of `MCPServer`, into the project's `mcp_support.py`. Each of its
groups of methods keeps one old behaviour, and can be deleted on its own.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.syntax import argument
from codemods.rule import Hit, rule
from codemods.rules.classes import FASTMCP, HIGH_LEVEL, constructor_bindings
from codemods.rules.mcpserver.registrations import registrations
from codemods.rules.rewrites import remove

HTTP_OPTIONS = (
    *("host", "port", "sse_path", "message_path", "streamable_http_path", "json_response", "stateless_http"),
    *("event_store", "retry_interval", "max_request_body_size", "session_idle_timeout", "max_sessions"),
    "transport_security",
)
_POSITIONAL = (
    *("name", "instructions", "website_url", "icons", "auth_server_provider", "token_verifier"),
    *("event_store", "retry_interval"),
)
_MESSAGE = "`MCPServer` hides the text of a tool's exception, and runs plain `def` handlers on threads"
_OLD_SHAPE = re.compile(r"Dict\[|Content|EmbeddedResource|ResourceLink")


@rule("MCP201", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    bases = [each for each in project.references(FASTMCP) if _is_base(project, each)]
    calls = [call for call in project.constructions(FASTMCP) if not constructor_bindings(project, call)]
    calls += project.method_calls(FASTMCP, "__init__")
    features = set(_features(project)) if bases or calls else set()
    for base in bases:
        yield Hit(base, _MESSAGE, partial(_port, base, features))
    for call in calls:
        yield Hit(call, _MESSAGE, partial(_construct, call, features))
    for call in [*calls, *project.method_calls(HIGH_LEVEL, "run", "sse_app", "run_sse_async")]:
        for each in (each for each in call.args if each.keyword and each.keyword.value == "mount_path"):
            remedy = "Mount the app at that path in Starlette; the SDK reads the prefix from `root_path`."
            is_default = project.constant(each.value) == "/" or project.code(each.value) == "None"
            yield Hit(each, "`mount_path` is gone", partial(remove, each) if is_default else None, remedy)


def _is_base(project: Project, reference: cst.CSTNode) -> bool:
    parent = project.parent(reference)
    parent = project.parent(parent) if isinstance(parent, cst.Subscript) else parent
    return isinstance(parent, cst.Arg) and isinstance(project.parent(parent), cst.ClassDef)


def _features(project: Project) -> Iterator[str]:
    for kind, call, function in registrations(project):
        if kind != "tool":
            yield f"{kind}s"
        if kind == "resource" and (given := argument(call, "uri", 0)):
            uri = project.constant(given.value)
            if not isinstance(uri, str) or "{" in uri:
                yield "templates"
        if function is None or not function.asynchronous:
            yield "event_loop"
        returns = project.code(function.returns.annotation) if function and function.returns else ""
        if kind == "tool" and (function is None or _OLD_SHAPE.search(returns)):
            yield "output_schemas"


def _port(reference: cst.CSTNode, features: set[str], editor: Editor) -> None:
    editor.feature(*features)
    editor.replace(reference, editor.name("mcp_support.PortedServer", reference), override=True)


def _construct(call: cst.Call, features: set[str], editor: Editor) -> None:
    project = editor.project
    callee = call.func.value if isinstance(call.func, cst.Subscript) else call.func
    if project.refers_to(callee, FASTMCP):
        _port(callee, features, editor)
    positional = [each for each in call.args if not each.keyword and not each.star]
    keywords = dict(zip(positional, _POSITIONAL, strict=False)) | {e: e.keyword.value for e in call.args if e.keyword}
    http = {each: keyword for each, keyword in keywords.items() if keyword in HTTP_OPTIONS}
    unpacked = [each for each in call.args if each.star == "**"]
    for each in (each for each in positional[1:] if each not in http):
        editor.replace(each.value, f"{keywords[each]}={editor.text(each.value)}")
    if "name" not in keywords.values() and not any(each.star for each in call.args):
        editor.add_argument(call, 'name="FastMCP"')
    if http or any(each.star for each in call.args):
        editor.feature("http_options")
    if not http and not unpacked:
        return
    parts = [f"{keyword}={editor.text(each.value)}" for each, keyword in http.items()]
    parts += [f"**{editor.operand(each.value)}" for each in unpacked]
    for each in [*http, *unpacked]:
        editor.remove(each)
    opening = f"**{editor.name('mcp_support.group_http_options', call)}" if unpacked else ""
    opening = opening or f"http={editor.name('mcp_support.HttpOptions', call)}"
    editor.add_argument(call, f"{opening}({', '.join(parts)})")
