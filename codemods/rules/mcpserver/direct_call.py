"""`mcp.call_tool()` returns a `CallToolResult` now.

It used to return the content blocks, or a pair of them and the structured content. Tests index into that. The fix
passes the result through `unpack_tool_result()`, which gives the old shape.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.rule import Hit, rule
from codemods.rules.classes import FASTMCP

_MESSAGE = "`call_tool()` returns a `CallToolResult` now"


@rule("MCP204", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.method_calls(FASTMCP, "call_tool"):
        function, parent = project.function_of(call), project.parent(call)
        if function and function.name.value == "call_tool" and project.code(call).startswith("super("):
            continue
        runner = project.parent(parent) if isinstance(parent, cst.Arg) else None
        is_run = isinstance(runner, cst.Call) and project.code(runner.func).endswith(("run", "run_until_complete"))
        result = parent if isinstance(parent, cst.Await) else runner if is_run else None
        if result is None:
            yield Hit(call, _MESSAGE, remedy="Read `content` and `structured_content`.", severity="warning")
        elif not isinstance(project.parent(result), cst.Expr):
            yield Hit(call, _MESSAGE, partial(_unpack, result))
    for cls in project.subclasses(FASTMCP, "mcp.server.MCPServer"):
        for method in (each for each in cls.body.body if isinstance(each, cst.FunctionDef)):
            takes = len(method.params.params) + 9 * isinstance(method.params.star_arg, cst.Param)
            if takes < {"call_tool": 4, "get_prompt": 4, "read_resource": 3}.get(method.name.value, 0):
                remedy = "Add a `context=None` parameter, pass it to `super()`, and return the new result type."
                yield Hit(method, f"The SDK passes a context to `{method.name.value}()` now", remedy=remedy)


def _unpack(result: cst.CSTNode, editor: Editor) -> None:
    editor.wrap(result, "mcp_support.unpack_tool_result")
