"""Where a project's support module goes."""

import errno
import os
import re
from collections import Counter
from pathlib import Path

from codemods.editing.spelling import is_script, own_imports
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.project import Project


def place_support(project: Project, users: list[Module]) -> dict[Module, Path]:
    """The file for each user. Code that runs together shares one, as it holds state."""
    layout = project.layout
    existing = sorted({path.parent for path in project.support})
    homes = {module: _home(project, module) for module in users}
    product = sorted({home for module, home in homes.items() if not layout.is_test(module.path)})
    placed: dict[Module, Path] = {}
    for candidates in (existing, product, sorted(set(homes.values()))):
        waiting = [module for module in users if module not in placed]
        reach: dict[Path, list[Module]] = {}
        for home in sorted(candidates, key=lambda home: -_importers(project, home)) if waiting else ():
            reach[home] = [each for each in waiting if _can_import(project, each, home)]
            if reach[home] == waiting:
                break
        while any(reach.values()):
            best = max(reach, key=lambda home: len(reach[home]))
            placed |= dict.fromkeys(reach[best], _file_in(project, best))
            reach = {home: [each for each in modules if each not in placed] for home, modules in reach.items()}
    return placed


def _file_in(project: Project, folder: Path) -> Path:
    file = folder / f"{SUPPORT_MODULE}.py"
    if file not in project.support and (file in project.files or os.path.lexists(file)):
        raise FileExistsError(errno.EEXIST, "is in the way of the module that the fix has to write; rename it", file)
    return file


@remembered
def _stands_alone(project: Project, module: Module) -> bool:
    """A script that imports nothing of the project can be started with only its own folder on `sys.path`."""
    is_alone = all(each.path.stem == SUPPORT_MODULE for each in own_imports(project, module))
    return is_alone and not project.layout.is_test(module.path) and is_script(project, module)


@remembered
def _home(project: Project, module: Module) -> Path:
    """The file's top package, below any namespace that other distributions may share; or the folder of a script."""
    path = module.path
    root = path.parent if _stands_alone(project, module) else project.layout.import_root(path)
    folders = [folder for folder in reversed(path.parents) if root in folder.parents]
    modules = (each for each in project.files if each.suffix == ".py" and each.stem != "__init__")
    with_code = project.once("folders with code", lambda: {each.parent for each in modules})
    packages = (folder for folder in folders if folder in with_code)
    return next(packages, path.parent)


def _importers(project: Project, home: Path) -> int:
    """How many imports lead into a folder from outside it."""

    def count() -> Counter[Path]:
        links = ((module, path) for module in project.modules for *_, path in own_imports(project, module))
        return Counter(each for module, path in links for each in {path, *path.parents} - {*module.path.parents})

    return project.once("imports into folders", count)[home]


def _can_import(project: Project, module: Module, home: Path) -> bool:
    layout, file = project.layout, home / f"{SUPPORT_MODULE}.py"
    if _home(project, module) == home or module.path.parent == home:
        return True
    if layout.project_of(module.path) != layout.project_of(file) or _stands_alone(project, module):
        return False
    if any(
        path.is_relative_to(home) and (path.parent == home or layout.is_package(home) or path == home)
        for *_, path in own_imports(project, module)
    ):
        return True
    is_installed = layout.import_root(file) != home
    is_sibling = layout.import_root(module.path) == layout.import_root(file) != module.path.parent
    if layout.is_test(module.path):
        return is_installed or _is_on_path_in_tests(project, home)
    return is_installed and is_sibling


def _is_on_path_in_tests(project: Project, home: Path) -> bool:
    """Whether some test imports a module from a folder, and none has to arrange that for itself."""
    stems = "|".join(re.escape(each.stem) for each in project.files if each.parent == home and each.suffix == ".py")
    tests = [data for path, data in project.files.items() if path.suffix == ".py" and project.layout.is_test(path)]
    imports = re.compile(os.fsencode(rf"(?m)^(?:from|import) (?:[\w.]+, )*(?:{stems})\b"))
    return any(map(imports.search, tests)) and not any(b"sys.path" in each for each in tests)
