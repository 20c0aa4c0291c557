"""`mcp.call_tool()` returns a `CallToolResult` now.

It used to return the content blocks, or a pair of them and the structured content. Tests index into that. The fix
passes the result through `unpack_tool_result()`, which gives the old shape.

An override of `call_tool()`, `get_prompt()` or `read_resource()` is now handed a context too. The fix adds the
parameter if the override only passes the result on. One that builds or reads a result is reported, and so is a
function that is assigned in place of such a method and cannot take the context.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import FASTMCP, HIGH_LEVEL, is_a, is_test
from codemods.model.flow import given_to
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_MESSAGE = "`call_tool()` returns a `CallToolResult` now"
_TAKES = {"call_tool": 3, "get_prompt": 3, "read_resource": 2}
_PATCHED = (*HIGH_LEVEL, *(f"mcp.server.{package}.tools.ToolManager" for package in ("fastmcp", "mcpserver")))


@rule("MCP204", "direct-call", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.method_calls(FASTMCP, "call_tool"):
        function, parent = scopes.function_of(call), tree.parent(call)
        if function and function.name.value == "call_tool" and tree.code(call).startswith("super("):
            continue
        runner = given_to(call)
        is_run = runner and tree.code(runner.func).endswith(("run", "run_until_complete"))
        result = parent if isinstance(parent, cst.Await) else runner if is_run else None
        if result is None:
            yield Hit(call, _MESSAGE, remedy="Read `content` and `structured_content`.", severity="warning")
        elif not isinstance(tree.parent(result), cst.Expr):
            yield Hit(call, _MESSAGE, partial(_unpack, result))
    for owner, name, position in (("ToolManager", "call_tool", 2), ("Tool", "run", 1)):
        for call in project.method_calls(f"mcp.server.fastmcp.tools.{owner}", name):
            if not argument(call, "context", position) and not any(each.star for each in call.args):
                yield Hit(call, f"`{owner}.{name}()` needs a context now", partial(_give_context, call))
    for cls in project.subclasses(FASTMCP, "mcp.server.MCPServer"):
        for method in (each for each in cls.body.body if isinstance(each, cst.FunctionDef)):
            takes = len(method.params.params) + 9 * isinstance(method.params.star_arg, cst.Param)
            if takes <= _TAKES.get(method.name.value, -1):
                remedy = "Add a `context=None` parameter, pass it to `super()`, and return the new result type."
                fix = partial(_pass_context, method) if _only_delegates(method) else None
                yield Hit(method, f"The SDK passes a context to `{method.name.value}()` now", fix, remedy)
    for patched in project.attributes_in(project.matching(rb"\.(?:call_tool|get_prompt|read_resource) ="), *_TAKES):
        value, name = scopes.assigned(patched), patched.attr.value
        is_ours = value and (is_a(project, patched.value, *_PATCHED) or last_name(patched.value) == "_tool_manager")
        for stand_in in project.definitions(value) if value and is_ours and not is_test(project, patched) else ():
            given = getattr(stand_in, "params", None)
            if given and len(given.params) < _TAKES[name] and not isinstance(given.star_arg, cst.Param):
                remedy = "Take the context after the other arguments, pass it on, and return the new result type."
                yield Hit(patched, f"The SDK passes a context to `{name}()` now", remedy=remedy)


def _delegations(method: cst.FunctionDef) -> list[cst.Call]:
    calls = tree.inside(method, cst.Call)
    return [each for each in calls if tree.code(each.func) == f"super().{method.name.value}"]


def _only_delegates(method: cst.FunctionDef) -> bool:
    """Whether an override returns what the SDK's method returns, and never looks into it."""
    results = [tree.parent(each) for each in _delegations(method)]
    passed_on: set[cst.CSTNode | None] = set(results)
    for result in results:
        holder = tree.parent(result) if isinstance(result, cst.Await) else None
        if isinstance(holder, cst.Assign) and isinstance(name := holder.targets[0].target, cst.Name):
            is_only = scopes.lookup(name.value, name) == [name]
            if not is_only or not all(isinstance(tree.parent(use), cst.Return) for use in scopes.uses(name)):
                return False
            passed_on.update(scopes.uses(name))
        elif not isinstance(holder, cst.Return):
            return False
    returns = tree.inside(method, cst.Return)
    return bool(results) and not tree.names_in(method, "context") and all(each.value in passed_on for each in returns)


def _pass_context(method: cst.FunctionDef, editor: Editor) -> None:
    context = editor.name("mcp.server.mcpserver.Context", method)
    editor.add_parameter(method, f"context: {context} | None = None", last=True)
    for call in _delegations(method):
        editor.add_argument(call, "context=context")
    if method.returns:
        editor.replace(method.returns.annotation, editor.name("typing.Any", method))


def _give_context(call: cst.Call, editor: Editor) -> None:
    editor.add_argument(call, f"context={editor.name('mcp.server.mcpserver.Context', call)}()")


def _unpack(result: cst.CSTNode, editor: Editor) -> None:
    editor.wrap(result, "mcp_support.unpack_tool_result")
