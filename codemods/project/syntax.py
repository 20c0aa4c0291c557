"""Moving about in parsed modules, and reading plain syntax."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TypeVar

import libcst as cst

from codemods.project.module import Module, Place, Span

N = TypeVar("N", bound=cst.CSTNode)


class Syntax:
    """Answers for any node of any module that has been added."""

    def __init__(self) -> None:
        self._places: dict[int, Place] = {}

    def _add(self, module: Module) -> None:
        self._places.update(module.places)

    def module_of(self, node: cst.CSTNode) -> Module:
        return self._places[id(node)].module

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        parent = self._places[id(node)].parent
        return parent.node if parent else None

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """From the parent up to the module."""
        place = self._places[id(node)].parent
        while place:
            yield place.node
            place = place.parent

    def enclosing(self, node: cst.CSTNode, kind: type[N]) -> N | None:
        return next((each for each in self.ancestors(node) if isinstance(each, kind)), None)

    def contains(self, outer: cst.CSTNode, node: cst.CSTNode) -> bool:
        return node is outer or any(each is outer for each in self.ancestors(node))

    def inside(self, outer: cst.CSTNode, kind: type[N]) -> list[N]:
        """The nodes of one type in `outer`, itself and nested functions included, in source order."""
        place = self._places[id(outer)]
        nodes = place.module.nodes(kind)
        low = bisect_left(nodes, place.first, key=self._first_token)
        high = bisect_left(nodes, place.last, key=self._first_token)
        return [node for node in nodes[low:high] if self._first_token(node) > place.first or self.contains(outer, node)]

    def _first_token(self, node: cst.CSTNode) -> int:
        return self._places[id(node)].first

    def statement(self, node: cst.CSTNode) -> cst.BaseStatement:
        """The innermost statement that is or holds the node and has lines of its own."""
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, cst.BaseStatement))

    def span(self, node: cst.CSTNode) -> Span:
        return self.module_of(node).span(node)

    def line(self, node: cst.CSTNode) -> int:
        return self.module_of(node).position(self.span(node).start)[0]

    def code(self, node: cst.CSTNode) -> str:
        """A node's text as it stands in the file. For use in an edit, see `Editor.text`."""
        return self.module_of(node).text[slice(*self.span(node))]

    def call_of(self, callee: cst.CSTNode) -> cst.Call | None:
        """The call in which the node is what is called."""
        parent = self.parent(callee)
        return parent if isinstance(parent, cst.Call) and parent.func is callee else None

    def under_type_checking(self, node: cst.CSTNode) -> bool:
        return any(
            isinstance(each, cst.If) and last_name(each.test) == "TYPE_CHECKING" and self.contains(each.body, node)
            for each in self.ancestors(node)
        )


def dotted(node: cst.CSTNode | None) -> str:
    """`a.b.c` for a chain of plain names, otherwise the empty string."""
    if isinstance(node, cst.Attribute):
        return f"{head}.{node.attr.value}" if (head := dotted(node.value)) else ""
    return node.value if isinstance(node, cst.Name) else ""


def last_name(node: cst.CSTNode | None) -> str:
    """`c` for `c`, `a().b.c` and `c[T]`."""
    if isinstance(node, cst.Subscript):
        return last_name(node.value)
    return dotted(node.attr if isinstance(node, cst.Attribute) else node)


def argument(call: cst.Call, keyword: str, position: int | None = None) -> cst.Arg | None:
    """The argument passed under this keyword, or else at this position."""
    if named := [each for each in call.args if each.keyword and each.keyword.value == keyword]:
        return named[0]
    leading = call.args[: position + 1] if position is not None else ()
    if position is not None and len(leading) > position and not any(each.keyword or each.star for each in leading):
        return leading[position]
    return None


def parameters(function: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    """The named parameters, without `*args` and `**kwargs`."""
    return [*function.params.posonly_params, *function.params.params, *function.params.kwonly_params]


def string_value(node: cst.CSTNode | None) -> str | None:
    """The value of a plain string literal."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString | cst.ConcatenatedString) else None
    return value if isinstance(value, str) else None
