"""Where a project's support module goes, and how each file that needs it can import it."""

import errno
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import libcst as cst

from codemods.syntax import tree
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.module import Module
from codemods.syntax.project import Project
from codemods.syntax.scopes import import_source

_STARTS = re.compile(rb"""(?:python[\d.]*|args":\s*\[|mcp["',\s]+(?:run|dev|install))["',\s]+(?:\S*[/\\])?(\w+\.py)""")


def place_support(project: Project, users: list[Module]) -> dict[Module, tuple[Path, str]]:
    """For each user, the file and the name to import it by. Code that runs together shares one, as it holds state."""
    layout = project.layout
    existing = sorted({path.parent for path in project.support})
    homes = {module: _home(project, module.path) for module in users}
    product = sorted({home for module, home in homes.items() if not layout.is_test(module.path)})
    placed: dict[Module, tuple[Path, str]] = {}
    for candidates in (existing, product, sorted(set(homes.values()))):
        while waiting := [module for module in users if module not in placed]:
            likeliest = sorted(candidates, key=lambda home: -_importers(project, home))
            reach: dict[Path, list[Module]] = {}
            for home in takewhile(lambda _: waiting not in reach.values(), likeliest):  # noqa: B023
                reach[home] = [each for each in waiting if _can_import(project, each, home)]
            best = max(reach, key=lambda home: len(reach[home]), default=None)
            if best is None or not reach[best]:
                break
            file = _file_in(project, best)
            placed |= {module: (file, _spelling(project, module, file)) for module in reach[best]}
    return placed


def _file_in(project: Project, folder: Path) -> Path:
    file = folder / f"{SUPPORT_MODULE}.py"
    if file not in project.support and (file in project.files or os.path.lexists(file)):
        raise FileExistsError(errno.EEXIST, "is in the way of the module that the fix has to write; rename it", file)
    return file


def _home(project: Project, path: Path) -> Path:
    """The file's top package, below any namespace that other distributions may share; or the folder of a script."""
    root = project.layout.import_root(path)
    folders = [folder for folder in reversed(path.parents) if root in folder.parents]
    modules = (each for each in project.files if each.suffix == ".py" and each.stem != "__init__")
    with_code = project.once("folders with code", lambda: {each.parent for each in modules})
    packages = (folder for folder in folders if folder in with_code)
    return next(packages, path.parent)


def _imports(project: Project, module: Module) -> Iterator[tuple[str, Path]]:
    """The project's own modules that a module imports, by the names that it uses for them."""
    names = [import_source(each) for each in module.nodes(cst.ImportFrom)]
    names += [alias.evaluated_name for each in module.nodes(cst.Import) for alias in each.names]
    for name in dict.fromkeys(names):
        if path := project.layout.find(module.path, name):
            yield name, path.parent if path.name == "__init__.py" else path.with_suffix("")


def _roots(project: Project, module: Module) -> list[Path]:
    """The folders that a module's absolute imports show to be on `sys.path`."""
    return [path.parents[name.count(".")] for name, path in _imports(project, module) if not name.startswith(".")]


def _importers(project: Project, home: Path) -> int:
    """How many imports lead into a folder from outside it."""

    def count() -> Counter[Path]:
        links = ((module, path) for module in project.modules for _, path in _imports(project, module))
        return Counter(each for module, path in links for each in {path, *path.parents} - {*module.path.parents})

    return project.once("imports into folders", count)[home]


def _can_import(project: Project, module: Module, home: Path) -> bool:
    layout, file = project.layout, home / f"{SUPPORT_MODULE}.py"
    if _home(project, module.path) == home or module.path.parent == home:
        return True
    if layout.project_of(module.path) != layout.project_of(file):
        return False
    if any(
        path.is_relative_to(home) and (path.parent == home or layout.is_package(home) or path == home)
        for _, path in _imports(project, module)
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


def _spelling(project: Project, module: Module, file: Path) -> str:
    layout, folder = project.layout, module.path.parent
    is_above = folder.is_relative_to(file.parent)
    relative = "." * (len(folder.parts) - len(file.parent.parts) + 1) + SUPPORT_MODULE
    in_package = layout.import_root(file) != file.parent
    if is_above and (in_package or folder == file.parent) and _relative_imports(module, guarded=False):
        return relative
    if is_above and runs_both_ways(project, module):
        return relative
    below = [root for root in _roots(project, module) if root in file.parents]
    if below and (name := _dotted(file, max(below, key=below.count))):
        return name
    if is_above and not _has_guard(module) and (in_package or _is_named_with_folder(project, module, ".")):
        return relative
    return SUPPORT_MODULE if folder == file.parent and not _is_installed(project, file) else layout.module_name(file)


def runs_both_ways(project: Project, module: Module) -> bool:
    """Whether a module is imported from its package and also run as a script, with no package on the path."""
    if _relative_imports(module, guarded=False) or {*_roots(project, module)} - {module.path.parent}:
        return False
    if _relative_imports(module, guarded=True):
        return True
    if _roots(project, module):
        return False
    is_installed = _is_installed(project, module.path)
    if _is_started_by_path(project, module):
        return is_installed or _is_named_with_folder(project, module, ".")
    return _has_guard(module) and _is_named_with_folder(project, module, "/" if is_installed else ".")


def _is_started_by_path(project: Project, module: Module) -> bool:
    """In a manifest or the README. `mcp run` needs no guard, and gives the file no package either."""
    root = project.layout.project_of(module.path)

    def started() -> set[bytes]:
        manifests = (data for path, data in project.files.items() if path.suffix != ".py")
        guides = (each.read_bytes() for each in root.glob("README*") if each.is_file())
        return {name for data in (*manifests, *guides) for name in _STARTS.findall(data)}

    return os.fsencode(module.path.name) in project.once(("started by path", root), started)


def _has_guard(module: Module) -> bool:
    return '"__main__"' in module.text.replace("'", '"')


def _is_installed(project: Project, path: Path) -> bool:
    is_built = any(project.layout.project_of(path) / name in project.files for name in ("pyproject.toml", "setup.py"))
    return is_built and project.layout.import_root(path) != path.parent


def _is_named_with_folder(project: Project, module: Module, joint: str) -> bool:
    """As `shop.server` in an import or an entry point, or as `shop/server.py` in a command."""
    folder, stem = module.path.parent, module.path.stem
    name = os.fsencode(f"{folder.name}.{stem}" if joint == "." else f"{folder.name}/{stem}.py")
    siblings = project.paths_mentioning(f"from .{stem} import") if joint == "." else ()
    is_named = any(each.parent == folder for each in siblings) or any(name in data for data in project.files.values())
    return is_named and folder != project.layout.project_of(module.path)


def _relative_imports(module: Module, *, guarded: bool) -> bool:
    """A guarded one is in a `try` whose other branch imports too."""
    attempts = (tree.enclosing(each, cst.Try) for each in module.nodes(cst.ImportFrom) if each.relative)
    return any(guarded == bool(each and "import " in "".join(map(tree.code, each.handlers))) for each in attempts)


def _dotted(file: Path, root: Path) -> str:
    parts = file.relative_to(root).with_suffix("").parts
    return ".".join(parts) if all(map(str.isidentifier, parts)) else ""
