"""`fastmcp`'s decorators return the function, and a component cannot enable or disable itself.

In 2.x a decorated function became a `Tool`, `Resource` or `Prompt`. Its attributes now raise `AttributeError`.

| Before | After the fix |
|---|---|
| `search.fn` | `search` |
| `search.name` | The name, as a string |
| `search.disable()`, also on the result of `get_tool()` | `server.disable(names={"search"}, components={"tool"})` |
| `search.description`; `search` in a table of tools | `FunctionTool.from_function(search)` |
| `Tool.from_function(f)`, where `tool()` also takes `f` | `name=` is passed, or it would get that tool's options |
| A change to the result of `get_tool()`, where that is now a copy | The tool is taken from `tools_by_name()` |
| `await prompt.render()` | Its `messages` |
| `tool.key` and `tool.enabled`, on a listed tool | `tool.name` and `is_enabled(tool)` |

Assigning to an attribute of the function is reported, and so is searching a module for components with `isinstance`.
Get the component from `await server.get_tool(name)`.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor, Fix
from codemods.editing.rewrites import drop_attribute, literal, read_attribute, replace
from codemods.model.classes import is_a, is_test, is_unknown
from codemods.model.flow import given_to
from codemods.model.handlers import given_name
from codemods.model.holders import holders
from codemods.model.parts import Handler
from codemods.model.usage import body_around
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import gets_wrapper, inherits_options
from codemods.sdks.fastmcp.docstrings import may_be_cut
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.handlers import add_options, handlers, selecting, selector
from codemods.sdks.fastmcp.objects import PROMPT, SHOWS_SCHEMA, TOOL, calls_named, is_probed, is_server, members_read
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import dotted, last_name
from codemods.syntax.project import Project

_SWITCHES = ("enable", "disable")
_MEMBERS = (
    *("fn", "name", "title", "description", "tags", "meta", "key", "enabled", "annotations", "parameters"),
    *("output_schema", "arguments", "uri", "uri_template", "mime_type", "run", "read", "render", "to_mcp_tool", "copy"),
)
_GETTERS = {"get_tool": "tool", "get_prompt": "prompt", "get_resource": "resource", "get_resource_template": "resource"}
_CLASSES = [
    f"fastmcp.{kind.lower()}s.{lead}{kind}" for kind in ("Tool", "Prompt", "Resource") for lead in ("", "Function")
]
_COPYING = ("mcp_support.JsonResults", "mcp_support.TextResults")
_LOOKS_THROUGH = re.compile(r"\b(?:getmembers|vars|dir|globals)\(|\.__dict__\b")
_COMPONENT = "fastmcp.utilities.components.FastMCPComponent"
_SWITCH_REMEDY = "Call `enable(names={...})` or `disable(names={...})` on the server."


@rule("MCP509", "component-object", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    outermost = {
        each.function: each
        for each in handlers(project)
        if each.function and each.decorator and each.function.decorators[0] is each.decorator
    }
    for mention in _candidates(project, {each.name.value for each in outermost}):
        for handler in filter(None, map(outermost.get, project.definitions(mention))):  # type: ignore[arg-type]
            attribute = tree.parent(mention)
            if isinstance(attribute, cst.Attribute) and attribute.attr.value in (*_MEMBERS, *_SWITCHES):
                yield from () if is_probed(attribute) else [_on_function(project, attribute, handler)]
            elif came_from(project, mention) == 2 and _is_kept_as_object(project, mention):
                message = f"`{tree.code(mention)}` is a plain function now, and is used as a {handler.kind}"
                yield Hit(mention, message, _as_object(handler, mention), _getting(handler))
    for handler in handlers(project):
        if inherits_options(project, handler) and came_from(project, handler.method) == 2:
            message = "This now takes the name and the options from the function's other registration"
            yield Hit(handler.method, message, partial(_keep_own_name, handler))
    for call, method in calls_named(project, "render"):
        is_old = isinstance(awaited := tree.parent(call), cst.Await) and came_from(project, call) == 2
        if awaited and is_old and _is_prompt(project, method.value) and "messages" not in members_read(awaited):
            yield Hit(call, "`render()` no longer returns a list", partial(read_attribute, awaited, "messages"))
    yield from _changed_copies(project)
    for cls in project.references(*_CLASSES) if outermost else ():
        is_tested = given_to(cls, "isinstance") and _LOOKS_THROUGH.search(body_around(cls))
        if is_tested and came_from(project, cls) == 2 and not is_test(project, cls):
            remedy = "Ask the server that the decorator names for its components."
            yield Hit(cls, "A decorated function is no longer an instance of this", remedy=remedy)
    for attribute in project.attributes("key", "enabled") if importers(project) else ():
        if came_from(project, attribute) == 2 and not scopes.binder(attribute) and _is_listed(project, attribute.value):
            message = f"A component's `{attribute.attr.value}` is no longer what it was"
            yield Hit(attribute, message, partial(_read_listed, attribute))
    for call, method in calls_named(project, *_SWITCHES):
        if not call.args and not project.definitions(method.value) and is_a(project, method.value, _COMPONENT):
            message = f"A component cannot {method.attr.value} itself any more"
            yield Hit(call, message, _through_getter(project, call, method), _SWITCH_REMEDY)


def _changed_copies(project: Project) -> Iterator[Hit]:
    """The support parts that convert results hand out copies, so a change to one would be lost."""
    for call, method in calls_named(project, "get_tool") if any(map(project.constructions, _COPYING)) else ():
        awaited, owner = tree.parent(call), method.value
        is_own = last_name(owner) == "local_provider" or is_server(project, owner)
        if is_own and isinstance(awaited, cst.Await) and len(call.args) == 1:
            members = (each for each in map(tree.parent, holders(project, awaited)) if isinstance(each, cst.Attribute))
            if any(map(_is_changed, members)):
                yield Hit(
                    call, "This tool is a copy, and is then changed", partial(_get_original, awaited, call, owner)
                )


def _get_original(awaited: cst.Await, call: cst.Call, server: cst.BaseExpression, editor: Editor) -> None:
    tools = f"(await {editor.name('mcp_support.tools_by_name', call)}({editor.text(server)}))"
    span = tree.module_of(call).span(awaited, parentheses=True)
    editor.replace_span(call, span, f"{tools}.get({editor.text(call.args[0].value)})")


def _is_prompt(project: Project, node: cst.BaseExpression) -> bool:
    decorated = {each.function for each in handlers(project) if each.kind == "prompt" and each.decorator}
    if not decorated.isdisjoint(project.definitions(node)):
        return True
    is_own = isinstance(node, cst.Call) and last_name(node.func) == "super"
    is_near = is_unknown(project, node) and re.search(r"\.(?:get_prompts\(|_prompt_manager\b)", body_around(node))
    return not is_own and bool(is_near or _is_listed(project, node))


def _keep_own_name(handler: Handler, editor: Editor) -> None:
    assert handler.function
    add_options(handler, f"name={literal(handler.function.name.value)}", editor)


def _candidates(project: Project, names: set[str]) -> Iterator[cst.BaseExpression]:
    """`.fn` is looked for in every file, as tests that import nothing else from the server use it."""
    reading = project.matching(rb"\.(?:fn\b|enable\(\)|disable\(\))") if names else []
    modules = [*dict.fromkeys([*project.modules, *reading])] if names else []
    spelled = [(module, name) for module in modules for name in sorted(module.among(names))]
    named = (each for module, name in spelled for each in module.readable(name, None) if scopes.is_use(each))
    imports = (each for module in modules for each in module.nodes(cst.ImportAlias) if last_name(each.name) in names)
    renamed = (
        use
        for each in imports
        if each.asname
        for name in tree.inside(each.asname, cst.Name)
        for use in scopes.uses(name)
    )
    found = (*named, *(each for module, name in spelled for each in project.attributes_in([module], name)), *renamed)
    return (each for each in dict.fromkeys(found) if not tree.call_of(each))


def _is_kept_as_object(project: Project, mention: cst.CSTNode) -> bool:
    """Whether a function is stored or handed on, and is later asked for what only a component has."""
    if not isinstance(
        tree.parent(mention), cst.Element | cst.DictElement | cst.Assign | cst.Return | cst.Arg | cst.IfExp
    ):
        return False
    callee = tree.parent(tree.parent(mention) or mention)
    if isinstance(callee, cst.Call) and not project.definitions(callee.func) and last_name(callee.func) != "append":
        return False
    reached = holders(project, mention)
    if any(map(tree.call_of, reached)):
        return False
    readers = [each for each in map(tree.parent, reached) if isinstance(each, cst.Attribute) and not is_probed(each)]
    return any(each.attr.value in _MEMBERS and each.attr.value != "copy" for each in readers)


def _as_object(handler: Handler, mention: cst.CSTNode) -> Fix | None:
    return partial(_make_object, handler, mention) if handler.kind != "resource" else None


def _make_object(handler: Handler, mention: cst.CSTNode, editor: Editor) -> None:
    """The options of the decorator stay on the function, where `from_function()` finds them."""
    cls = editor.name(f"fastmcp.{handler.kind}s.Function{handler.kind.title()}", mention)
    code = f"{cls}.from_function({editor.text(mention)})"
    if handler.kind == "tool" and may_be_cut(editor.project, handler):
        code = f"{editor.name('mcp_support.with_whole_docstring', mention)}({code})"
    if handler.kind == "tool" and last_name(tree.parent(mention)) in SHOWS_SCHEMA:
        code = f"{editor.name('mcp_support.with_open_schema', mention)}({code})"
    editor.replace(mention, code)


def _getting(handler: Handler) -> str:
    return f"Get the component from `await server.get_{handler.kind}(...)`."


def _is_listed(project: Project, node: cst.BaseExpression) -> bool:
    """Whether an expression is a tool or a prompt from a server's lists."""
    if is_a(project, node, *TOOL, *PROMPT) or _is_looked_up(project, node):
        return True
    bindings = scopes.bindings(node) if isinstance(node, cst.Name) else []
    loops = (each for name in bindings for each in tree.ancestors(name) if isinstance(each, cst.For | cst.CompFor))
    loop, function = next(loops, None), scopes.function_of(node)
    is_in_hook = function and function.name.value in ("on_list_tools", "on_list_prompts")
    return bool(loop and is_in_hook and "call_next" in " ".join(map(tree.code, project.sources(loop.iter))))


