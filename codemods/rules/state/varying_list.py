"""The list of tools, resources or prompts depends on the connection.

Under 2026-07-28 a list must not vary by connection, or as a side effect of other requests on it, because clients cache
and share it. It may vary by the request's authorization. In `fastmcp` 4, `ctx.enable_components` and
`ctx.disable_components` last for one Modern request: a tool that was hidden stays callable, which makes those an error.

List the same components for everyone, or decide from the scopes of the caller's token. Where one tool unlocks others,
have it return a handle that the others require.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.flow import carriers, keyed_access
from codemods.model.state import probable_session_objects, session_headers, session_ids, session_objects
from codemods.model.usage import in_product, named_values, product_modules
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_LISTS = ("list_tools", "list_resources", "list_resource_templates", "list_prompts")
_HOOKS = tuple(f"on_{name}" for name in _LISTS)


@rule("MCP605", "varying-list", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    switches = project.method_calls("fastmcp.Context", "enable_components", "disable_components")
    for call in in_product(project, switches):
        yield Hit(
            call,
            f"`{last_name(call.func)}` lasts for the session, and a Modern request has none",
            remedy="Decide from the scopes of the caller's token, or require a handle in the tools that it unlocks.",
            severity="error",
        )
    handlers = list(dict.fromkeys(_list_handlers(project)))
    dependent = _depending_on_the_session(project) if handlers else []
    for handler in handlers:
        if handler in dependent:
            yield Hit(
                handler,
                f"What `{handler.name.value}` lists depends on the session, which 2026-07-28 forbids",
                remedy="List the same for everyone, or decide from the scopes of the caller's token.",
            )


def _list_handlers(project: Project) -> Iterator[cst.FunctionDef]:
    for module in product_modules(project, *_LISTS):
        for function in module.nodes(cst.FunctionDef):
            decorators = [each.decorator for each in function.decorators]
            if function.name.value in (*_LISTS, *_HOOKS) or any(
                isinstance(each, cst.Call) and last_name(each.func) in _LISTS for each in decorators
            ):
                yield function
        for passed in named_values(module, *_HOOKS):
            yield from (each for each in project.definitions(passed.value) if isinstance(each, cst.FunctionDef))


def _depending_on_the_session(project: Project) -> list[cst.FunctionDef]:
    """The functions that look something up by the session or ask who the client is, and those that use their result."""
    identities = [*session_objects(project), *probable_session_objects(project)]
    identities += [*session_ids(project), *session_headers(project)]
    reads = [each for each in carriers(project, identities) if keyed_access(each)]
    reads += in_product(project, project.attributes("client_params"))
    found = list(dict.fromkeys(filter(None, map(scopes.function_of, reads))))
    for function in found:
        calls = filter(None, map(tree.call_of, project.mentions(function)))
        callers = (scopes.function_of(call) for call in calls if _is_used(call))
        found += [each for each in dict.fromkeys(callers) if each and each not in found]
    return found


def _is_used(call: cst.Call) -> bool:
    return not isinstance(next(each for each in tree.ancestors(call) if not isinstance(each, cst.Await)), cst.Expr)
