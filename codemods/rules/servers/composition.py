"""`fastmcp` has changed how servers are mounted, imported, proxied and made from OpenAPI.

| Before | After the fix |
|---|---|
| `mount(child, prefix="a")`, `mount("a", child)` | `mount(child, namespace="a")` |
| `mount(child, as_proxy=True)` | `mount(create_proxy(child))` |
| `mount(child, "a", tool_names=...)` in 2.x | `mount_renamed()`: `mount` now prefixes these names too |
| `import_server(child)` | `import_components()`, a copy without the child's lifespan and middleware |
| `FastMCP.as_proxy(target)` | `create_proxy(target)` |
| `FastMCPOpenAPI(spec, client)` | `FastMCP.from_openapi(spec, client)` |
| `FastMCPProxy(client=client)` | `create_proxy(client)` |

The `timeout` of an OpenAPI server is reported. Set it on the HTTP client.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import is_none, remove, replace, to_function
from codemods.model.classes import STANDALONE
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import generation, importers
from codemods.sdks.fastmcp.objects import calls_named, is_probed, is_server, server_calls
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_PROXY = "fastmcp.server.create_proxy"
_OPENAPI = ("fastmcp.server.openapi.FastMCPOpenAPI", "fastmcp.experimental.server.openapi.FastMCPOpenAPI")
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
    for call in project.calls_to("fastmcp.server.proxy.FastMCPProxy", "fastmcp.server.providers.proxy.FastMCPProxy"):
        if argument(call, "client", 0):
            yield Hit(call, "`FastMCPProxy` takes no client now", partial(_proxy, call, "client"))
    yield from _openapi(project)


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
    direct = [*project.calls_to(*_OPENAPI)]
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
