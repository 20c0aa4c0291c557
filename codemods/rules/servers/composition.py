"""`fastmcp` has changed how servers are mounted, imported, proxied and made from OpenAPI.

| Before | After the fix |
|---|---|
| `mount(child, prefix="a")`, `mount("a", child)` | `mount(child, namespace="a")` |
| `mount(child, as_proxy=True)` | `mount(create_proxy(child))` |
| `mount(child, "a", tool_names=...)` in 2.x | `mount_renamed()`: `mount` now prefixes these names too |
| `mount(child)` in 2.x, with a name in use | `prefer_last_mount()` after it: the first has the name now |
| `mount(child, "a")` in 2.x, with resources | `PrefixResourceNames("a")`: their names no longer get the prefix |
| `import_server(child)` | `import_components()`, a copy without the child's lifespan and middleware |
| `FastMCP.as_proxy(target)` | `create_proxy(target)` |
| `FastMCPOpenAPI(spec, client)` | `FastMCP.from_openapi(spec, client)` |
| `FastMCPProxy(client=client)` | `create_proxy(client)` |

The `timeout` of an OpenAPI server is reported. Set it on the HTTP client.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import is_none, remove, replace, to_function
from codemods.model.classes import STANDALONE, is_test
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, generation, importers, ran_before
from codemods.sdks.fastmcp.handlers import handlers, name_of
from codemods.sdks.fastmcp.objects import calls_named, is_probed, is_server, server_calls
from codemods.sdks.fastmcp.servers import OPENAPI_SERVERS, PROXY_SERVERS, made_by
from codemods.syntax import tree
from codemods.syntax.nodes import argument, dotted, last_name
from codemods.syntax.project import Project

_PROXY = "fastmcp.server.create_proxy"
_SEPARATORS = ("tool_separator", "resource_separator", "prompt_separator")


@rule("MCP507", "composition", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for call, method in server_calls(project, "mount", "import_server"):
        if separators := [each for each in call.args if last_name(each.keyword) in _SEPARATORS]:
            yield Hit(separators[0], "Separators can no longer be chosen", remedy="Rename with `ToolTransform`.")
        elif _has_prefix_first(project, call):
            yield Hit(call, "The server comes first now, and then the namespace", partial(_swap, call))
        elif method.attr.value == "mount":
            yield from _mount(project, call, method)
        elif not is_probed(method):
            fix = partial(to_function, call, "mcp_support.import_components", method.value)
            yield Hit(call, "`FastMCP.import_server()` is gone", fix)
    for call, method in calls_named(project, "as_proxy"):
        if project.refers_to(method.value, STANDALONE) and not is_probed(method):
            yield Hit(call, "`FastMCP.as_proxy()` is now `create_proxy()`", partial(_proxy, call, "backend"))
    for call in project.calls_to(*PROXY_SERVERS):
        if argument(call, "client", 0):
            yield Hit(call, "`FastMCPProxy` takes no client now", partial(_proxy, call, "client"))
    yield from _openapi(project)
    yield from _mounts_of_2(project)


def _mounts_of_2(project: Project) -> Iterator[Hit]:
    mounts = [
        (call, method.value, *_child_and_prefix(project, call))
        for call, method in server_calls(project, "mount")
        if came_from(project, call) == 2 and call.args and not is_test(project, call)
    ]
    for call, parent, child, prefix in mounts:
        is_line = isinstance(tree.parent(call), cst.Expr) and dotted(parent)
        siblings = [each for each in mounts if each[0] is not call and _is_same(project, each[1], parent)]
        own = _offered(project, child, prefix)
        taken = [_offered(project, parent, None) - {"*"}, *(_offered(project, *each[2:]) for each in siblings)]
        is_repeated = prefix is None and tree.enclosing(call, cst.For)
        text = tree.module_of(call).text
        if (is_repeated or any(_overlap(own, each) for each in taken)) and "prefer_last_mount(" not in text:
            message = "Where two servers have the same name for something, the first now wins, not the last"
            yield Hit(call.func, message, partial(_prefer, call, parent) if is_line else None, "Rename one of them.")
        if prefix and is_line and any("://" in each for each in own) and "PrefixResourceNames(" not in text:
            yield Hit(prefix, "Resources no longer get this before their names", partial(_prefix, call, parent, prefix))


def _child_and_prefix(project: Project, call: cst.Call) -> tuple[cst.BaseExpression, cst.BaseExpression | None]:
    if _has_prefix_first(project, call):
        return call.args[1].value, call.args[0].value
    child, prefix = argument(call, "server", 0) or call.args[0], argument(call, "prefix", 1)
    return child.value, prefix.value if prefix and not is_none(prefix.value) else None


def _is_same(project: Project, one: cst.CSTNode, other: cst.CSTNode) -> bool:
    return made_by(project, one) == made_by(project, other)


def _offered(project: Project, server: cst.CSTNode, prefix: cst.BaseExpression | None) -> set[str]:
    """The names and URIs of a server's components as it is mounted, with `*` for those that cannot be known."""
    made = made_by(project, server)
    own = [each for each in handlers(project) if each.server and {*made_by(project, each.server)} & {*made}]
    names = {name_of(project, each) or "*" for each in own} or {"*"}
    return {f"{project.constant(prefix) or tree.code(prefix)}_{each}" for each in names} if prefix else names


