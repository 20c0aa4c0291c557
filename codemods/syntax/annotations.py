"""The objects that a type annotation describes."""

from collections.abc import Callable

import libcst as cst

from codemods.syntax import scopes
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.values import UNKNOWN, Evaluator, Instance, Values, as_class, container

_SAYS_NOTHING = {"Any", "object", "Callable", "type", "Type", "TypeAlias", "Literal", "Self", "Final", "ClassVar"}
_FIRST_ARGUMENT = {"Annotated", "Optional", "Final", "ClassVar", "Awaitable", "Required", "NotRequired"}
_MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping", "defaultdict", "OrderedDict"}
_ITERABLES = {
    *("list", "List", "set", "Set", "frozenset", "deque", "Sequence", "Collection", "Iterable", "Iterator"),
    *("Generator", "AsyncIterable", "AsyncIterator", "AsyncGenerator", "AbstractAsyncContextManager"),
    *("WeakSet", "ContextVar"),
}
_MAX_ALIASES = 8


def annotated(inference: Evaluator, annotation: cst.CSTNode, at: cst.CSTNode, depth: int = 0) -> Values:
    """`at` gives the scope, since the nodes of a quoted annotation belong to no module."""

    def inner(node: cst.CSTNode) -> Values:
        return annotated(inference, node, at, depth)

    if (quoted := string_value(annotation)) is not None:
        try:
            return inner(cst.parse_expression(quoted.strip()))
        except cst.ParserSyntaxError:
            return UNKNOWN
    if isinstance(annotation, cst.BinaryOperation):
        return inner(annotation.left) | inner(annotation.right)
    if isinstance(annotation, cst.Tuple):
        return UNKNOWN.union(*(inner(each.value) for each in annotation.elements))
    if isinstance(annotation, cst.Subscript):
        parts = [each.slice.value for each in annotation.slice if isinstance(each.slice, cst.Index)]
        return _generic(last_name(annotation), parts, inner) or inner(annotation.value)
    if last_name(annotation) in _SAYS_NOTHING:
        return UNKNOWN
    if isinstance(annotation, cst.Name) and depth < _MAX_ALIASES:
        aliased = [scopes.assigned(each) for each in scopes.lookup(annotation.value, at)]
        if aliased and all(aliased):
            return UNKNOWN.union(*(annotated(inference, each, each, depth + 1) for each in aliased if each))
    return frozenset(map(Instance, filter(None, map(as_class, _named(inference, annotation, at)))))


def _generic(head: str, parts: list[cst.BaseExpression], inner: Callable[[cst.CSTNode], Values]) -> Values:
    if not parts:
        return UNKNOWN
    if head == "Union":
        return UNKNOWN.union(*map(inner, parts))
    if head in _FIRST_ARGUMENT:
        return inner(parts[0])
    if head in _MAPPINGS:
        return container("dict", *map(inner, parts))
    if head in ("tuple", "Tuple") and not isinstance(parts[-1], cst.Ellipsis):
        return container("tuple", *map(inner, parts))
    return container("list", inner(parts[0])) if head in _ITERABLES or head in ("tuple", "Tuple") else UNKNOWN


def _named(inference: Evaluator, node: cst.CSTNode, at: cst.CSTNode) -> Values:
    if isinstance(node, cst.Attribute):
        return inference.attribute(_named(inference, node.value, at), node.attr.value)
    return inference.variable(node.value, at) if isinstance(node, cst.Name) else UNKNOWN
