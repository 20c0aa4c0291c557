"""Pairs each manifest and lock file with the code that is installed from it."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from codemods.manifests.formats import is_manifest, may_be_included, read_manifest
from codemods.model.fields import renamed_fields
from codemods.surface.tables import is_sdk
from codemods.syntax import scopes
from codemods.syntax.memory import remembered
from codemods.syntax.project import Project


class Pair(NamedTuple):
    path: Path
    sources: list[Path]
    sdk_users: list[Path]


def is_script(path: Path) -> bool:
    return path.suffix == ".py" and path.name != "setup.py"


@remembered
def home_of(project: Project, path: Path) -> Path:
    """The folder of a file's project, or the file itself if it is a script that declares its dependencies."""
    return path if path in _scripts(project) else project.layout.project_of(path)


@remembered
def pairs(project: Project) -> list[Pair]:
    """Only those whose code uses an SDK."""
    users = {module.path for module in project.modules}
    by_home: dict[Path, list[Path]] = defaultdict(list)
    for path in filter(is_script, project.files if users else ()):
        by_home[home_of(project, path)].append(path)
    by_home = {home: paths for home, paths in by_home.items() if home not in _scripts(project)}

    def code_for(manifest: Path) -> list[Path]:
        if manifest.name.endswith(".py.lock"):
            return [manifest.with_suffix("")]
        in_workflows = manifest.parent.name == "workflows" and manifest.parents[1].name.startswith(".")
        home = project.layout.project_of(manifest.parents[1] if in_workflows else manifest)
        if not users.isdisjoint(by_home.get(home, ())):
            return by_home[home]
        # The root of a workspace speaks for its members, and a folder such as deploy/ for the project around it.
        below = [path for other, paths in by_home.items() if home in other.parents for path in paths]
        if below or home in by_home:
            return below
        return next((by_home[folder] for folder in home.parents if folder in by_home), [])

    paired = [(path, code_for(path)) for path in project.files if is_manifest(path) or may_be_included(path)]
    paired += [(path, [path, *_beside(project, path)]) for path in _scripts(project)]
    used = ((path, code, [each for each in code if each in users]) for path, code in paired)
    return [Pair(path, code, own) for path, code, own in used if not all(only_launches(project, each) for each in own)]


@remembered
def only_launches(project: Project, path: Path) -> bool:
    """Whether a module takes only `StdioServerParameters`, which every release has, for another package's client.

    Agent frameworks ask for that, and it is for them to say which SDK is installed.
    """
    module = project.load(path)
    imported = [*filter(is_sdk, map(scopes.imported, module.nodes(cst.ImportAlias)))] if module else []
    if not imported or any(not each.endswith(".StdioServerParameters") for each in imported):
        return False
    readers = project.paths_mentioning(*renamed_fields())
    return all(home_of(project, each) != home_of(project, path) for each in readers)


@remembered
def _scripts(project: Project) -> list[Path]:
    return [path for path in project.paths_mentioning("# /// script") if is_script(path) and _declares(project, path)]


def _declares(project: Project, script: Path) -> bool:
    with suppress(ValueError):
        manifest = read_manifest(script, project.files[script])
        return bool(manifest and manifest.declarations)
    return True


def _beside(project: Project, script: Path) -> list[Path]:
    """The modules next to a script that it may import."""
    siblings = (path for path in project.files if path.parent == script.parent and is_script(path) and path != script)
    imports = b"\n".join(line for line in project.files[script].splitlines() if b"import " in line)
    return [path for path in siblings if path.stem.encode(errors="replace") in imports.split()]
