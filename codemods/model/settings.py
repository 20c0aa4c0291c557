"""What each manifest says about the SDK, and how to change it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from codemods.editing.editor import Editor, Fix
from codemods.manifests.formats import Manifest, read_manifest
from codemods.manifests.manifest import Declaration, Span
from codemods.manifests.ranges import lowest, overlap
from codemods.manifests.releases import SDKS, Release
from codemods.model.pairing import is_script, pairs
from codemods.model.versions import era
from codemods.outcome import Line
from codemods.surface.tables import Era
from codemods.syntax.memory import remembered
from codemods.syntax.project import Project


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
        return found if not is_script(self.path) or b"mcp_support" in self.project.files[self.path] else []

    def era(self, release: Release) -> Era:
        eras = {era(self.project, path, release.package) for path in self.sdk_users}
        return "legacy" if "legacy" in eras else "modern" if "modern" in eras else "unknown"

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
    found = [Setting(project, *each) for each in pairs(project)]
    for setting in found:
        try:
            setting.manifest = read_manifest(setting.path, project.files[setting.path])
        except ValueError as error:
            setting.fault = str(error)
    return found


def neighbours(setting: Setting) -> list[Setting]:
    """The settings for the same code, this one included."""
    return [each for each in settings(setting.project) if each.sdk_users == setting.sdk_users]
