"""What the rules that only report ask about a project's own code, leaving out its tests."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import libcst as cst

from codemods.model.classes import CONTEXT, REQUEST_CONTEXT, SERVER_SESSION, is_test
from codemods.syntax import scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project

N = TypeVar("N", bound=cst.CSTNode)

ANY_CONTEXT = (*CONTEXT, "fastmcp.Context")
MIDDLEWARE = "fastmcp.server.middleware.Middleware"
_BUILDS_SERVER = re.compile(r"= \w*(Server|FastMCP)[(\[]")
_HTTP = (b"streamable-http", b"streamable_http_app", b"StreamableHTTPSessionManager", b"run_streamable_http")
_CHOSEN_TRANSPORT = re.compile(r"\.run(?:_async)?\(\s*(?:transport\s*=\s*[a-zA-Z_]|[\w.]*transport\s*[,)])")
_LISTS_OTHERS = re.compile(r"""(?:choices=|Literal)[\[(](?:\s*["'](?:stdio|sse)["'],?)+\s*[\])]""")
_HTTP_IN_FASTMCP = (b'"http"', b"'http'", b"http_app", b"run_http_async")


def in_product(project: Project, nodes: Iterable[N]) -> list[N]:
    return [node for node in nodes if not is_test(project, node)]


def product_modules(project: Project, *words: str) -> list[Module]:
    """The modules that use an SDK and hold one of the words."""
    holding = (module for module in project.modules if any(word in module.text for word in words))
    return [module for module in holding if not project.layout.is_test(module.path)]


def product_paths(project: Project, *words: str) -> list[Path]:
    """Like `Project.paths_mentioning`, without the tests."""
    return [path for path in project.paths_mentioning(*words) if not project.layout.is_test(path)]


def product_mentioning(project: Project, *words: str) -> list[Module]:
    """Like `Project.mentioning`, without parsing any test."""
    return list(filter(None, map(project.load, product_paths(project, *words))))


def session_calls(project: Project, *methods: str) -> list[cst.Call]:
    """The calls of these methods on a server's session."""
    return [
        call
        for method in project.attributes(*methods)
        if (call := tree.call_of(method)) and is_session(project, method.value)
    ]


def is_session(project: Project, node: cst.CSTNode) -> bool:
    return project.is_instance(node, SERVER_SESSION) or any(
        isinstance(each, cst.Attribute)
        and each.attr.value == "session"
        and project.is_instance(each.value, *ANY_CONTEXT, *REQUEST_CONTEXT)
        for each in (project.sources(node) if isinstance(node, cst.Name) else [node])
    )


def first_in_each_module(project: Project, nodes: Iterable[N]) -> Iterator[tuple[N, str]]:
    """One node for each module, with words for how many more there are."""
    by_module: dict[Module, list[N]] = {}
    for node in dict.fromkeys(in_product(project, nodes)):
        by_module.setdefault(tree.module_of(node), []).append(node)
    for found in by_module.values():
        yield min(found, key=tree.span), f" (and {len(found) - 1} more in this file)" if found[1:] else ""


def strings(module: Module, *values: str) -> list[cst.SimpleString]:
    """The string and bytes literals with one of these values, in any case."""
    wanted = {value.lower() for value in values}
    return [each for each in module.holding(cst.SimpleString, *values) if each.raw_value.lower() in wanted]


def named_values(module: Module, *names: str) -> Iterator[cst.Arg | cst.DictElement]:
    """Each `name=value` in a call, and each `"name": value` in a dict."""
    yield from module.keywords(*names)
    for key in strings(module, *names) if any(name in module.text for name in names) else ():
        if isinstance(entry := tree.parent(key), cst.DictElement) and entry.key is key:
            yield entry


def entries(dictionary: cst.CSTNode) -> dict[str, cst.DictElement]:
    """The items of a dict display that have a plain string as their key."""
    items = dictionary.elements if isinstance(dictionary, cst.Dict) else ()
    return {key: each for each in items if isinstance(each, cst.DictElement) and (key := string_value(each.key))}


def is_compared(node: cst.CSTNode) -> bool:
    """Whether a value is an operand of a comparison, alone or in a collection, or a `case` pattern."""
    around = next(each for each in tree.ancestors(node) if not isinstance(each, _COLLECTIONS))
    return isinstance(around, cst.Comparison | cst.ComparisonTarget | cst.MatchValue)


_COLLECTIONS = cst.Element | cst.Tuple | cst.List | cst.Set


def body_around(node: cst.CSTNode) -> str:
    """The text of the function that holds a node, or else of its module."""
    function = scopes.function_of(node)
    return tree.code(function) if function else tree.module_of(node).text


def calls_named(outer: cst.CSTNode, *names: str) -> list[cst.Call]:
    """The calls of `name`, `x.name` or `name[T]` in a node."""
    callees = map(tree.reference, tree.names_in(outer, *names))
    return sorted(filter(None, map(tree.call_through_subscript, callees)), key=lambda call: tree.span(call).start)


def serves_http(project: Project, node: cst.CSTNode) -> bool:
    """Whether the project around a node names Streamable HTTP. Among several servers, only the node's own counts."""
    layout, own = project.layout, tree.module_of(node)
    home = layout.project_of(own.path)
    product = [
        each for each in project.modules if layout.project_of(each.path) == home and not layout.is_test(each.path)
    ]
    naming = [module for module in product if _names_http(module)]
    if not naming or own in naming:
        return bool(naming)
    with_server = {module for module in product if _BUILDS_SERVER.search(module.text)}
    if own not in with_server:
        return True
    imports_own = re.compile(rf"(?m)^\s*(from|import) .*\b{re.escape(own.path.stem)}\b").search
    return any(module not in with_server and imports_own(module.text) for module in naming)


def _names_http(module: Module) -> bool:
    """A transport that is only known at run time may be that one."""
    if _CHOSEN_TRANSPORT.search(module.text) and not _LISTS_OTHERS.search(module.text):
        return True
    words = _HTTP + _HTTP_IN_FASTMCP if b"fastmcp import" in module.data else _HTTP
    return any(word in module.data for word in words)
