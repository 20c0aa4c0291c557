"""An attribute, method or parameter no longer exists in the SDK.

Reading it raises `AttributeError`, and passing it raises `TypeError`. Overriding it is worse, because nothing fails:
the new SDK never calls the method, so a tool allowlist or an authorisation check in it silently stops applying.

The finding comes from comparing the classes of the old and the new SDK, private members included. The finding names the
public member that has taken its place, where there is one. Middleware sees every request.
"""

import re
from collections.abc import Iterator
from functools import cache

import libcst as cst

from codemods.model.versions import era
from codemods.rule import Hit, rule
from codemods.surface.successors import current_name
from codemods.surface.tables import NEWEST, RELEASES, Surface, is_sdk, surface
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project
from codemods.syntax.values import External, Instance, Method, as_class

_SUCCESSORS = {
    r"_(?:list_(\w+?)s_(?:mcp|middleware))": "Call `list_{}s()`.",
    r"_(call_tool|read_resource)(?:_mcp|_middleware)?": "Call `{}()`.",
    r"_get_prompt_(?:mcp|middleware)": "Call `render_prompt()`.",
    r"_(tool|prompt|resource)_manager": "Use `list_{0}s()`, `get_{0}()` and `add_{0}()`, or `local_provider`.",
    r"_?(?:get_cached_tool_definition|tool_cache)": "Look the tool up in your own `tools/list` handler.",
    r"(request|notification)_handlers": "Call `get_{0}_handler(method)` or `add_{0}_handler()`.",
    r"_handle_(?:message|request|notification)|_received_\w+|_handle_incoming|_apply_middleware": "Use middleware.",
    r"_make_error_result": "Return `CallToolResult(content=..., is_error=True)`.",
    r"_setup_handlers": "Override `list_tools()`, `call_tool()` and the like, or use middleware.",
    r"_should_enable_component": "Call `enable()` or `disable()`, or add a transform.",
    r"_mounted_servers": "Read `providers`.",
    r"_(event_store|retry_interval)": "Pass `{}=` to `streamable_http_app()`.",
    r"_?fastmcp": "Read `mcp_server`.",
    r"_init_options": "Call `create_initialization_options()` on the server.",
    r"_state": "Call `get_state()` and `set_state()`.",
    r"_queue_(\w+)_list_changed": "Call `notify_{}s_changed()` on the server.",
}


