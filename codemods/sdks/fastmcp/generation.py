"""Which major version of `fastmcp` a project was written for."""

import re
from collections.abc import Iterator
from pathlib import Path

import libcst as cst
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from codemods.manifests.ranges import lowest
from codemods.model.classes import STANDALONE
from codemods.model.versions import (
    era,
    home_of,
    locked_in,
    ranges_in,
)
from codemods.surface.tables import surface
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.project import Project

_IMPORTS_IT = re.compile(r"(?:from|import)[ \t]+fastmcp\b")
_SIGNS_OF_3 = re.compile(r"await [\w.]+\.[gs]et_state\(|\.local_provider\b|\brun_in_thread\b|\.mount\(.*\bnamespace=")


@remembered
def importers(project: Project) -> list[Module]:
    """The modules that import the standalone package. Without one, no rule here has anything to do."""
    return [each for each in project.modules if "fastmcp" in each.text and _IMPORTS_IT.search(each.text)]


def generation(project: Project, node: cst.CSTNode) -> int | None:
    """2, 3 or 4 for the project around a node. None if neither its code nor its manifests tell."""
    return _generation(project, home_of(project, node))


def is_native(project: Project, node: cst.CSTNode) -> bool:
    """Whether people wrote the project for 4, as far as can be told: a fix leaves a support module behind."""
    home = project.layout.project_of(tree.module_of(node).path)
    return generation(project, node) == 4 and home not in map(project.layout.project_of, project.support)


@remembered
def _generation(project: Project, home: Path) -> int | None:
    pins, locked = ranges_in(project, home, "fastmcp"), locked_in(project, home, "fastmcp")
    floor = max((_major(lowest(pin)) for pin in pins if _has_age(pin)), default=None)
    modules = [each for each in importers(project) if home_of(project, each.tree) == home]
    signs = {*_imported_signs(modules), *_constructor_signs(project, modules)}
    if 4 in signs and 2 not in signs:
        return 4
    if floor == 3:
        return 3
    if any(_SIGNS_OF_3.search(each.text) for each in modules if "mcp_support" not in each.text):
        signs.add(3)
    if signs == {2}:
        return 2
    written = era(project, modules[0].path, "fastmcp") if modules else "unknown"
    if floor == 4 or (written == "modern" and floor is None):
        return 3 if written == "legacy" else 4
    if 3 in signs:
        return 3
    return _major(locked) if locked else floor or (3 if written == "legacy" else None)


def _major(version: Version) -> int:
    return min(max(version.major, 2), 4)


def _has_age(pin: SpecifierSet) -> bool:
    """`fastmcp<4` alone installs 3, whatever the code was first written for."""
    return lowest(pin).major > 0 or not pin.contains("3.0")


def _imported_signs(modules: list[Module]) -> Iterator[int]:
    """2 for a name that 3 dropped, 3 for one that 2 lacks, and 4 for one that both lack."""
    for alias in (each for module in modules for each in module.nodes(cst.ImportAlias)):
        name = scopes.imported(alias)
        if name.startswith("fastmcp.") and not tree.enclosing(alias, cst.Try):
            in_2, in_3 = (surface(release).locate(name) is not None for release in ("fastmcp2", "fastmcp3"))
            if in_2 != in_3:
                yield 2 if in_2 else 3
            elif not in_2 and surface("fastmcp4").locate(name):
                yield 4


def _constructor_signs(project: Project, modules: list[Module]) -> Iterator[int]:
    old, new = (constructor_keywords(major) for major in (2, 3))
    for call in project.calls_to(STANDALONE):
        keywords = {each.keyword.value for each in call.args if each.keyword}
        if tree.module_of(call) in modules:
            yield from (major for major, only in ((2, old - new), (3, new - old)) if keywords & only)


def constructor_keywords(major: int) -> set[str]:
    signature = surface(f"fastmcp{major}").method(STANDALONE, "__init__")
    assert signature
    return set(signature.parameters) - {"*", "**"}
