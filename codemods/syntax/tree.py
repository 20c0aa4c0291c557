"""Moving about in parsed modules."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TypeVar

import libcst as cst

from codemods.syntax.module import Module, Span
from codemods.syntax.nodes import last_name
from codemods.syntax.places import PLACES, start_of

N = TypeVar("N", bound=cst.CSTNode)

_STATEMENTS = frozenset((cst.SimpleStatementLine, *cst.BaseCompoundStatement.__subclasses__()))


def module_of(node: cst.CSTNode) -> Module:
    module: Module = PLACES[id(node)].index.owner
    return module


def parent(node: cst.CSTNode) -> cst.CSTNode | None:
    above = PLACES[id(node)].parent
    return above.node if above else None


def ancestors(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """From the parent up to the module."""
    place = PLACES[id(node)].parent
    while place:
        yield place.node
        place = place.parent


def enclosing(node: cst.CSTNode, kind: type[N]) -> N | None:
    return next((each for each in ancestors(node) if isinstance(each, kind)), None)


def contains(outer: cst.CSTNode, node: cst.CSTNode) -> bool:
    return node is outer or any(each is outer for each in ancestors(node))


def inside(outer: cst.CSTNode, kind: type[N]) -> list[N]:
    """The nodes of one type in `outer`, itself and nested functions included, in source order."""
    place = PLACES[id(outer)]
    start, end = place.index.starts[place.first], place.index.starts[place.last]
    nodes = module_of(outer).nodes(kind, Span(start, end))
    low, high = (bisect_left(nodes, edge, key=start_of) for edge in (start, end))
    return [node for node in nodes[low:high] if start_of(node) > start or contains(outer, node)]


def statement(node: cst.CSTNode) -> cst.BaseStatement:
    """The innermost statement that is or holds the node and has lines of its own."""
    place = PLACES[id(node)]
    while type(place.node) not in _STATEMENTS and place.parent:
        place = place.parent
    assert isinstance(place.node, cst.BaseStatement)
    return place.node


def statement_start(node: cst.CSTNode) -> int:
    """The offset of the statement around a node, or of its first decorator."""
    whole = statement(node)
    return span([*getattr(whole, "decorators", ()), whole][0]).start


def span(node: cst.CSTNode) -> Span:
    return module_of(node).span(node)


def line(node: cst.CSTNode) -> int:
    return module_of(node).position(span(node).start)[0]


def code(node: cst.CSTNode) -> str:
    """A node's text as it stands in the file. For use in an edit, see `Editor.text`."""
    return module_of(node).text[slice(*span(node))]


def call_of(callee: cst.CSTNode) -> cst.Call | None:
    """The call in which the node is what is called."""
    call = parent(callee)
    return call if isinstance(call, cst.Call) and call.func is callee else None


def reference(name: cst.Name) -> cst.Name | cst.Attribute:
    """`x.name` for the name after a dot, and otherwise the name itself."""
    above = parent(name)
    return above if isinstance(above, cst.Attribute) and above.attr is name else name


def under_type_checking(node: cst.CSTNode) -> bool:
    return any(
        isinstance(each, cst.If) and last_name(each.test) == "TYPE_CHECKING" and contains(each.body, node)
        for each in ancestors(node)
    )
