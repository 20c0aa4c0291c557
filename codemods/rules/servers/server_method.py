"""A method of the `fastmcp` server is gone, or answers differently.

| Before | After the fix |
|---|---|
| `get_tools()` and its like | The same dict, from `list_tools()`, or from `tools_by_name()` if any is disabled |
| `_tool_manager._tools` and its like, where only read | `registered(local_provider.list_tools())` |
| `_tool_manager.get_tool()`, `_tool_manager.add_tool()` and their like | The same method of `local_provider` |
| `get_tool(key=...)` and its like | The key by position |
| `remove_tool()` | `local_provider.remove_tool()` |
| `add_tool_transformation(name, config)` | `add_transform(ToolTransform({name: config}))` |
| `add_tool(function, name=...)` | `tool(function, name=...)` |
| `sse_app()`, `streamable_http_app()` | `http_app()` |
| `run_sse_async()`, `run_streamable_http_async()` | `run_http_async()` |

Code that catches `NotFoundError` is reported: `get_tool()` and its like now return `None`, and `remove_tool()` raises
`KeyError`. So is a 2.x subclass that overrides `add_tool()`, which the decorators no longer call, or has a member
such as `list_tools()`, which the SDK now does call.
"""

import dataclasses
import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import replace, to_function
from codemods.model.classes import STANDALONE
from codemods.model.flow import catchers, given_to, reads_of
from codemods.model.usage import body_around, strings
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.objects import is_probed, is_server, server_calls
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_LISTS = {
    "get_tools": ("tool", "tool.name", "tools_by_name"),
    "get_prompts": ("prompt", "prompt.name", "prompts_by_name"),
    "get_resources": ("resource", "str(resource.uri)", "resources_by_uri"),
    "get_resource_templates": ("template", "template.uri_template", "templates_by_uri"),
}
_LOOKUPS = {"get_tool": "name", "get_prompt": "name", "get_resource": "uri", "get_resource_template": "uri"}
_MANAGERS = {
    "_tool_manager": dict.fromkeys(("_tools", "get_tools"), "list_tools"),
    "_prompt_manager": dict.fromkeys(("_prompts", "get_prompts"), "list_prompts"),
    "_resource_manager": dict.fromkeys(("_resources", "get_resources"), "list_resources")
    | dict.fromkeys(("_templates", "get_resource_templates"), "list_resource_templates"),
}
_ADDERS = {"add_tool": "tool", "add_prompt": "prompt", "add_resource": "resource", "add_template": "resource"}
_NOW_THE_SDKS = (
    *("list_tools", "list_prompts", "list_resources", "list_resource_templates", "call_tool", "read_resource"),
    *("render_prompt", "providers", "transforms", "_transforms", "_get_tool", "_get_resource"),
)
_GONE_EARLY = {
    "add_resource_fn": "Call `resource(uri, ...)(function)`.",
    "get_context": "Call `get_context()`, from `fastmcp.server.dependencies`.",
}
_DISABLES = rb"\benabled=|\.disable\(|\.enabled\b|clude_tags"
_TRANSPORTS = {
    "sse_app": ("http_app", "sse"),
    "streamable_http_app": ("http_app", ""),
    "run_sse_async": ("run_http_async", "sse"),
    "run_streamable_http_async": ("run_http_async", ""),
}


