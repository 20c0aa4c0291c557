"""Pairs each manifest with the code that is installed from it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from codemods.editing.editor import Editor, Fix
from codemods.manifests.formats import Manifest, is_manifest, may_be_included, read_manifest
from codemods.manifests.manifest import Declaration, Span
from codemods.manifests.ranges import lowest, overlap
from codemods.manifests.releases import SDKS, Release
from codemods.model.versions import era
from codemods.outcome import Line
from codemods.surface.tables import Era
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.project import Project

_DECORATORS_OF_1X = ("list_tools", "call_tool", "list_resources", "read_resource", "list_prompts", "get_prompt")


@dataclass
class Setting:
    """A manifest or a lock file, and the code that it is for."""

    project: Project
    path: Path
    sources: list[Path]
    sdk_users: list[Path]
    manifest: Manifest | None = None
    """None for a lock file and for a malformed one."""
    fault: str = ""

    @cached_property
    def pins(self) -> list[Declaration]:
        return self.manifest.declaring(*SDKS) if self.manifest else []

    @cached_property
    def support(self) -> list[Path]:
        homes = set(map(self.project.layout.project_of, self.sdk_users))
        found = [path for path in sorted(self.project.support) if self.project.layout.project_of(path) in homes]
        return found if not _is_script(self.path) or b"mcp_support" in self.project.files[self.path] else []

    def era(self, release: Release) -> Era:
        eras = {era(self.project, path, release.package) for path in self.sdk_users}
        if "legacy" in eras or (release.package == "mcp" and self._has_decorated_server):
            return "legacy"
        return "modern" if "modern" in eras else "unknown"

    @cached_property
    def _has_decorated_server(self) -> bool:
        """A low-level server imports the same names in 1.x and 2.x, so its imports do not date it."""
        calls = self.project.method_calls("mcp.server.lowlevel.Server", *_DECORATORS_OF_1X)
        return any(tree.module_of(call).path in self.sdk_users for call in calls)

    def must_move(self, pin: Declaration) -> bool:
        release = SDKS[pin.name]
        if pin.source or (self.manifest and pin.name in self.manifest.sources):
            return False
        if overlap(pin.specifier, release.legacy):
            return True
        return lowest(pin.specifier) < release.floor and (bool(self.support) or self.era(release) == "legacy")

    @cached_property
    def is_moving(self) -> bool:
        return any(map(self.must_move, self.pins))

    @cached_property
    def bound(self) -> list[Declaration]:
        """The pins that, now or after a fix, rule out anything older than the release that a fix writes for."""
        return [pin for pin in self.pins if self.must_move(pin) or lowest(pin.specifier) >= SDKS[pin.name].floor]

    def line(self, span: Span) -> Line:
        assert self.manifest
        return Line(self.path, self.manifest.line_of(span), self.manifest[self.manifest.lines_around(span)])

    def shown(self, path: Path) -> str:
        return path.relative_to(self.path.parent).as_posix() if self.path.parent in path.parents else path.name

    def change(self, edit: Callable[[Manifest], dict[Span, str]]) -> Fix:
        """`edit` gets the manifest as earlier fixes have left it."""

        def fix(editor: Editor) -> None:
            manifest = editor.manifest(self.path)
            editor.change_manifest(manifest, edit(manifest))

        return fix

    def change_declaration(self, old: Declaration, edit: Callable[[Manifest, Declaration], dict[Span, str]]) -> Fix:
        assert self.manifest
        index = self.manifest.declaring(old.name).index(old)
        return self.change(lambda manifest: edit(manifest, manifest.declaring(old.name)[index]))


@remembered
def settings(project: Project) -> list[Setting]:
    """The manifests and lock files of code that uses an SDK."""
    found = [Setting(project, *each) for each in _pair(project)]
    for setting in found:
        try:
            setting.manifest = read_manifest(setting.path, project.files[setting.path])
        except ValueError as error:
            setting.fault = str(error)
    return found


def neighbours(setting: Setting) -> list[Setting]:
    """The settings for the same code, this one included."""
    return [each for each in settings(setting.project) if each.sdk_users == setting.sdk_users]


def _is_script(path: Path) -> bool:
    return path.suffix == ".py" and path.name != "setup.py"


def _pair(project: Project) -> list[tuple[Path, list[Path], list[Path]]]:
    users = {module.path for module in project.modules}
    if not users:
        return []
    scripts = [path for path in project.paths_mentioning("# /// script") if _declares(project, path)]
    by_home: dict[Path, list[Path]] = defaultdict(list)
    for path in project.files:
        if _is_script(path) and path not in scripts:
            by_home[project.layout.project_of(path)].append(path)

    def code_for(manifest: Path) -> list[Path]:
        if manifest.name.endswith(".py.lock"):
            return [manifest.with_suffix("")]
        home = project.layout.project_of(manifest)
        if not users.isdisjoint(by_home.get(home, ())):
            return by_home[home]
        # The root of a workspace speaks for its members, and a folder such as deploy/ for the project around it.
        below = [path for other, paths in by_home.items() if home in other.parents for path in paths]
        if below or home in by_home:
            return below
        return next((by_home[folder] for folder in home.parents if folder in by_home), [])

    paired = [(path, code_for(path)) for path in project.files if is_manifest(path) or may_be_included(path)]
    paired += [(path, [path, *_beside(project, path)]) for path in scripts]
    return [(path, code, own) for path, code in paired if (own := [each for each in code if each in users])]


def _declares(project: Project, script: Path) -> bool:
    with suppress(ValueError):
        manifest = read_manifest(script, project.files[script])
        return _is_script(script) and bool(manifest and manifest.declarations)
    return _is_script(script)


def _beside(project: Project, script: Path) -> list[Path]:
    """The modules next to a script that it may import."""
    siblings = (path for path in project.files if path.parent == script.parent and _is_script(path) and path != script)
    imports = b"\n".join(line for line in project.files[script].splitlines() if b"import " in line)
    return [path for path in siblings if path.stem.encode() in imports.split()]
