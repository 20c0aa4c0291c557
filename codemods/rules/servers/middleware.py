"""`fastmcp`'s middleware sees other messages and other exceptions, and what it raises no longer reaches the client.

| Change | Fix |
|---|---|
| Only a `ToolError` keeps its text. The rest is "Internal server error", and no tool result | Adds `KeepErrorText` |
| `on_message` and `on_request` also see pings, notifications and bad requests | The base `OperationMiddleware` |
| Clients of 2026-07-28 start with `server/discover` | It joins `"initialize"` in a list of methods |
| `context.message.uri` is a `str` | `AnyUrl(context.message.uri)`, where its parts are read |
| Bad arguments raise `fastmcp`'s `ValidationError`, not pydantic's as in 2.x | `with_pydantic_errors(call_next(...))` |

The new names are in the project's `mcp_support.py`.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import starmap

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_test
from codemods.model.flow import carriers, catchers
from codemods.model.usage import MIDDLEWARE
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.objects import hooks
from codemods.sdks.fastmcp.servers import lacking, outermost, servers_running
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import dotted, last_name, parameters, string_value
from codemods.syntax.project import Project

_RAISING = (
    "fastmcp.server.middleware.error_handling.ErrorHandlingMiddleware",
    "fastmcp.server.middleware.rate_limiting.RateLimitingMiddleware",
    "fastmcp.server.middleware.rate_limiting.SlidingWindowRateLimitingMiddleware",
)
_URL_PARTS = (
    "scheme",
    "host",
    "port",
    "path",
    "query",
    "fragment",
    "username",
    "password",
    "query_params",
    "unicode_string",
)
_WIDE = ("on_message", "on_request", "on_notification")
_IS_AFFECTED = re.compile(r"\braise \w|\.message\.|\+=|\.append\(")
_HANDLED = {"on_call_tool": "ToolError", "on_read_resource": "ResourceError", "on_get_prompt": "PromptError"}


@rule("MCP524", "middleware", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    old = [each for each in hooks(project) if came_from(project, each) < 4 and not is_test(project, each)]
    stock = [each for each in project.constructions(*_RAISING) if came_from(project, each) < 4]
    raising = [*stock, *(each for each in old if _raises(project, each, _HANDLED.get(each.name.value, "")))]
    servers = (each for node in raising for each in servers_running(project, node))
    message = 'What middleware raises is now sent as "Internal server error", or fails the whole request'
    yield from starmap(Hit, lacking(project, "KeepErrorText", outermost(project, servers), message))
    for hook in hooks(project):
        yield from _uris(project, hook)
    for hook in old:
        if hook.name.value in _WIDE:
            yield from _wide(project, hook)
        if came_from(project, hook) == 2 and "ValidationError" in tree.code(hook):
            yield from _pydantic_errors(project, hook)


def _raises(project: Project, function: cst.FunctionDef, handled: str, depth: int = 2) -> bool:
    raised = (each.exc for each in tree.inside(function, cst.Raise) if each.exc)
    if any(last_name(each.func if isinstance(each, cst.Call) else each) != handled for each in raised):
        return True
    called = (each for call in tree.inside(function.body, cst.Call) for each in project.definitions(call.func))
    return depth > 0 and any(
        _raises(project, each, handled, depth - 1) for each in called if isinstance(each, cst.FunctionDef)
    )


def _uris(project: Project, hook: cst.FunctionDef) -> Iterator[Hit]:
    for uri in (each for each in tree.inside(hook, cst.Attribute) if each.attr.value == "uri"):
        is_requested = any(last_name(each) == "message" for each in project.sources(uri.value))
        readers = map(tree.parent, carriers(project, [uri])) if is_requested and not scopes.binder(uri) else ()
        if any(isinstance(each, cst.Attribute) and each.attr.value in _URL_PARTS for each in readers):
            yield Hit(uri, "A request's `uri` is a `str` now", partial(_wrap, uri, "pydantic.AnyUrl"))


def _wide(project: Project, hook: cst.FunctionDef) -> Iterator[Hit]:
    cls = scopes.scope_of(hook)
    assert isinstance(cls, cst.ClassDef)
    for base in (each.value for each in cls.bases if project.refers_to(each.value, MIDDLEWARE)):
        if _IS_AFFECTED.search(tree.code(hook)) or _raises(project, hook, ""):
            message = "This middleware now also sees pings, notifications and malformed requests"
            yield Hit(base, message, partial(_rebase, base))
    for test in (each for each in tree.inside(hook, cst.Comparison) if last_name(each.left) == "method"):
        for listed in project.sources(test.comparisons[0].comparator):
            listed = listed.args[0].value if isinstance(listed, cst.Call) and listed.args else listed
            items = (
                [each.value for each in listed.elements] if isinstance(listed, cst.Tuple | cst.List | cst.Set) else []
            )
            if "initialize" in map(string_value, items) and "server/discover" not in map(string_value, items):
                message = "Clients of 2026-07-28 start with `server/discover`, not `initialize`"
                yield Hit(listed, message, partial(_add_discovery, items))


def _pydantic_errors(project: Project, hook: cst.FunctionDef) -> Iterator[Hit]:
    steps = filter(None, map(tree.call_of, scopes.uses(parameters(hook)[-1].name)))
    for step in (each for each in steps if isinstance(tree.parent(each), cst.Await) and any(catchers(each))):
        named = [*tree.inside(hook, cst.Name), *tree.inside(hook, cst.Attribute)]
        errors = (each for each in named if dotted(each).endswith("ValidationError"))
        if any(name.startswith("pydantic") for each in errors for name in project.qualified(each)):
            message = "Bad arguments no longer raise pydantic's `ValidationError`"
            yield Hit(step, message, partial(_wrap, step, "mcp_support.with_pydantic_errors"))


def _wrap(node: cst.CSTNode, function: str, editor: Editor) -> None:
    editor.wrap(node, function)


def _rebase(base: cst.BaseExpression, editor: Editor) -> None:
    editor.replace(base, editor.name("mcp_support.OperationMiddleware", base))


def _add_discovery(items: list[cst.BaseExpression], editor: Editor) -> None:
    editor.extend(items, ['"server/discover"'])
