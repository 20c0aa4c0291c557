"""Which major version of `fastmcp` a project was written for.

A fix moves the pin in its first pass, and the answer is 4 from then on. So a rule that asks must fix what it finds at
once. What it can only report, it has to recognise by the code alone.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import libcst as cst
from packaging.specifiers import SpecifierSet

from codemods.manifests import declared_specifiers, is_manifest
from codemods.manifests.locks import is_lock, read_lock
from codemods.manifests.ranges import lowest
from codemods.project import Project
from codemods.project.module import Module
from codemods.rules.classes import STANDALONE
from codemods.surface import surface

_IMPORTS_IT = re.compile(r"(?:from|import)[ \t]+fastmcp\b")
_SIGNS_OF_3 = re.compile(r"await [\w.]+\.[gs]et_state\(|\.local_provider\b|\brun_in_thread\b|\.mount\(.*\bnamespace=")
_USERS: WeakKeyDictionary[Project, list[Module]] = WeakKeyDictionary()
_KNOWN: WeakKeyDictionary[Project, dict[Path, int | None]] = WeakKeyDictionary()


def importers(project: Project) -> list[Module]:
    """The modules that import the standalone package. Without one, no rule here has anything to do."""
    if project not in _USERS:
        _USERS[project] = [each for each in project.modules if "fastmcp" in each.text and _IMPORTS_IT.search(each.text)]
    return _USERS[project]


def generation(project: Project, node: cst.CSTNode) -> int | None:
    """2, 3 or 4 for the project around a node. None if neither its code nor its manifests tell."""
    path = project.module_of(node).path
    home, known = project.layout.project_of(path), _KNOWN.setdefault(project, {})
    if home not in known:
        known[home] = _generation(project, path, home)
    return known[home]


def is_native(project: Project, node: cst.CSTNode) -> bool:
    """Whether people wrote the project for 4, as far as can be told: a fix leaves a support module behind."""
    home = project.layout.project_of(project.module_of(node).path)
    return generation(project, node) == 4 and home not in map(project.layout.project_of, project.support)


def _generation(project: Project, path: Path, home: Path) -> int | None:
    floor, locked = _declared(project, home)
    if floor == 3:
        return 3
    modules = [each for each in importers(project) if project.layout.project_of(each.path) == home]
    signs = {*_imported_signs(project, modules), *_constructor_signs(project, modules)}
    if any(_SIGNS_OF_3.search(each.text) for each in modules if "mcp_support" not in each.text):
        signs.add(3)
    if signs == {2}:
        return 2
    era = project.era(path, "fastmcp")
    if era == "modern" or floor == 4:
        return 3 if era == "legacy" else 4
    if 3 in signs:
        return 3
    return locked or floor or (3 if era == "legacy" else None)


def _declared(project: Project, home: Path) -> tuple[int | None, int | None]:
    """The lowest major version that the manifests admit, and the one in a lock file."""
    floors, locked = [], None
    for path, data in project.files.items():
        if b"fastmcp" not in data or project.layout.project_of(path) != home:
            continue
        with suppress(ValueError):  # the manifest rules report a malformed file
            if path.suffix != ".py" and is_lock(path, data):
                package = read_lock(path, data).packages.get("fastmcp")
                locked = max(package.version.major, 2) if package else locked
            elif is_manifest(path) or b"/// script" in data:
                pins = filter(None, declared_specifiers(path, data, "fastmcp"))
                floors += [min(max(lowest(pin).major, 2), 4) for pin in pins if _has_age(pin)]
    return max(floors, default=None), locked


def _has_age(pin: SpecifierSet) -> bool:
    """`fastmcp<4` alone installs 3, whatever the code was first written for."""
    return lowest(pin).major > 0 or not pin.contains("3.0")


def _imported_signs(project: Project, modules: list[Module]) -> Iterator[int]:
    """2 for a name that 3 dropped, and 3 for one that 2 lacks."""
    for alias in (each for module in modules for each in module.nodes(cst.ImportAlias)):
        name = project.imported(alias)
        if name.startswith("fastmcp.") and not project.enclosing(alias, cst.Try):
            in_2, in_3 = (surface(release).locate(name) is not None for release in ("fastmcp2", "fastmcp3"))
            if in_2 != in_3:
                yield 2 if in_2 else 3


def _constructor_signs(project: Project, modules: list[Module]) -> Iterator[int]:
    old, new = (constructor_keywords(major) for major in (2, 3))
    for call in project.calls_to(STANDALONE):
        keywords = {each.keyword.value for each in call.args if each.keyword}
        if project.module_of(call) in modules:
            yield from (major for major, only in ((2, old - new), (3, new - old)) if keywords & only)


def constructor_keywords(major: int) -> set[str]:
    signature = surface(f"fastmcp{major}").method(STANDALONE, "__init__")
    assert signature
    return set(signature.parameters) - {"*", "**"}
