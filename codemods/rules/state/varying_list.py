"""The list of tools, resources or prompts depends on the connection.

Under 2026-07-28 a list must not vary by connection, or as a side effect of other requests on it, because clients cache
and share it. It may vary by the request's authorization. In `fastmcp` 4, `ctx.enable_components` and
`ctx.disable_components` last for one Modern request: a tool that was hidden stays callable.

List the same components for everyone, or decide from the scopes of the caller's token. Where one tool unlocks others,
have it return a handle that the others require.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.flow import mentions
from codemods.model.state import Key, states
from codemods.model.usage import in_product, product_mentioning, product_modules
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_LISTS = ("list_tools", "list_resources", "list_resource_templates", "list_prompts")
_HOOKS = tuple(f"on_{name}" for name in _LISTS)
_KEYS: tuple[Key, ...] = ("session object", "session id", "header", "context")
_ABOUT_THE_CLIENT = ("client_params", "client_capabilities", "check_client_capability")
_JUMPS = (cst.Return, cst.Continue, cst.Break, cst.Del, cst.AugAssign)
_SHAPING = (*_JUMPS, cst.Assign, cst.Expr)


@rule("MCP605", "varying-list", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    switches = project.method_calls("fastmcp.Context", "enable_components", "disable_components")
    for call in in_product(project, switches):
        yield Hit(
            call,
            f"`{last_name(call.func)}` lasts for the session, and a Modern request has none",
            remedy="Decide from the scopes of the caller's token, or require a handle in the tools that it unlocks.",
        )
    registered = (each.function for each in model_of(project).handlers if each.kind in _LISTS and each.function)
    handlers = list(dict.fromkeys([*in_product(project, registered), *_overrides(project)]))
    dependent = _depending_on_the_session(project) if handlers else []
    for handler in handlers:
        if handler in dependent:
            yield Hit(
                handler,
                f"What `{handler.name.value}` lists depends on the session, which 2026-07-28 forbids",
                remedy="List the same for everyone, or decide from the scopes of the caller's token.",
            )


def _overrides(project: Project) -> Iterator[cst.FunctionDef]:
    """The methods of a server's subclass, and the hooks of its middleware."""
    for module in product_modules(project, *_LISTS):
        named = (each for each in module.nodes(cst.FunctionDef) if each.name.value.lstrip("_") in (*_LISTS, *_HOOKS))
        yield from (each for each in named if isinstance(scopes.scope_of(each), cst.ClassDef))


def _depending_on_the_session(project: Project) -> list[cst.FunctionDef]:
    """The functions that use a session's state or ask who the client is, and those that use their result."""
    reads = [use for key in _KEYS for each in states(project, key) for use in each.uses]
    modules = product_mentioning(project, *(f".{each}" for each in _ABOUT_THE_CLIENT))
    asking = (each for each in project.attributes_in(modules, *_ABOUT_THE_CLIENT) if not project.definitions(each))
    reads += filter(_shapes_result, asking)
    found = list(dict.fromkeys(filter(None, map(scopes.function_of, reads))))
    for function in found:
        calls = filter(None, map(tree.call_of, mentions(project, function)))
        callers = (scopes.function_of(call) for call in calls if _shapes_result(call))
        found += [each for each in dict.fromkeys(callers) if each and each not in found]
    return found


def _shapes_result(node: cst.CSTNode, hops: int = 6) -> bool:
    """Whether a value may reach what its function returns, or decide on the way. One for a log does not."""
    statement = tree.statement(node)
    line = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else statement
    if isinstance(line, cst.Assign | cst.AnnAssign | cst.With):
        names = [
            each for each in tree.inside(line, cst.Name) if tree.statement(each) is statement and scopes.binder(each)
        ]
        return any(hops and _shapes_result(use, hops - 1) for name in names for use in scopes.uses(name))
    if isinstance(line, cst.Expr):
        return isinstance(line.value, cst.Call) and last_name(line.value.func) in ("append", "extend", "remove", "pop")
    if isinstance(line, cst.If | cst.For | cst.Match):
        parts = (each for kind in _SHAPING for each in tree.inside(line, kind))
        return any(isinstance(each, _JUMPS) or (hops and _shapes_result(each, hops - 1)) for each in parts)
    return not isinstance(line, cst.Raise)
