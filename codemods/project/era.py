"""Which SDK generation a project is written for."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import libcst as cst
from packaging.specifiers import SpecifierSet

from codemods.manifests import declared_specifiers
from codemods.surface import NEWEST, RELEASES, is_sdk, surface

if TYPE_CHECKING:
    from codemods.project import Project

Era = Literal["legacy", "modern", "unknown"]
_OLD_DECORATOR = re.compile(r"\n[ \t]*@[\w.]+\.(?:list_tools|call_tool|list_resources|list_prompts)\(")
_FIRST_MODERN = {"mcp": 2, "fastmcp": 4}


def era_of(project: "Project", path: Path, distribution: str) -> Era:
    """Imports decide before pins do, because people raise the pin first and port afterwards."""
    home = project.layout.project_of(path)
    own = [module for module in project.modules if project.layout.project_of(module.path) == home]
    aliases = [alias for module in own for alias in module.nodes(cst.ImportAlias)]
    if any(project.imported(each).startswith(distribution) and has_twin(project, each) for each in aliases):
        return "modern"  # Written for both, so already at home on the new one.
    imported = {project.imported(alias) for alias in aliases if not project.enclosing(alias, cst.Try)}
    written = {_era_of_name(name) for name in imported if name.partition(".")[0].startswith(distribution)} - {"unknown"}
    if distribution == "mcp" and any(_OLD_DECORATOR.search(module.text) for module in own):
        written.add("legacy")
    if len(written) == 1:
        return written.pop()
    pinned = {_era_of_pin(pin, _FIRST_MODERN[distribution]) for pin in _pins(project, path, distribution)} - {"unknown"}
    if len(pinned) == 1:
        return pinned.pop()
    if any(project.layout.project_of(each) == home for each in project.support):
        return "modern"
    return "unknown"


def has_twin(project: "Project", alias: cst.ImportAlias) -> bool:
    """Whether `try` and `except ImportError` choose between this import and one that only the new SDK has."""
    attempt = project.enclosing(alias, cst.Try)
    if attempt is None or not is_sdk(project.imported(alias)):
        return False
    branch = next(each for each in project.ancestors(alias) if project.parent(each) is attempt)
    others = [each for each in project.inside(attempt, cst.ImportAlias) if not project.contains(branch, each)]
    return any(_era_of_name(project.imported(each)) == "modern" for each in others)


def _era_of_name(name: str) -> Era:
    package = name.partition(".")[0]
    if package not in RELEASES:
        return "unknown"
    is_new = surface(NEWEST[package]).locate(name) is not None
    is_old = any(surface(each).locate(name) for each in RELEASES[package] if each != NEWEST[package])
    return "unknown" if is_new == is_old else "modern" if is_new else "legacy"


def _pins(project: "Project", path: Path, distribution: str) -> list[SpecifierSet]:
    home = project.layout.project_of(path)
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
