"""The steps that a replayed handler records, what can stand in their way, and the syntax that decides."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.syntax import tree

MOVE = "Move it below the last question"
MARK = f"{MOVE}, or into a function marked `# migrate: repeatable` if it is safe to run again."


class Step(NamedTuple):
    form: str
    """`once`, `bool` or `list` (once, converted to that), `first_time` or `unchanged`."""
    kind: str = ""
    """The type of a result that travels as JSON."""
    is_direct: bool = False
    """Whether it is one call, whose function and arguments can be worked out again."""
    last: cst.CSTNode | None = None
    """Of the statements under one `first_time`."""
    leaves: tuple[str, ...] = ()
    """The variables that those statements set for the rest of the handler."""


class Obstacle(Exception):
    """What keeps a handler from being replayed."""

    def __init__(self, node: cst.CSTNode, reason: str, remedy: str = MARK) -> None:
        self.node, self.reason, self.remedy = node, reason, remedy


def declaration(parameter: cst.CSTNode | None) -> str:
    """The text of a parameter's annotation and default."""
    parts = (getattr(getattr(parameter, "annotation", None), "annotation", None), getattr(parameter, "default", None))
    return " = ".join(map(tree.code, filter(None, parts)))


def quoted(node: cst.CSTNode) -> str:
    first = tree.code(node).strip().splitlines()[0].rstrip(":")
    return f"`{first}`" if len(first) <= 50 else f"`{first[:47]}...`"


def operands_of(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """The expressions directly inside a node, in the order of the text."""
    for child in () if isinstance(node, cst.Lambda | cst.Annotation) else node.children:
        is_callee = isinstance(node, cst.Call) and child is node.func and isinstance(child, cst.Attribute)
        if isinstance(child, cst.BaseExpression) and not is_callee:
            yield child
        else:
            yield from operands_of(child)


def can_defer(node: cst.CSTNode) -> bool:
    """Whether an expression means the same inside a lambda."""
    is_bound = any(tree.inside(node, kind) for kind in (cst.Await, cst.NamedExpr, cst.Yield))
    is_part = isinstance(tree.parent(node), cst.ConcatenatedString) or isinstance(node, cst.GeneratorExp)
    return not (is_bound or is_part or isinstance(node, cst.StarredElement) or "super()" in tree.code(node))
