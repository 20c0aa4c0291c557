"""What the model of effects knows of a value: how plain it is, and who else can reach it."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import libcst as cst

from codemods.model.library import Does, Shape, annotated_shape
from codemods.syntax import tree


class Owner(IntEnum):
    OWN = 0
    GIVEN = 1
    """The caller's."""
    SEEN = 2
    """Shared, but constant or already counted as read."""
    LIVE = 3
    """Shared, so that looking into it is a read."""


class Value(NamedTuple):
    shape: Shape = Shape.SCALAR
    owner: Owner = Owner.OWN
    holds: Owner = Owner.OWN
    kind: str = ""
    """`context` for what the SDK hands to a handler, or the library name that made it."""
    is_mixed: bool = False
    """Whether it is shared on some paths, and the call's own on others."""

    @property
    def element(self) -> "Value":
        if self.shape <= Shape.FLAT or self.kind == "paths":
            return Value(Shape.OBJECT, kind="pathlib.Path") if self.kind == "paths" else SCALAR
        owner = Owner.SEEN if self.owner is Owner.LIVE else max(self.owner, self.holds)
        shape = {Shape.NESTED: Shape.FLAT, Shape.PLAIN: Shape.PLAIN}.get(self.shape, Shape.OBJECT)
        return Value(shape, owner, owner, is_mixed=self.is_mixed or self.owner < Owner.SEEN <= owner)

    def declared(self, annotation: cst.Annotation | None) -> "Value":
        shape = annotated_shape(tree.code(annotation.annotation)) if annotation else Shape.OBJECT
        if shape in (Shape.SCALAR, Shape.OBJECT):
            return SCALAR if shape is Shape.SCALAR else self
        return Value(shape) if self == FOREIGN else self._replace(shape=shape)

    @property
    def reading(self) -> Does:
        return Does.READS if self.owner is Owner.LIVE and self.shape is not Shape.SCALAR else Does.NOTHING

    @property
    def writing(self) -> Does:
        does = Does.ACTS | Does.STORES if self.owner >= Owner.SEEN or self.is_mixed else Does.EDITS
        is_callers = self.owner is Owner.GIVEN or self.is_mixed or self.kind == "context"
        return does | EDITS_EITHER if is_callers else does

    @property
    def lent(self) -> "Value":
        """A value as the function that is given it sees it."""
        return self if self == SCALAR else self._replace(owner=max(self.owner, Owner.GIVEN))

    @property
    def is_carried(self) -> bool:
        """Whether a copy of a value is as good as the value."""
        is_copy = self.owner is Owner.OWN and (self.shape is Shape.FLAT or self.holds is Owner.OWN)
        return self.shape is Shape.SCALAR or (self.shape <= Shape.PLAIN and is_copy)


SCALAR, UNKNOWN, REQUEST = Value(), Value(Shape.OBJECT, Owner.LIVE), Value(Shape.OBJECT, Owner.SEEN, kind="context")
FOREIGN = Value(Shape.OBJECT, is_mixed=True)
"""The result of a call that cannot be followed."""
EDITS_EITHER = Does.EDITS | Does.EDITS_GIVEN


def either(values: Iterable[Value]) -> Value:
    found = [each for each in values if each != SCALAR] or [SCALAR]
    kinds = {each.kind for each in found}
    owners = {each.owner for each in found}
    is_mixed = min(owners) < Owner.SEEN <= max(owners) or any(each.is_mixed for each in found)
    shape, holds = max(each.shape for each in found), max(each.holds for each in found)
    return Value(shape, max(owners), holds, kinds.pop() if len(kinds) == 1 else "", is_mixed)


def holding(values: Iterable[Value]) -> Value:
    """A new collection of these."""
    inner = either(values)
    shape = Shape(min(inner.shape + 1, Shape.PLAIN)) if inner.shape <= Shape.PLAIN else Shape.HOLDER
    return Value(shape, Owner.OWN, max(inner.owner, inner.holds), "paths" if inner.kind == "pathlib.Path" else "")
