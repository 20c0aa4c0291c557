"""`fastmcp`'s decorators return the function, and a component cannot enable or disable itself.

In 2.x a decorated function became a `Tool`, `Resource` or `Prompt`. Its attributes now raise `AttributeError`.

| Before | After the fix |
|---|---|
| `search.fn` | `search` |
| `search.name` | The name, as a string |
| `search.disable()`, also on the result of `get_tool()` | `server.disable(names={"search"}, components={"tool"})` |

Other attributes are reported. Get the component from `await server.get_tool(name)`.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Fix
from codemods.editing.rewrites import drop_attribute, literal, replace
from codemods.model.classes import is_a
from codemods.model.handlers import given_name
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import gets_wrapper
from codemods.sdks.fastmcp.handlers import handlers, selecting, selector
from codemods.sdks.fastmcp.objects import calls_named, is_probed, is_server
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import dotted, last_name
from codemods.syntax.project import Project

_SWITCHES = ("enable", "disable")
_MEMBERS = (
    *("fn", "name", "title", "description", "tags", "meta", "key", "enabled", "annotations", "parameters"),
    *("output_schema", "arguments", "uri", "uri_template", "mime_type", "run", "read", "render", "to_mcp_tool", "copy"),
)
_GETTERS = {"get_tool": "tool", "get_prompt": "prompt", "get_resource": "resource", "get_resource_template": "resource"}
_COMPONENT = "fastmcp.utilities.components.FastMCPComponent"
_SWITCH_REMEDY = "Call `enable(names={...})` or `disable(names={...})` on the server."


@rule("MCP509", "component-object", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    outermost = {
        each.function: each
        for each in handlers(project)
        if each.function and each.decorator and each.function.decorators[0] is each.decorator
    }
    for attribute in _candidates(project, {each.name.value for each in outermost}):
        for function in project.definitions(attribute.value):
            if function in outermost and not is_probed(attribute):
                yield _on_function(project, attribute, outermost[function])  # type: ignore[index]
    for call, method in calls_named(project, *_SWITCHES):
        if not call.args and not project.definitions(method.value) and is_a(project, method.value, _COMPONENT):
            message = f"A component cannot {method.attr.value} itself any more"
            yield Hit(call, message, _through_getter(project, call, method), _SWITCH_REMEDY)


def _candidates(project: Project, names: set[str]) -> Iterator[cst.Attribute]:
    """`.fn` is looked for in every file, as tests that import nothing else from the server use it."""
    if not names:
        return
    modules = [*dict.fromkeys([*project.modules, *project.matching(rb"\.(?:fn\b|enable\(\)|disable\(\))")])]
    for attribute in project.attributes_in(modules, *_MEMBERS, *_SWITCHES):
        if last_name(attribute.value) in names or attribute.attr.value in ("fn", *_SWITCHES):
            yield attribute


def _on_function(project: Project, attribute: cst.Attribute, handler: Handler) -> Hit:
    member, call, fix = attribute.attr.value, tree.call_of(attribute), None
    message = f"`{tree.code(attribute.value)}` is a plain function now, which has no `{member}`"
    if member in _SWITCHES:
        if call and _sees_server(handler, call) and (selected := selector(project, handler)):
            fix = partial(replace, call, f"{dotted(handler.server)}.{member}({selected})")
        return Hit(attribute, message, fix, _SWITCH_REMEDY)
    if scopes.binder(attribute):
        fix = None
    elif member == "fn" and gets_wrapper(project, handler):
        fix = partial(replace, attribute.attr, "__wrapped__")
    elif member == "fn":
        fix = partial(drop_attribute, attribute)
    elif member == "name" and (name := _name(project, handler)) and not tree.enclosing(attribute, cst.FormattedString):
        fix = partial(replace, attribute, literal(name))
    elif member == "name" and name and handler.function and name == handler.function.name.value:
        fix = partial(replace, attribute.attr, "__name__")
    return Hit(attribute, message, fix, f"Get the component from `await server.get_{handler.kind}(...)`.")


def _name(project: Project, handler: Handler) -> str:
    assert handler.function
    given = handler.option("name") if handler.kind == "resource" else given_name(handler)
    name = project.constant(given.value) if given else handler.function.name.value
    return name if isinstance(name, str) else ""


def _sees_server(handler: Handler, at: cst.CSTNode) -> bool:
    """Whether the decorator's name for the server means the same at another place."""
    root = dotted(handler.server).partition(".")[0]
    return bool(root) and scopes.lookup(root, at) == scopes.lookup(root, handler.method) != []


def _through_getter(project: Project, call: cst.Call, method: cst.Attribute) -> Fix | None:
    sources = project.sources(method.value)
    getting = sources[0].expression if len(sources) == 1 and isinstance(sources[0], cst.Await) else None
    if not isinstance(getting, cst.Call) or not isinstance(getter := getting.func, cst.Attribute) or not getting.args:
        return None
    name, kind = getting.args[0].value, _GETTERS.get(getter.attr.value)
    is_stable = isinstance(name, cst.SimpleString) or (
        isinstance(name, cst.Name) and len(scopes.lookup(name.value, name)) == 1
    )
    is_near = scopes.function_of(getting) is scopes.function_of(call) and dotted(getter.value)
    if not (kind and is_stable and is_near and is_server(project, getter.value)):
        return None
    # The getter now returns None for a disabled component, so nothing else may read its result.
    if isinstance(method.value, cst.Name) and method.attr.value == "enable":
        readers = (tree.parent(use) for each in scopes.bindings(method.value) for use in scopes.uses(each))
        if not all(last_name(each) in _SWITCHES for each in readers):
            return None
    return partial(replace, call, f"{dotted(getter.value)}.{method.attr.value}({selecting(kind, tree.code(name))})")
