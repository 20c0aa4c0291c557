"""Which releases of an SDK a project is written for, and which it installs.

A fix moves the pins in its first pass, so a rule that asks about them must fix what it finds at once. What it can only
report, it has to recognise by the code alone.
"""

import re
from contextlib import suppress
from pathlib import Path

import libcst as cst
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from codemods.manifests.formats import declared_specifiers
from codemods.manifests.locks import is_lock, read_lock
from codemods.manifests.ranges import overlap
from codemods.surface.tables import Era, era_of_name
from codemods.syntax import scopes, tree
from codemods.syntax.inference import has_twin
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.project import Project

_SCRIPT = b"# /// script"

IN_A_YEAR = "is deprecated, and may be removed from 2027-07-28"
_OLD_DECORATOR = re.compile(r"\n[ \t]*@[\w.]+\.(?:list_tools|call_tool|list_resources|list_prompts)\(")
_FIRST_MODERN = {"mcp": 2, "fastmcp": 4}


def era(project: Project, where: cst.CSTNode | Path, distribution: str = "mcp") -> Era:
    """Whether the project around a node is written for `mcp` 1.x or 2.x (`fastmcp`: before 4, or 4)."""
    path = where if isinstance(where, Path) else tree.module_of(where).path
    return _era(project, project.layout.project_of(path), distribution)


@remembered
def _era(project: Project, home: Path, distribution: str) -> Era:
    """Imports decide before pins do, because people raise the pin first and port afterwards."""
    own = [module for module in project.modules if project.layout.project_of(module.path) == home]
    aliases = [alias for module in own for alias in module.nodes(cst.ImportAlias)]
    if any(scopes.imported(each).startswith(distribution) and has_twin(each) for each in aliases):
        return "modern"  # Written for both, so already at home on the new one.
    imported = {scopes.imported(alias) for alias in aliases if not tree.enclosing(alias, cst.Try)}
    written = {era_of_name(name) for name in imported if name.partition(".")[0].startswith(distribution)} - {"unknown"}
    if distribution == "mcp" and any(_OLD_DECORATOR.search(module.text) for module in own):
        written.add("legacy")
    if len(written) == 1:
        return written.pop()
    pinned = {_era_of_pin(pin, _FIRST_MODERN[distribution]) for pin in _pins(project, home, distribution)} - {"unknown"}
    if len(pinned) == 1:
        return pinned.pop()
    if any(project.layout.project_of(each) == home for each in project.support):
        return "modern"
    return "unknown"


def _pins(project: Project, home: Path, distribution: str) -> list[SpecifierSet]:
    pins = []
    for manifest, data in project.files.items():
        is_script = manifest.suffix == ".py" and manifest.name != "setup.py"
        declares = b"/// script" in data if is_script else manifest.suffix != ".lock"
        if declares and project.layout.project_of(manifest) == home:
            with suppress(ValueError):  # the manifest rules report a malformed file
                pins += declared_specifiers(manifest, data, distribution)
    return pins


def _era_of_pin(pin: SpecifierSet, first_modern: int) -> Era:
    probes = [f"{major}.{minor}" for major in range(first_modern + 1) for minor in range(40)]
    probes += [each.version.removesuffix(".*") for each in pin]
    admitted = {int(each.partition(".")[0]) >= first_modern for each in pin.filter(probes, prereleases=True)}
    return "unknown" if len(admitted) != 1 else "modern" if True in admitted else "legacy"


def ranges_for(project: Project, node: cst.CSTNode, distribution: str) -> list[SpecifierSet]:
    """What the manifests of the project around a node declare for a distribution."""
    return ranges_in(project, home_of(project, node), distribution)


def is_held_before(project: Project, node: cst.CSTNode, distribution: str, release: str) -> bool:
    """Whether a range or a lock file keeps the project around a node from reaching a release."""
    pins, locked = ranges_for(project, node, distribution), locked_in(project, home_of(project, node), distribution)
    is_capped = any(not overlap(pin, SpecifierSet(f">={release}")) for pin in pins)
    return is_capped or (locked is not None and locked < Version(release))


def home_of(project: Project, node: cst.CSTNode) -> Path:
    """The folder of a node's project, or its own file if that is a script with a header."""
    return _home_of(project, tree.module_of(node))


@remembered
def _home_of(project: Project, module: Module) -> Path:
    return module.path if _SCRIPT in module.data else project.layout.project_of(module.path)


@remembered
def _manifests(project: Project, home: Path) -> dict[Path, bytes]:
    if home in project.files:
        return {path: project.files[path] for path in (home, Path(f"{home}.lock")) if path in project.files}
    paths = (path for path in project.files if path.suffix != ".py" or path.name == "setup.py")
    return {path: project.files[path] for path in paths if project.layout.project_of(path) == home}


@remembered
def ranges_in(project: Project, home: Path, distribution: str) -> list[SpecifierSet]:
    found = []
    for path, data in _manifests(project, home).items():
        with suppress(ValueError):  # the manifest rules report a malformed file
            found += declared_specifiers(path, data, distribution)
    return found


@remembered
def locked_in(project: Project, home: Path, distribution: str) -> Version | None:
    for path, data in _manifests(project, home).items():
        with suppress(ValueError):
            if is_lock(path, data) and (package := read_lock(path, data).packages.get(distribution)):
                return package.version
    return None