def _is_looked_up(project: Project, node: cst.BaseExpression) -> bool:
    calls = (each.expression for each in project.sources(node) if isinstance(each, cst.Await))
    getters = (each.func for each in calls if isinstance(each, cst.Call) and isinstance(each.func, cst.Attribute))
    return any(each.attr.value in ("get_tool", "get_prompt") and is_server(project, each.value) for each in getters)


def _read_listed(attribute: cst.Attribute, editor: Editor) -> None:
    if attribute.attr.value == "key":
        editor.replace(attribute.attr, "name")
    elif _is_looked_up(editor.project, attribute.value):  # a getter gives None for a disabled one
        editor.replace(attribute, f"bool({editor.text(attribute.value)})")
    else:
        function = editor.name("fastmcp.server.transforms.visibility.is_enabled", attribute)
        editor.replace(attribute, f"{function}({editor.text(attribute.value)})")


def _on_function(project: Project, attribute: cst.Attribute, handler: Handler) -> Hit:
    member, call = attribute.attr.value, tree.call_of(attribute)
    fix: Fix | None = None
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
    elif member not in ("key", "enabled") and not _is_changed(attribute):
        fix = _as_object(handler, attribute.value)
    return Hit(attribute, message, fix, _getting(handler))


def _is_changed(attribute: cst.Attribute) -> bool:
    """Whether code alters what an attribute holds, which would alter only a copy of the component."""
    node: cst.CSTNode = attribute
    while isinstance(parent := tree.parent(node), cst.Attribute | cst.Subscript):
        node = parent
    return bool(scopes.binder(node)) or last_name(node) in ("add", "update", "pop", "append", "remove", "setdefault")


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