@rule("MCP104", "removed-member", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    packages = [name for name in ("mcp", "fastmcp") if any(f" {name}" in each.text for each in project.modules)]
    gone = {name for package in packages for name in _ever_removed(package)}
    for attribute in project.attributes(*sorted(gone)):
        name = attribute.attr.value
        if (cls := _lost_by(project, attribute.value, name)) and not _is_guarded(project, attribute):
            yield Hit(
                attribute, f"`{_short(cls)}.{name}` no longer exists", remedy=_remedy(cls, name), last_resort=True
            )
    for module in project.modules:
        callees = [*module.names("getattr"), *project.attributes_in([module], "object", "setattr")]  # of `patch`
        for call in filter(None, map(tree.call_of, callees)):
            name = (string_value(call.args[1].value) if len(call.args) > 1 else "") or ""
            if name in gone and (cls := _lost_by(project, call.args[0].value, name)):
                severity = None if era(project, call, cls.partition(".")[0]) != "modern" else "warning"
                message = f"`{_short(cls)}.{name}` no longer exists"
                yield Hit(call, message, remedy=_remedy(cls, name), severity=severity, last_resort=True)  # type: ignore[arg-type]
        for definition in module.nodes(cst.ClassDef):
            yield from _overrides(project, definition, gone)
    keywords = {name for package in packages for name in _ever_dropped(package)}
    for passed in (each for module in project.modules for each in module.keywords(*sorted(keywords))):
        name, caller = last_name(passed.keyword), tree.parent(passed)
        if isinstance(caller, cst.Call) and (callee := _refused_by(project, caller, name)):
            yield Hit(
                passed,
                f"`{callee}` no longer takes `{name}`",
                remedy="Leave it out, and keep its effect by other means.",
                last_resort=True,
            )


def _overrides(project: Project, definition: cst.ClassDef, gone: set[str]) -> Iterator[Hit]:
    methods = [each for each in definition.body.body if isinstance(each, cst.FunctionDef) and each.name.value in gone]
    for method in methods:
        name = method.name.value
        if cls := next((each for each in project.sdk_bases(definition) if _is_lost(each, name)), None):
            message = f"This overrides `{_short(cls)}.{name}`, which the new SDK does not have and never calls"
            yield Hit(
                method,
                message,
                remedy=_remedy(cls, name, "Move what it does into middleware, or into a public method."),
            )


def _remedy(cls: str, member: str, otherwise: str = "Use a public API of the new SDK.") -> str:
    new, public = _old_and_new(cls)[1] or cls, member.lstrip("_")
    if _releases(new)[1].has_member(new, public):
        return f"Use `{public}`."
    known = ((re.fullmatch(pattern, member), text) for pattern, text in _SUCCESSORS.items())
    return next((text.format(*match.groups()) for match, text in known if match), otherwise)


def _is_guarded(project: Project, attribute: cst.Attribute) -> bool:
    """Whether ported code asks for the attribute first, as code for both SDKs does."""
    scope = tree.code(scopes.function_of(attribute) or tree.statement(attribute))
    asks = f'"{attribute.attr.value}")' in scope.replace("'", '"') and "hasattr(" in scope
    return asks and era(project, attribute) == "modern"


def _lost_by(project: Project, owner: cst.CSTNode, name: str) -> str | None:
    """The SDK class that an object has, if it has lost this member and no other class of the object's has it."""
    lost: list[str] = []
    for value in project.values(owner):
        cls = value.cls if isinstance(value, Instance) else as_class(value)
        if cls is None:
            continue
        if any(isinstance(each, cst.ClassDef) and scopes.members(each, name) for each in project.lineage(cls)):
            return None
        lost += [each for each in project.sdk_bases(cls) if _is_lost(each, name)][:1]
    return min(lost, default=None)


def _short(cls: str) -> str:
    return cls.rpartition(".")[2]


def _releases(name: str) -> tuple[list[Surface], Surface]:
    package = "mcp" if name.startswith("mcp") else "fastmcp"
    return [surface(each) for each in RELEASES[package] if each != NEWEST[package]], surface(NEWEST[package])


def _old_and_new(cls: str) -> tuple[str, str | None]:
    old = "mcp.server.fastmcp" + cls.removeprefix("mcp.server.mcpserver") if ".mcpserver" in cls else cls
    old = old.replace("MCPServer", "FastMCP").replace("MCPError", "McpError")
    old = "mcp.shared.context.RequestContext" if _short(cls) == "ServerRequestContext" else old
    new = current_name(cls)
    return old, new if new and is_sdk(new) else None


@cache
def _is_lost(cls: str, member: str) -> bool:
    (old, new), (before, now) = _old_and_new(cls), _releases(cls)
    if new is None or member.startswith(("__", "model_")) or not any(each.has_member(old, member) for each in before):
        return False
    return not _releases(new)[1].has_member(new, member) and now.locate(new) is not None


@cache
def _ever_removed(package: str) -> frozenset[str]:
    classes = [(cls, entry) for each in _releases(package)[0] for cls, entry in each.classes.items() if is_sdk(cls)]
    members = ((cls, name) for cls, entry in classes for kind in ("fields", "methods") for name in entry.get(kind, ()))
    return frozenset(name for cls, name in members if _is_lost(cls, name))


@cache
def _dropped(cls: str, method: str) -> frozenset[str]:
    """The parameters that a method has lost, or with no method, a function."""
    (old, new), before = _old_and_new(cls), _releases(cls)[0]
    now = new and (_releases(new)[1].method(new, method) if method else _releases(new)[1].function(new))
    if not now or ("**" in now.parameters and not cls.startswith("fastmcp.server.server")):
        return frozenset()
    signatures = filter(None, (each.method(old, method) if method else each.function(old) for each in before))
    return frozenset(name for each in signatures for name in each.parameters) - {*now.parameters, "*", "**"}


@cache
def _ever_dropped(package: str) -> frozenset[str]:
    before = _releases(package)[0]
    methods = [
        (cls, name) for each in before for cls, entry in each.classes.items() for name in entry.get("methods", ())
    ]
    functions = [(name, "") for each in before for name in each.functions]
    return frozenset(name for cls, method in methods + functions if is_sdk(cls) for name in _dropped(cls, method))


def _refused_by(project: Project, call: cst.Call, keyword: str) -> str | None:
    callees = []
    for value in project.values(call.func):
        match value:
            case Method(_, cls, name) if is_sdk(cls) and keyword in _dropped(cls, name):
                callees.append(f"{_short(cls)}.{name}()")
            case External(name) if is_sdk(name) and keyword in _dropped(name, "__init__") | _dropped(name, ""):
                callees.append(f"{_short(name)}()")
    return min(callees, default=None)
