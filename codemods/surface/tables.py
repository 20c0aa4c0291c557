"""What each SDK release defines, so that scanned code can be understood without importing anything.

The tables beside this file are written by `scripts/record_surface.py`.
"""

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

Era = Literal["legacy", "modern", "unknown"]
Hint = list[list[Any]]
"""A type as a list of alternatives, each `[name, *arguments]`."""

RELEASES = {"mcp": ("mcp1", "mcp2"), "mcp_types": ("mcp2",), "fastmcp": ("fastmcp3", "fastmcp2", "fastmcp4")}
"""The tables for each top-level package. Where releases disagree the first wins, as scanned code is mostly old."""
NEWEST = {"mcp": "mcp2", "mcp_types": "mcp2", "fastmcp": "fastmcp4"}


class Signature(NamedTuple):
    parameters: list[str]
    """In order, without `self`. `*` comes before the keyword-only ones, and `**` stands for any other keyword."""
    returns: Hint
    is_async: bool


class Surface:
    """One release of one SDK."""

    def __init__(self, release: str) -> None:
        table = json.loads(files(__package__).joinpath(f"{release}.json").read_bytes())
        self.release = release
        self.version: str = table["version"]
        self.modules: dict[str, dict[str, str]] = table["modules"]
        self.classes: dict[str, dict[str, Any]] = table["classes"]
        self.functions: dict[str, dict[str, Any]] = table["functions"]

    def locate(self, name: str) -> str | None:
        """Where a module, or a name in a module, is defined. None if this release lacks it."""
        if name in self.modules:
            return name
        module, _, attribute = name.rpartition(".")
        origin = self.modules.get(module, {}).get(attribute)
        return origin if origin is None else origin or name

    def lineage(self, cls: str) -> Iterator[dict[str, Any]]:
        """The entries of a class and of its bases."""
        located = self.locate(cls) or cls
        if entry := self.classes.get(located):
            yield entry
            mcp = surface("mcp2" if self.release == NEWEST["fastmcp"] else "mcp1")
            for base in entry.get("bases", ()):
                yield self.classes.get(base) or mcp.classes.get(base, {})

    def has_member(self, cls: str, member: str) -> bool:
        return any(member in each.get("fields", ()) or member in each.get("methods", ()) for each in self.lineage(cls))

    def field(self, cls: str, member: str) -> Hint | None:
        """The type of an attribute or property; empty when it is not an SDK type."""
        return next((each["fields"][member] for each in self.lineage(cls) if member in each.get("fields", ())), None)

    def method(self, cls: str, member: str) -> Signature | None:
        entries = (each["methods"][member] for each in self.lineage(cls) if member in each.get("methods", ()))
        return _signature(next(entries, None))

    def function(self, name: str) -> Signature | None:
        return _signature(self.functions.get(self.locate(name) or name))


def _signature(entry: dict[str, Any] | None) -> Signature | None:
    return Signature(entry["parameters"], entry.get("returns", []), "async" in entry) if entry else None


@cache
def surface(release: str) -> Surface:
    """`mcp1`, `mcp2`, `fastmcp2`, `fastmcp3` or `fastmcp4`."""
    return Surface(release)


def is_sdk(name: str) -> bool:
    return name.partition(".")[0] in RELEASES


def surfaces_for(name: str) -> Iterator[Surface]:
    return map(surface, RELEASES.get(name.partition(".")[0], ()))


@cache
def canonical(name: str) -> str:
    """One spelling for all the paths by which an SDK name can be imported. Other names come back unchanged."""
    located = next(filter(None, (each.locate(name) for each in surfaces_for(name))), name)
    if located.startswith("mcp_types.") and located.rpartition(".")[2][0].isupper():
        shared = f"mcp.types.{located.rpartition('.')[2]}"
        if surface("mcp2").locate(shared) == located:
            return shared
    return located


@cache
def ancestry(cls: str) -> frozenset[str]:
    """The canonical names of a class and its bases."""
    entries = (next(each.lineage(cls), None) for each in surfaces_for(cls))
    entry = next((each for each in entries if each is not None), {})
    return frozenset(map(canonical, [cls, *entry.get("bases", ())]))


def era_of_name(name: str) -> Era:
    """Whether only the old releases of an SDK have a name, or only the newest."""
    package = name.partition(".")[0]
    if package not in RELEASES:
        return "unknown"
    is_new = surface(NEWEST[package]).locate(name) is not None
    is_old = any(surface(each).locate(name) for each in RELEASES[package] if each != NEWEST[package])
    return "unknown" if is_new == is_old else "modern" if is_new else "legacy"
