"""What an expression can evaluate to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import libcst as cst

from codemods.surface.tables import Hint, canonical


@dataclass(frozen=True)
class External:
    """A module, class, function or constant from outside the project, by its canonical name."""

    name: str


@dataclass(frozen=True)
class Local:
    """A module or package of the project."""

    path: Path


@dataclass(frozen=True)
class Defined:
    """A function or class of the project."""

    node: cst.FunctionDef | cst.ClassDef | cst.Lambda


@dataclass(frozen=True)
class Instance:
    """An object. Every iterable counts as a `list` and every mapping as a `dict`, with what they hold in `items`."""

    cls: str | cst.ClassDef
    items: tuple["Values", ...] = ()
    origin: cst.Call | None = None
    """The call that made it, when that is known."""


@dataclass(frozen=True)
class Method:
    """A method of a class from outside the project, bound to an object."""

    owner: Instance
    cls: str
    name: str


Value = External | Local | Defined | Instance | Method
Values = frozenset[Value]
"""Empty when nothing is known. `None` is never listed."""
UNKNOWN: Values = frozenset()


class Evaluator(Protocol):
    """The part of `Inference` that annotations and standard calls lean on."""

    def values(self, node: cst.CSTNode | None) -> Values: ...
    def variable(self, spelling: str, at: cst.CSTNode) -> Values: ...
    def attribute(self, owners: Values, name: str) -> Values: ...
    def entered(self, values: Values) -> Values: ...


def one(value: Value) -> Values:
    return frozenset((value,))


def from_hint(hint: Hint, owner: Instance | None = None) -> Values:
    """The values of a type in an SDK table."""
    return frozenset(
        owner if name == "self" and owner else Instance(canonical(name), tuple(map(from_hint, items)))
        for name, *items in hint
    )


def elements(values: Values, index: int | None = None, *, subscript: bool = False) -> Values:
    """What iterating, unpacking or indexing gives."""
    found: set[Value] = set()
    for value in values:
        if not isinstance(value, Instance) or not value.items:
            continue
        if value.cls == "dict":
            found |= value.items[-1 if subscript else 0]
        elif value.cls == "tuple" and index is not None and -len(value.items) <= index < len(value.items):
            found |= value.items[index]
        else:
            found.update(*value.items)
    return frozenset(found)


def container(kind: str, *items: Values) -> Values:
    return one(Instance(kind, items))


def as_class(value: Value) -> str | cst.ClassDef | None:
    """The class that a value names, in the form of `Instance.cls`."""
    if isinstance(value, External):
        return value.name
    return value.node if isinstance(value, Defined) and isinstance(value.node, cst.ClassDef) else None