@rule("MCP506", "server-method", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call, method in server_calls(project, *_LISTS, *_TRANSPORTS, "remove_tool", "add_tool_transformation"):
        if _is_unprepared(project, method):
            yield _and_probe(project, method, _removed(project, call, method))
    for call, method in server_calls(project, *_GONE_EARLY):
        yield Hit(call, f"`FastMCP.{method.attr.value}()` is gone", remedy=_GONE_EARLY[method.attr.value])
    for call, method in server_calls(project, *_LOOKUPS):
        name = method.attr.value
        if (key := argument(call, "key")) and key.keyword:
            yield Hit(key, f"`{name}()` takes `{_LOOKUPS[name]}` now", partial(replace, key.keyword, _LOOKUPS[name]))
        if _expects_not_found(project, call) and not _is_tested(call):
            message = f"`{name}()` returns `None` now, where it raised `NotFoundError`"
            yield Hit(call, message, remedy="Test the result for `None`.")
    for manager in project.attributes(*_MANAGERS, anywhere=True) if importers(project) else ():
        if is_server(project, manager.value) and _is_unprepared(project, manager):
            yield from (_and_probe(project, manager, each) for each in _private(manager))
    for text in (each for module in importers(project) for each in strings(module, *_MANAGERS, *_LISTS)):
        lookup = given_to(text, "getattr")
        if lookup and is_server(project, lookup.args[0].value) and _knows_only_2(project, lookup):
            yield Hit(lookup, f"This no longer finds {tree.code(text)}", remedy="Call `list_tools()` or its like.")
    yield from _overrides(project)
    for call, method in server_calls(project, "add_tool", "add_prompt"):
        if len(call.args) > 1 and all(each.keyword for each in call.args[1:]) and not call.args[0].keyword:
            kind = method.attr.value.removeprefix("add_")
            yield Hit(call, f"`add_{kind}()` takes no options now", partial(replace, method.attr, kind))


def _overrides(project: Project) -> Iterator[Hit]:
    for cls in project.subclasses(STANDALONE) if importers(project) else ():
        kinds = {last_name(each.method) for each in handlers(project)}
        names = (*_ADDERS, *_LOOKUPS, *_NOW_THE_SDKS) if came_from(project, cls) == 2 else ()
        for name, member in ((each, member) for each in names for member in scopes.members(cls, each)):
            code = tree.code(tree.statement(member))
            if _ADDERS.get(name) in kinds:
                remedy = f"Override `{_ADDERS[name]}()` too, or move what this does into a transform."
                yield Hit(member, f"Decorators no longer call `{name}()`, so this is passed by", remedy=remedy)
            elif name in _LOOKUPS and not re.search(r"\bversion\b|\*\*", code):
                yield Hit(member, f"The SDK now calls `{name}()` with a `version`", remedy="Take it, and pass it on.")
            elif name in _NOW_THE_SDKS and f"super().{name}" not in code:
                yield Hit(member, f"The SDK now has a `{name}` of its own, and would use this one", remedy="Rename it.")


def _is_unprepared(project: Project, member: cst.Attribute) -> bool:
    """Code that asks `hasattr` first and has nothing for later versions would silently find nothing."""
    return not is_probed(member) or _knows_only_2(project, member)


def _knows_only_2(project: Project, node: cst.CSTNode) -> bool:
    has_fallback = re.search(r"\blist_(?:tools|prompts|resource)|_provider\b|\bhttp_app\b", body_around(node))
    return came_from(project, node) == 2 and not has_fallback


def _and_probe(project: Project, member: cst.Attribute, hit: Hit) -> Hit:
    """What the fix uses is always there, and so is `local_provider`."""
    scope = scopes.function_of(member) or tree.statement(member)
    names = [each for each in strings(tree.module_of(member), member.attr.value) if tree.contains(scope, each)]
    fixes = [hit.fix, *(partial(replace, each, '"local_provider"') for each in names if given_to(each, "hasattr"))]
    return dataclasses.replace(hit, fix=hit.fix and (lambda editor: [each(editor) for each in fixes if each]))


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


def _private(manager: cst.Attribute) -> Iterator[Hit]:
    """Any other use is left to the rule for removed members."""
    member = tree.parent(manager)
    if last_name(member) in ("get_tool", "get_prompt", *_ADDERS) and not any(catchers(manager)):
        yield Hit(manager, f"`FastMCP.{manager.attr.value}` is gone", partial(replace, manager.attr, "local_provider"))
    if not isinstance(member, cst.Attribute) or member.attr.value not in _MANAGERS[manager.attr.value]:
        return
    call = tree.call_of(member)
    table = tree.parent(call) if call else member
    if table and (isinstance(table, cst.Await) or not call) and not any(map(_is_changed, reads_of(table))):
        listing = _MANAGERS[manager.attr.value][member.attr.value]
        yield Hit(table, f"`FastMCP.{manager.attr.value}` is gone", partial(_registered, table, manager.value, listing))


def _is_changed(table: cst.CSTNode) -> bool:
    parent = tree.parent(table)
    if isinstance(parent, cst.Subscript):
        return bool(scopes.binder(parent)) or isinstance(tree.parent(parent), cst.Del)
    is_changer = isinstance(parent, cst.Attribute) and parent.attr.value not in (
        "keys",
        "values",
        "items",
        "get",
        "copy",
    )
    return is_changer or bool(scopes.binder(table))


def _registered(table: cst.CSTNode, server: cst.BaseExpression, listing: str, editor: Editor) -> None:
    function = editor.name("mcp_support.registered", table)
    editor.replace(table, f"{function}({editor.operand(server)}.local_provider.{listing}())")


def _expects_not_found(project: Project, call: cst.Call) -> bool:
    return any(project.refers_to(each, "fastmcp.exceptions.NotFoundError") for each in catchers(call))


def _is_tested(call: cst.Call) -> bool:
    tests = (cst.Comparison, cst.If, cst.IfExp, cst.UnaryOperation, cst.BooleanOperation, cst.Assert, cst.NamedExpr)
    awaited = tree.parent(call) or call
    return any(isinstance(tree.parent(each), tests) for each in [awaited, *reads_of(awaited)])


def _list(call: cst.Call, method: cst.Attribute, editor: Editor) -> None:
    item, key, function = _LISTS[method.attr.value]
    awaited = tree.parent(call)
    is_inline = isinstance(awaited, cst.Await) and not tree.enclosing(call, cst.FormattedString)
    if not awaited or not is_inline or editor.project.matching(_DISABLES):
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
