"""`FastMCP` is `MCPServer` now, which hides error text and takes other arguments.

A plain rename is not enough:

- When a tool raises, the model used to read the exception's text. It now gets only "Error executing tool".
- A plain `def` handler now runs on a worker thread, at the same time as others. A SQLite connection refuses that, and
  a counter loses updates.
- A resource template's values now arrive percent-decoded, so a handler that decodes them does it twice.
- The second positional argument is the title, no longer the instructions.
- `host`, `port` and the other HTTP settings are no longer the constructor's.

The fix writes `PortedServer`, a small subclass of `MCPServer`, into the project's `mcp_support.py`. Each of its
bases keeps one old behaviour, and can be deleted on its own.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import remove
from codemods.model.classes import FASTMCP, HIGH_LEVEL, constructor_bindings
from codemods.rule import Hit, rule
from codemods.sdks.mcpserver import HTTP_OPTIONS, handlers
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_POSITIONAL = (
    *("name", "instructions", "website_url", "icons", "auth_server_provider", "token_verifier"),
    *("event_store", "retry_interval"),
)
_MESSAGE = "`MCPServer` hides the text of a tool's exception, and runs plain `def` handlers on threads"
_OLD_SHAPE = re.compile(r"Dict\[|Content|EmbeddedResource|ResourceLink")


@rule("MCP201", "server-class", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    bases = [each for each in project.references(FASTMCP) if _is_base(each)]
    calls = [call for call in project.constructions(FASTMCP) if not constructor_bindings(project, call)]
    calls += project.method_calls(FASTMCP, "__init__")
    mixins = set(_mixins(project)) if bases or calls else set()
    for base in bases:
        yield Hit(base, _MESSAGE, partial(_port, base, mixins))
    for call in calls:
        yield Hit(call, _MESSAGE, partial(_construct, call, mixins))
    for call in [*calls, *project.method_calls(HIGH_LEVEL, "run", "sse_app", "run_sse_async")]:
        for each in (each for each in call.args if each.keyword and each.keyword.value == "mount_path"):
            remedy = "Mount the app at that path in Starlette; the SDK reads the prefix from `root_path`."
            is_default = project.constant(each.value) == "/" or tree.code(each.value) == "None"
            yield Hit(each, "`mount_path` is gone", partial(remove, each) if is_default else None, remedy)


def _is_base(reference: cst.CSTNode) -> bool:
    parent = tree.parent(reference)
    parent = tree.parent(parent) if isinstance(parent, cst.Subscript) else parent
    return isinstance(parent, cst.Arg) and isinstance(tree.parent(parent), cst.ClassDef)


def _mixins(project: Project) -> Iterator[str]:
    for handler in handlers(project):
        kind, call, function = handler.kind, handler.call, handler.as_written
        if kind != "tool":
            yield f"Explains{kind.title()}Errors"
        if kind == "resource" and call and (given := argument(call, "uri", 0)):
            uri = project.constant(given.value)
            if not isinstance(uri, str) or "{" in uri:
                yield "KeepsTemplateValues"
        if function is None or not function.asynchronous:
            yield "RunsOnEventLoop"
        returns = tree.code(function.returns.annotation) if function and function.returns else ""
        if kind == "tool" and (function is None or _OLD_SHAPE.search(returns)):
            yield "KeepsOutputSchemas"


def _port(reference: cst.CSTNode, mixins: set[str], editor: Editor) -> None:
    editor.mix_in(*mixins)
    editor.replace(reference, editor.name("mcp_support.PortedServer", reference), override=True)


def _construct(call: cst.Call, mixins: set[str], editor: Editor) -> None:
    project = editor.project
    callee = call.func.value if isinstance(call.func, cst.Subscript) else call.func
    if project.refers_to(callee, FASTMCP):
        _port(callee, mixins, editor)
    positional = [each for each in call.args if not each.keyword and not each.star]
    keywords = dict(zip(positional, _POSITIONAL, strict=False)) | {e: e.keyword.value for e in call.args if e.keyword}
    http = {each: keyword for each, keyword in keywords.items() if keyword in HTTP_OPTIONS}
    unpacked = [each for each in call.args if each.star == "**"]
    for each in (each for each in positional[1:] if each not in http):
        editor.replace(each.value, f"{keywords[each]}={editor.text(each.value)}")
    if "name" not in keywords.values() and not any(each.star for each in call.args):
        editor.add_argument(call, 'name="FastMCP"')
    if http or any(each.star for each in call.args):
        editor.mix_in("ServesWithHttpOptions")
    if not http and not unpacked:
        return
    parts = [f"{keyword}={editor.text(each.value)}" for each, keyword in http.items()]
    parts += [f"**{editor.operand(each.value)}" for each in unpacked]
    for each in [*http, *unpacked]:
        editor.remove(each)
    opening = f"**{editor.name('mcp_support.group_http_options', call)}" if unpacked else ""
    opening = opening or f"http={editor.name('mcp_support.HttpOptions', call)}"
    editor.add_argument(call, f"{opening}({', '.join(parts)})")
