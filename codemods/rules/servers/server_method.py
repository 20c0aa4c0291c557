"""A method of the `fastmcp` server is gone, or answers differently.

| Before | After the fix |
|---|---|
| `get_tools()` and its like | The same dict, from `list_tools()` and its like, without disabled components |
| `get_tool(key=...)` and its like | The key by position |
| `remove_tool()` | `local_provider.remove_tool()` |
| `add_tool_transformation(name, config)` | `add_transform(ToolTransform({name: config}))` |
| `add_tool(function, name=...)` | `tool(function, name=...)` |
| `sse_app()`, `streamable_http_app()` | `http_app()` |
| `run_sse_async()`, `run_streamable_http_async()` | `run_http_async()` |

Code that catches `NotFoundError` is reported: `get_tool()` and its like now return `None`, and `remove_tool()` raises
`KeyError`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import replace, to_function
from codemods.model.flow import catchers, reads_of
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.objects import is_probed, server_calls
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_LISTS = {
    "get_tools": ("tool", "tool.name", "tools_by_name"),
    "get_prompts": ("prompt", "prompt.name", "prompts_by_name"),
    "get_resources": ("resource", "str(resource.uri)", "resources_by_uri"),
    "get_resource_templates": ("template", "template.uri_template", "templates_by_uri"),
}
_LOOKUPS = {"get_tool": "name", "get_prompt": "name", "get_resource": "uri", "get_resource_template": "uri"}
_TRANSPORTS = {
    "sse_app": ("http_app", "sse"),
    "streamable_http_app": ("http_app", ""),
    "run_sse_async": ("run_http_async", "sse"),
    "run_streamable_http_async": ("run_http_async", ""),
}


@rule("MCP506", "server-method", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call, method in server_calls(project, *_LISTS, *_TRANSPORTS, "remove_tool", "add_tool_transformation"):
        if not is_probed(method):
            yield _removed(project, call, method)
    for call, method in server_calls(project, *_LOOKUPS):
        name = method.attr.value
        if (key := argument(call, "key")) and key.keyword:
            yield Hit(key, f"`{name}()` takes `{_LOOKUPS[name]}` now", partial(replace, key.keyword, _LOOKUPS[name]))
        if _expects_not_found(project, call) and not _is_tested(call):
            message = f"`{name}()` returns `None` now, where it raised `NotFoundError`"
            yield Hit(call, message, remedy="Test the result for `None`.")
    for call, method in server_calls(project, "add_tool", "add_prompt"):
        if len(call.args) > 1 and all(each.keyword for each in call.args[1:]) and not call.args[0].keyword:
            kind = method.attr.value.removeprefix("add_")
            yield Hit(call, f"`add_{kind}()` takes no options now", partial(replace, method.attr, kind))


def _removed(project: Project, call: cst.Call, method: cst.Attribute) -> Hit:
    name = method.attr.value
    hit = partial(Hit, call, f"`FastMCP.{name}()` is gone")
    if name in _LISTS:
        return hit(partial(_list, call, method))
    if name in _TRANSPORTS:
        is_plain = all(last_name(each.keyword) not in ("", "message_path") for each in call.args)
        return hit(partial(_serve, call, method) if is_plain else None, f"Call `{_TRANSPORTS[name][0]}()`.")
    if name == "remove_tool":
        fix = None if _expects_not_found(project, call) else partial(replace, method.attr, "local_provider.remove_tool")
        return hit(fix, "Call `local_provider.remove_tool()`, and catch `KeyError` in place of `NotFoundError`.")
    tool, config = argument(call, "tool_name", 0), argument(call, "transformation", 1)
    fix = partial(_transform, call, method, tool, config) if tool and config else None
    return hit(fix, "Call `add_transform(ToolTransform({name: config}))`.")


def _expects_not_found(project: Project, call: cst.Call) -> bool:
    return any(project.refers_to(each, "fastmcp.exceptions.NotFoundError") for each in catchers(call))


def _is_tested(call: cst.Call) -> bool:
    tests = (cst.Comparison, cst.If, cst.IfExp, cst.UnaryOperation, cst.BooleanOperation, cst.Assert, cst.NamedExpr)
    awaited = tree.parent(call) or call
    return any(isinstance(tree.parent(each), tests) for each in [awaited, *reads_of(awaited)])


def _list(call: cst.Call, method: cst.Attribute, editor: Editor) -> None:
    item, key, function = _LISTS[method.attr.value]
    awaited = tree.parent(call)
    if not isinstance(awaited, cst.Await) or tree.enclosing(call, cst.FormattedString):
        to_function(call, f"mcp_support.{function}", method.value, editor)
        return
    listing = f"{editor.operand(method.value)}.list_{method.attr.value.removeprefix('get_')}(run_middleware=False)"
    span = tree.module_of(call).span(awaited, parentheses=True)
    editor.replace_span(call, span, f"{{{key}: {item} for {item} in await {listing}}}")


def _serve(call: cst.Call, method: cst.Attribute, editor: Editor) -> None:
    name, transport = _TRANSPORTS[method.attr.value]
    editor.replace(method.attr, name)
    if transport:
        editor.add_argument(call, f'transport="{transport}"')


def _transform(call: cst.Call, method: cst.Attribute, tool: cst.Arg, config: cst.Arg, editor: Editor) -> None:
    transform = editor.name("fastmcp.server.transforms.ToolTransform", call)
    mapping = f"{{{editor.text(tool.value)}: {editor.text(config.value)}}}"
    editor.replace(call, f"{editor.operand(method.value)}.add_transform({transform}({mapping}))")