def _overlap(names: set[str], others: set[str]) -> bool:
    pairs = ((one, other) for one in names for other in others)
    return any(
        fnmatchcase(one, other) or fnmatchcase(other, one) for one, other in pairs if "*" in one + other
    ) or bool(names & others)


def _prefer(call: cst.Call, parent: cst.BaseExpression, editor: Editor) -> None:
    option = ", after_own=True" if ran_before(editor.project, call, "2.13") else ""
    editor.insert_after(call, f"{editor.name('mcp_support.prefer_last_mount', call)}({dotted(parent)}{option})")


def _prefix(call: cst.Call, parent: cst.BaseExpression, prefix: cst.BaseExpression, editor: Editor) -> None:
    transform = editor.name("mcp_support.PrefixResourceNames", call)
    editor.insert_after(call, f"{dotted(parent)}.add_transform({transform}({tree.code(prefix)}))")


def _has_prefix_first(project: Project, call: cst.Call) -> bool:
    first, second = (argument(call, "", position) for position in (0, 1))
    if first is None or second is None:
        return False
    is_text = isinstance(first.value, cst.FormattedString) or isinstance(project.constant(first.value), str)
    return is_text or (is_server(project, second.value) and not is_server(project, first.value))


def _mount(project: Project, call: cst.Call, method: cst.Attribute) -> Iterator[Hit]:
    child, prefix, names = argument(call, "server", 0), argument(call, "prefix", 1), argument(call, "tool_names", 3)
    as_proxy = argument(call, "as_proxy")
    if names and not names.keyword:
        yield Hit(names, "`mount()` no longer takes `as_proxy`", remedy="Pass `tool_names` by keyword, and fix again.")
        return
    if (third := argument(call, "", 2)) and isinstance(project.constant(third.value), bool) and len(call.args) == 3:
        as_proxy = third
    if as_proxy:
        choice, fix = project.constant(as_proxy.value), None
        if choice is False or is_none(as_proxy.value):
            fix = partial(remove, as_proxy)
        elif choice is True and child:
            fix = partial(_mount_proxy, child, as_proxy)
        yield Hit(as_proxy, "`mount()` no longer takes `as_proxy`", fix, "Mount `create_proxy(server)` for a proxy.")
    if prefix and names and not is_none(prefix.value) and generation(project, call) == 2:
        fix = partial(to_function, call, "mcp_support.mount_renamed", method.value)
        yield Hit(call, "`mount()` now puts the namespace before `tool_names` too", fix)
    elif prefix and prefix.keyword:
        yield Hit(prefix, "`mount()` calls this `namespace` now", partial(replace, prefix.keyword, "namespace"))


def _openapi(project: Project) -> Iterator[Hit]:
    direct = [*project.calls_to(*OPENAPI_SERVERS)]
    made = [call for call, method in calls_named(project, "from_openapi", "from_fastapi") if _is_class(project, method)]
    for call in [*direct, *made]:
        if timeout := argument(call, "timeout"):
            yield Hit(timeout, "An OpenAPI server no longer takes `timeout`", remedy="Set it on the HTTP client.")
    for call in direct:
        yield Hit(call, "`FastMCPOpenAPI` is now `FastMCP.from_openapi()`", partial(_from_openapi, call))


def _is_class(project: Project, method: cst.Attribute) -> bool:
    return project.refers_to(method.value, STANDALONE)


def _swap(call: cst.Call, editor: Editor) -> None:
    prefix, server = (each.value for each in call.args[:2])
    start, end = tree.span(prefix), tree.span(server)
    between = tree.module_of(call).text[start.end : end.start]
    editor.replace_span(call, start._replace(end=end.end), editor.text(server) + between + editor.text(prefix))


def _mount_proxy(child: cst.Arg, as_proxy: cst.Arg, editor: Editor) -> None:
    editor.remove(as_proxy)
    editor.wrap(child.value, _PROXY)


def _proxy(call: cst.Call, keyword: str, editor: Editor) -> None:
    editor.replace(call.func, editor.name(_PROXY, call), override=True)
    if (target := argument(call, keyword)) and target.keyword:
        editor.replace(target.keyword, "target")


def _from_openapi(call: cst.Call, editor: Editor) -> None:
    editor.replace(call.func, f"{editor.name(STANDALONE, call)}.from_openapi")
    if not argument(call, "name", 2) and not any(each.star for each in call.args):
        editor.add_argument(call, 'name="OpenAPI FastMCP"')
