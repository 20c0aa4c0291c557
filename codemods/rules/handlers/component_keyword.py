"""A `fastmcp` tool, resource or prompt has lost a keyword.

| Before | After the fix |
|---|---|
| `enabled=False` | `server.disable(names=..., components=...)` |
| `exclude_args=["user"]` | The default becomes `Depends(lambda: default)`, which hides the parameter |
| `output_schema=False` | `output_schema=None` |

`serializer` is reported, and so is `exclude_args` on a function that other code calls, because that code would get the
`Depends` object as the default.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.editing.rewrites import is_none, remove, replace
from codemods.model.flow import mentions
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.handlers import MIXIN, handlers, selector
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, parameters
from codemods.syntax.project import Project


@rule("MCP508", "component-keyword", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        is_in_mixin = project.refers_to(handler.method, f"{MIXIN}.mcp_{handler.kind}")
        if (given := handler.option("enabled")) and not is_in_mixin:
            remedy = "Call `disable(names={...})` on the server."
            yield Hit(given, f"A {handler.kind} no longer takes `enabled`", _enabling(project, handler, given), remedy)
        if given := handler.option("exclude_args"):
            remedy = "Give each of these parameters a `Depends(...)` default, from `fastmcp.dependencies`."
            yield Hit(given, "A tool no longer takes `exclude_args`", _excluding(project, handler, given), remedy)
        if given := handler.option("serializer"):
            fix = partial(remove, given) if is_none(given.value) else None
            yield Hit(
                given, "A tool no longer takes `serializer`", fix, "Return a `ToolResult` with the text you want."
            )
        if (given := handler.option("output_schema")) and tree.code(given.value) == "False":
            yield Hit(given, "No output schema is spelled `None` now", partial(replace, given.value, "None"))


def _enabling(project: Project, handler: Handler, given: cst.Arg) -> Fix | None:
    if tree.code(given.value) in ("True", "None"):
        return partial(remove, given)
    statement = tree.statement(given)
    is_own_statement = handler.decorator or scopes.scope_of(given) is scopes.scope_of(statement)
    if handler.server and is_own_statement and selector(project, handler):
        return partial(_disable, handler, given)
    return None


def _disable(handler: Handler, given: cst.Arg, editor: Editor) -> None:
    project = editor.project
    assert handler.server
    code = f"{editor.operand(handler.server)}.disable({selector(project, handler)})"
    if tree.code(given.value) != "False":
        code = f"if not {editor.operand(given.value)}:\n    {code}"
    editor.remove(given)
    gap = "\n\n" if isinstance(scopes.scope_of(given), cst.Module) else "\n"
    editor.insert_after(given, gap + code if handler.decorator else code)


def _excluding(project: Project, handler: Handler, given: cst.Arg) -> Fix | None:
    if is_none(given.value):
        return partial(remove, given)
    listed, function = project.sources(given.value), handler.function
    if function is None or len(listed) != 1 or not isinstance(listed[0], cst.List | cst.Tuple):
        return None
    names = {project.constant(each.value) for each in listed[0].elements}
    defaults = [each.default for each in parameters(function) if each.name.value in names and each.default]
    is_shared = any(each is not handler.passed for each in mentions(project, function))
    is_described = any(isinstance(each, cst.Call) and last_name(each.func) == "Field" for each in defaults)
    return None if len(defaults) != len(names) or is_shared or is_described else partial(_inject, given, defaults)


def _inject(given: cst.Arg, defaults: list[cst.BaseExpression], editor: Editor) -> None:
    editor.remove(given)
    for default in defaults:
        editor.replace(
            default, f"{editor.name('fastmcp.dependencies.Depends', default)}(lambda: {editor.text(default)})"
        )
