"""Moving about in parsed modules."""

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
    within = extent(outer)
    return [
        node for node in module_of(outer).nodes(kind, within) if start_of(node) > within.start or contains(outer, node)
    ]


def names_in(outer: cst.CSTNode, *spellings: str) -> list[cst.Name]:
    """The identifiers with these spellings in `outer`, in source order."""
    module, within = module_of(outer), extent(outer)
    return sorted((name for each in {*spellings} for name in module.names(each, within)), key=start_of)


def extent(node: cst.CSTNode) -> Span:
    """A node's text with its decorators, and the comments and parentheses around it."""
    place = PLACES[id(node)]
    return Span(place.index.starts[place.first], place.index.starts[place.last])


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


def call_through_subscript(callee: cst.CSTNode) -> cst.Call | None:
    """Like `call_of`, but also for `callee[T](...)`."""
    above = parent(callee)
    return call_of(above if isinstance(above, cst.Subscript) and above.value is callee else callee)


def reference(name: cst.Name) -> cst.Name | cst.Attribute:
    """`x.name` for the name after a dot, and otherwise the name itself."""
    above = parent(name)
    return above if isinstance(above, cst.Attribute) and above.attr is name else name


def under_type_checking(node: cst.CSTNode) -> bool:
    return any(
        isinstance(each, cst.If) and last_name(each.test) == "TYPE_CHECKING" and contains(each.body, node)
        for each in ancestors(node)
    )
