"""The generated `mcp_support.py` would be left out of the wheel or the image.

Inside a package, the support module is shipped with the rest. Beside a top-level module it has to be named wherever
that module is: in `py-modules`, in Hatch's `include`, or in a Dockerfile's `COPY`. A backend that finds a single module
for itself either misses the second one or, as setuptools does, refuses to build.

The fix adds it to such a list, and writes the list for setuptools and Hatch where there is none. With other backends,
include the file yourself or move the code into a package.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from codemods.manifests.edits import add_string
from codemods.manifests.formats import Manifest
from codemods.manifests.manifest import Shipped, Span
from codemods.model.settings import Setting, settings
from codemods.rule import Hit, rule
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.project import Project

_FILE = f"{SUPPORT_MODULE}.py"
_LISTS = {"setuptools": "[tool.setuptools]\npy-modules", "hatchling": "[tool.hatch.build.targets.wheel]\nonly-include"}
_REMEDY = f"Include {_FILE} in the build, or move the code into a package."


@rule("MCP011", "unpackaged-support", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project) if project.support else ():
        for support in setting.support if setting.manifest else ():
            beside = (path for path in setting.sources if path.parent == support.parent and path != support)
            users = [path for path in beside if SUPPORT_MODULE.encode() in project.files[path]]
            users = [path for path in users if not project.layout.is_test(path)]
            yield from _in_lists(setting, support, users)
            yield from _by_discovery(setting, support, users)


def _in_lists(setting: Setting, support: Path, users: list[Path]) -> Iterator[Hit]:
    manifest = setting.manifest
    assert manifest
    sections = defaultdict(list)
    for each in manifest.shipped:
        sections[each.section].append(each)
    for entries in sections.values():
        if any(_covers(manifest, each, setting.shown(support)) for each in entries):
            continue
        names = {name for path in users for name in (path.name, path.stem)}
        for entry in [each for each in entries if posixpath.basename(manifest[each.span]) in names][:1]:
            if not entry.is_module and not manifest[entry.span].endswith(".py"):
                continue
            message = f"This ships `{manifest[entry.span]}` without {_FILE}, which it imports"
            add = partial(_add, entry.section, manifest[entry.span])
            yield Hit(setting.line(entry.span), message, setting.change(add) if add(manifest) else None, _REMEDY)


def _covers(manifest: Manifest, entry: Shipped, support: str) -> bool:
    text = manifest[entry.span]
    if entry.is_module or posixpath.basename(text) == _FILE:
        return posixpath.basename(text) in (SUPPORT_MODULE, _FILE)
    pattern = posixpath.normpath(text).strip("/")
    return pattern in ("", ".") or fnmatchcase(support, pattern) or support.startswith(f"{pattern}/")


def _add(section: str, old: str, manifest: Manifest) -> dict[Span, str]:
    entry = next(each for each in manifest.shipped if each.section == section and manifest[each.span] == old)
    line = manifest.lines_around(entry.span)
    new = SUPPORT_MODULE if entry.is_module else posixpath.join(posixpath.dirname(old), _FILE)
    end = Span(entry.span.end, entry.span.end)
    if entry.syntax == "string":
        return add_string(manifest, entry.span, new)
    if entry.syntax == "line":
        lead = manifest.text[line.start : entry.span.start]
        return {end: f", {new}" if lead.strip() else f"{manifest.newline}{lead}{new}"}
    if entry.syntax == "table":
        whole = re.compile(r"\{[^{}]*\}")
        tables = [each for each in whole.finditer(manifest.text, *line) if each.start() < end.end < each.end()]
        if "poetry" in entry.section and tables:
            return {Span(tables[0].end(), tables[0].end()): f", {tables[0][0].replace(old, new)}"}
        is_own_line = "poetry" not in entry.section and not tables and manifest[line].count(old) == 2
        copy = manifest[line].replace(old, new)
        return {Span(line.end, line.end): manifest.newline + copy} if is_own_line else {}
    # A `COPY` whose destination is a file takes one source.
    if renamed := re.compile(r"[ \t]+(\S*\.py)[ \t]*").fullmatch(manifest.text, end.end, line.end):
        destination = posixpath.join(posixpath.dirname(renamed[1]), _FILE)
        copy = f"{manifest.text[line.start : entry.span.start]}{new} {destination}"
        return {Span(line.end, line.end): manifest.newline + copy}
    if manifest.text[end.end] == '"':
        return add_string(manifest, entry.span, new)
    folder = re.compile(r"[ \t]+(\S*[^/\s\\])[ \t]*").fullmatch(manifest.text, end.end, line.end)
    return {end: f" {new}"} | ({Span(folder.end(1), folder.end(1)): "/"} if folder else {})


def _by_discovery(setting: Setting, support: Path, users: list[Path]) -> Iterator[Hit]:
    manifest, home, layout = setting.manifest, setting.path.parent, setting.project.layout
    if not manifest or not manifest.discovered_by or support.parent not in (home, home / "src") or len(users) != 1:
        return
    backend, module = manifest.discovered_by, users[0]
    if backend == "setuptools":
        is_told = any(home / name in setting.project.files for name in ("setup.py", "setup.cfg"))
        others = [path for path in setting.sources if path not in (module, support) and not layout.is_test(path)]
        is_single = support.parent == home and not is_told and all(map(partial(_is_passed_over, home), others))
    else:
        is_single = module.stem.lower() == manifest.name.replace("-", "_")
    if not is_single:
        return
    backend_line = re.search(r"build-backend|\[project\.scripts", manifest.text)
    where = setting.line(Span(*backend_line.span()) if backend_line else Span(0, 0))
    message = f"{backend} builds this project from a single module, which now has {_FILE} beside it"
    if backend not in _LISTS or support.parent != home:
        yield Hit(where, message, remedy=_REMEDY)
        return
    names = [path.stem if backend == "setuptools" else path.name for path in sorted([module, support])]
    yield Hit(where, message, setting.change(partial(_append, f"{_LISTS[backend]} = {json.dumps(names)}")))


def _is_passed_over(home: Path, path: Path) -> bool:
    """Whether setuptools leaves a file out when it looks for what to build."""
    top = path.relative_to(home).parts[0].removesuffix(".py")
    return top.removesuffix("s") in ("doc", "example", "script", "tool", "benchmark", "noxfile", "task", "manage")


def _append(table: str, manifest: Manifest) -> dict[Span, str]:
    gap = "\n" if manifest.text.endswith("\n") else "\n\n"
    end = len(manifest.text)
    return {Span(end, end): f"{gap}{table}\n".replace("\n", manifest.newline)}
