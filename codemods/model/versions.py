"""Which releases of an SDK the code is written for: one range, from its imports, its pins and its lock file.

A fix moves the pins in its first pass, so a rule that asks must fix what it finds at once. What it can only report,
the engine keeps reporting, by asking again under the earlier range.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import libcst as cst
from packaging.specifiers import SpecifierSet

from codemods.manifests.formats import declared_specifiers
from codemods.manifests.locks import is_lock, read_lock
from codemods.manifests.ranges import lowest, overlap
from codemods.manifests.releases import SDKS
from codemods.model.pairing import home_of, pairs
from codemods.surface.tables import Era, era_of_name, surface
from codemods.syntax import scopes, tree
from codemods.syntax.inference import has_twin
from codemods.syntax.layout import DEFINES_PROJECT
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.project import Project

IN_A_YEAR = "is deprecated, and may be removed from 2027-07-28"

_OLD_DECORATOR = re.compile(r"\n[ \t]*@[\w.]+\.(?:list_(?:tools|resources|prompts)|call_tool|read_resource)\(")
_SIGNS_OF_3 = re.compile(r"await [\w.]+\.[gs]et_state\(|\.local_provider\b|\brun_in_thread\b|\.mount\(.*\bnamespace=")

Where = cst.CSTNode | Path


def written_for(project: Project, where: Where, distribution: str = "mcp") -> SpecifierSet:
    """Empty if nothing tells."""
    assumed: dict[str, SpecifierSet] = project.answers.get(assume, {})
    return assumed.get(distribution) or _written_for(project, _home(project, where), distribution)


def assume(project: Project, releases: dict[str, SpecifierSet]) -> Project:
    """Overrules what a project that no rule has seen yet says of itself."""
    project.answers[assume] = releases
    return project


def era(project: Project, where: Where, distribution: str = "mcp") -> Era:
    """Whether the code is written for `mcp` 1.x or 2.x (`fastmcp`: before 4, or 4)."""
    return _era(project, written_for(project, where, distribution), distribution)


def is_held_before(project: Project, where: Where, distribution: str, release: str) -> bool:
    return not overlap(written_for(project, where, distribution), SpecifierSet(f">={release}"))


def is_locked_before(project: Project, where: Where, distribution: str, release: str) -> bool:
    """By the lock file alone, which a package's users do not follow."""
    locks = _locked(project, _home(project, where), distribution)
    return any(not overlap(each, SpecifierSet(f">={release}")) for each in locks)


def ranges_for(project: Project, where: Where, distribution: str) -> list[SpecifierSet]:
    """What the manifests declare for any distribution, the project's own first."""
    return _ranges(project, _home(project, where), distribution)


def constructor_keywords(major: int) -> set[str]:
    signature = surface(f"fastmcp{major}").method("fastmcp.FastMCP", "__init__")
    assert signature
    return set(signature.parameters) - {"*", "**"}


def _home(project: Project, where: Where) -> Path:
    return home_of(project, where if isinstance(where, Path) else tree.module_of(where).path)


@remembered
def _era(_: Project, releases: SpecifierSet, distribution: str) -> Era:
    is_old, is_new = overlap(releases, SDKS[distribution].legacy), overlap(releases, SDKS[distribution].modern)
    return "unknown" if is_old == is_new else "legacy" if is_old else "modern"


