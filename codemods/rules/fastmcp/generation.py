"""Which major version of `fastmcp` a project was written for.

A fix moves the pin in its first pass, and the answer is 4 from then on. So a rule that asks must fix what it finds at
once. What it can only report, it has to recognise by the code alone.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import libcst as cst
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from codemods.manifests import declared_specifiers
from codemods.manifests.locks import is_lock, read_lock
from codemods.manifests.ranges import lowest, overlap
from codemods.project import Project
from codemods.project.module import Module
from codemods.rules.classes import STANDALONE
from codemods.rules.memory import per_project
from codemods.surface import surface

_IMPORTS_IT = re.compile(r"(?:from|import)[ \t]+fastmcp\b")
_SIGNS_OF_3 = re.compile(r"await [\w.]+\.[gs]et_state\(|\.local_provider\b|\brun_in_thread\b|\.mount\(.*\bnamespace=")
_SCRIPT = b"# /// script"


@per_project
def importers(project: Project) -> list[Module]:
    """The modules that import the standalone package. Without one, no rule here has anything to do."""
    return [each for each in project.modules if "fastmcp" in each.text and _IMPORTS_IT.search(each.text)]


def generation(project: Project, node: cst.CSTNode) -> int | None:
    """2, 3 or 4 for the project around a node. None if neither its code nor its manifests tell."""
    return _generation(project, _home(project, node))


def ranges_for(project: Project, node: cst.CSTNode, distribution: str) -> list[SpecifierSet]:
    """What the manifests of the project around a node declare for a distribution."""
    return _ranges(project, _home(project, node), distribution)


def is_native(project: Project, node: cst.CSTNode) -> bool:
    """Whether people wrote the project for 4, as far as can be told: a fix leaves a support module behind."""
    home = project.layout.project_of(project.module_of(node).path)
    return generation(project, node) == 4 and home not in map(project.layout.project_of, project.support)


def is_held_before(project: Project, node: cst.CSTNode, release: str) -> bool:
    """Whether a range or a lock file keeps the project around a node from reaching a release."""
    pins, locked = ranges_for(project, node, "fastmcp"), _locked(project, _home(project, node))
    is_capped = any(not overlap(pin, SpecifierSet(f">={release}")) for pin in pins)
    return is_capped or (locked is not None and locked < Version(release))


@per_project
def _generation(project: Project, home: Path) -> int | None:
    pins, locked = _ranges(project, home, "fastmcp"), _locked(project, home)
    floor = max((_major(lowest(pin)) for pin in pins if _has_age(pin)), default=None)
    modules = [each for each in importers(project) if _home(project, each.tree) == home]
    signs = {*_imported_signs(project, modules), *_constructor_signs(project, modules)}
    if 4 in signs and 2 not in signs:
        return 4
    if floor == 3:
        return 3
    if any(_SIGNS_OF_3.search(each.text) for each in modules if "mcp_support" not in each.text):
        signs.add(3)
    if signs == {2}:
        return 2
    era = project.era(modules[0].path, "fastmcp") if modules else "unknown"
    if floor == 4 or (era == "modern" and floor is None):
        return 3 if era == "legacy" else 4
    if 3 in signs:
        return 3
    return _major(locked) if locked else floor or (3 if era == "legacy" else None)


def _major(version: Version) -> int:
    return min(max(version.major, 2), 4)


def _home(project: Project, node: cst.CSTNode) -> Path:
    """The folder of a node's project, or its own file if that is a script with a header."""
    return _home_of(project, project.module_of(node))


@per_project
def _home_of(project: Project, module: Module) -> Path:
    return module.path if _SCRIPT in module.data else project.layout.project_of(module.path)


@per_project
def _manifests(project: Project, home: Path) -> dict[Path, bytes]:
    if home in project.files:
        return {path: project.files[path] for path in (home, Path(f"{home}.lock")) if path in project.files}
    paths = (path for path in project.files if path.suffix != ".py" or path.name == "setup.py")
    return {path: project.files[path] for path in paths if project.layout.project_of(path) == home}


@per_project
def _ranges(project: Project, home: Path, distribution: str) -> list[SpecifierSet]:
    found = []
    for path, data in _manifests(project, home).items():
        with suppress(ValueError):  # the manifest rules report a malformed file
            found += declared_specifiers(path, data, distribution)
    return found


@per_project
def _locked(project: Project, home: Path) -> Version | None:
    for path, data in _manifests(project, home).items():
        with suppress(ValueError):
            if is_lock(path, data) and (package := read_lock(path, data).packages.get("fastmcp")):
                return package.version
    return None


def _has_age(pin: SpecifierSet) -> bool:
    """`fastmcp<4` alone installs 3, whatever the code was first written for."""
    return lowest(pin).major > 0 or not pin.contains("3.0")


def _imported_signs(project: Project, modules: list[Module]) -> Iterator[int]:
    """2 for a name that 3 dropped, 3 for one that 2 lacks, and 4 for one that both lack."""
    for alias in (each for module in modules for each in module.nodes(cst.ImportAlias)):
        name = project.imported(alias)
        if name.startswith("fastmcp.") and not project.enclosing(alias, cst.Try):
            in_2, in_3 = (surface(release).locate(name) is not None for release in ("fastmcp2", "fastmcp3"))
            if in_2 != in_3:
                yield 2 if in_2 else 3
            elif not in_2 and surface("fastmcp4").locate(name):
                yield 4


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