@remembered
def _written_for(project: Project, home: Path, distribution: str) -> SpecifierSet:
    """The code outranks the pins, because people raise the pin first and port afterwards."""
    release, releases = SDKS[distribution], SpecifierSet()
    pins = _ranges(project, home, distribution)
    locks = [*_locked(project, home, distribution)]
    if _is_package(project, home):
        locks = [SpecifierSet(f"=={lowest(each).major}.*") for each in locks]
    for each in (*pins, *locks):
        releases &= each if overlap(releases, each) else ""
    modules = [each for each in project.modules if home_of(project, each.path) == home]
    aliases = [alias for module in modules for alias in module.nodes(cst.ImportAlias)]
    aliases = [each for each in aliases if scopes.imported(each).startswith(distribution)]
    if any(map(has_twin, aliases)) and (distribution == "mcp" or not pins):
        return _narrowed(releases, release.modern)  # Written for both, so already at home on the new one.
    imported = {scopes.imported(alias) for alias in aliases if not tree.enclosing(alias, cst.Try)}
    eras = {era_of_name(name) for name in imported} - {"unknown"}
    if distribution == "mcp" and any(_OLD_DECORATOR.search(module.text) for module in modules):
        eras.add("legacy")
    is_fixed = overlap(releases, release.modern) and any(home_of(project, each) == home for each in project.support)
    if is_fixed and (len(eras) != 1 or (distribution == "fastmcp" and lowest(releases) >= release.floor)):
        return releases & release.modern
    if len(eras) == 1:
        releases = _narrowed(releases, release.legacy if "legacy" in eras else release.modern)
    if distribution == "mcp" or lowest(releases).major == 3 or eras == {"modern"} or not aliases:
        return releases
    signs = {*_imported_signs(imported), *_code_signs(project, modules)}
    if signs == {2}:
        return _narrowed(releases, SpecifierSet(">=2,<3"))
    # `fastmcp<4` alone installs 3, whatever the code was first written for.
    if 3 in signs or (not lowest(releases).major and releases.contains("3.0") and not releases.contains("4.0")):
        return _narrowed(releases, SpecifierSet(">=3")) if overlap(releases, SpecifierSet(">=3")) else releases
    return releases & ">=2" if pins and not releases else releases


def _is_package(project: Project, home: Path) -> bool:
    """Whoever installs a package never sees its lock file, and gets the newest release in its range."""
    return b"[build-system]" in project.files.get(home / "pyproject.toml", b"") or home / "setup.py" in project.files


def _narrowed(releases: SpecifierSet, sign: SpecifierSet) -> SpecifierSet:
    return releases & sign if overlap(releases, sign) else sign


@remembered
def _manifests(project: Project, home: Path) -> list[Path]:
    paths = (path for path, homes in _served_homes(project).items() if home in homes)
    return sorted(paths, key=lambda path: (home not in (path, path.parent), path.name not in DEFINES_PROJECT))


@remembered
def _served_homes(project: Project) -> dict[Path, set[Path]]:
    return {each.path: {home_of(project, user) for user in each.sdk_users} for each in pairs(project)}


@remembered
def _ranges(project: Project, home: Path, distribution: str) -> list[SpecifierSet]:
    found = []
    for path in _manifests(project, home):
        with suppress(ValueError):  # MCP010 reports it
            found += declared_specifiers(path, project.files[path], distribution)
    return found


def _locked(project: Project, home: Path, distribution: str) -> Iterator[SpecifierSet]:
    for path in (each for each in _manifests(project, home) if is_lock(each, project.files[each])):
        with suppress(ValueError):
            if package := read_lock(path, project.files[path]).packages.get(distribution):
                yield SpecifierSet(f"=={package.version}")


def _imported_signs(names: set[str]) -> Iterator[int]:
    """2 for a name that `fastmcp` 3 dropped, and 3 for one that 2 lacks."""
    for name in names:
        in_2, in_3 = (surface(release).locate(name) is not None for release in ("fastmcp2", "fastmcp3"))
        yield from [2 if in_2 else 3] if in_2 != in_3 else []


def _code_signs(project: Project, modules: list[Module]) -> Iterator[int]:
    old, new = map(constructor_keywords, (2, 3))
    for call in (each for each in project.calls_to("fastmcp.FastMCP") if tree.module_of(each) in modules):
        keywords = {each.keyword.value for each in call.args if each.keyword}
        yield from (major for major, only in ((2, old - new), (3, new - old)) if keywords & only)
    if any(_SIGNS_OF_3.search(each.text) for each in modules if "mcp_support" not in each.text):
        yield 3
