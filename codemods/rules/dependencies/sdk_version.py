"""The declared range of `mcp` or `fastmcp` does not hold the project to a release that speaks 2026-07-28.

`mcp` 1.x and `fastmcp` before 4 serve Legacy clients only, and their successors do not run code written for them.
A range that admits both, such as `mcp>=1.2`, is an error on old code: the next fresh install picks the new SDK and the
server stops starting. A range that is capped below the new SDK is a warning, because the server still runs.

The fix sets `mcp>=2.4.1,<3` and `fastmcp>=4.2,<5` wherever they are declared, together with the code. Both have to
move, because `fastmcp<4` keeps `mcp` on 1.x. It reads pyproject.toml (PEP 621, dependency groups, Poetry, uv, PDM,
Hatch), requirements and constraints files, setup.py, setup.cfg, Pipfile, environment.yml, tox.ini, PEP 723 script
headers, and `pip install` in Dockerfiles, CI jobs and shell scripts. An SDK that is installed from a URL or a path is
an error for you to mend. A `fastmcp` pin without any range is taken to mean 2.x, unless the code or a lock file tells.
"""

import re
from collections.abc import Iterator
from functools import partial

from codemods.editing.editor import Editor, Fix
from codemods.manifests.edits import set_range, spelled
from codemods.manifests.manifest import Declaration
from codemods.manifests.ranges import overlap
from codemods.manifests.releases import SDKS
from codemods.model.settings import Setting, settings
from codemods.model.versions import is_held_before, is_locked_before
from codemods.outcome import Severity
from codemods.rule import Hit, rule
from codemods.syntax.module import Span
from codemods.syntax.project import Project


@rule("MCP001", "sdk-version", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project):
        for pin in setting.pins:
            release = SDKS[pin.name]
            if setting.must_move(pin):
                severity, message = _judge(setting, pin)
                yield Hit(setting.line(pin.span), message, partial(_raise, setting, pin), severity=severity)
            elif setting.manifest and (source := pin.source or setting.manifest.sources.get(pin.name)):
                tag = re.search(r"[@/-]v?(\d+)\.\d", source)
                is_new = int(tag[1]) >= release.floor.major if tag else None
                if is_new is False or (is_new is None and (setting.support or setting.era(release) == "legacy")):
                    message = f"`{pin.name}` is installed from a URL or a path, which `fix` cannot move"
                    remedy = f"Point it at {release.floor} or later, by its tag or with `# migrate: ignore[MCP001]`."
                    yield Hit(
                        setting.line(pin.span),
                        message,
                        remedy=remedy,
                        severity="warning" if source == "workspace" else None,
                    )


def _judge(setting: Setting, pin: Declaration) -> tuple[Severity, str]:
    release = SDKS[pin.name]
    era, written, new = setting.era(release), f"`{pin.name}{spelled(pin.specifier)}`", f"{release.floor.major}.x"
    if not overlap(pin.specifier, release.modern):
        if era == "modern":
            return "error", f"{written} rules out {new}, which this code is written for"
        return "warning", f"{written} rules out {new}, the first to speak 2026-07-28"
    if not overlap(pin.specifier, release.legacy):
        return "warning", f"{written} admits releases before {release.floor}, which rewritten code needs"
    is_held_back = any(not overlap(each.specifier, SDKS[each.name].modern) for each in setting.pins)
    if era == "legacy" and pin.role != "constraint" and not is_held_back:
        return "error", f"{written} lets a fresh install pick {new}, which this code is not written for"
    return "warning", f"{written} admits releases before {new}, which do not speak 2026-07-28"


def _raise(setting: Setting, pin: Declaration, editor: Editor) -> None:
    _move(setting, pin)(editor)
    for release in ("2.13", "3.2.4"):
        since = setting.project, setting.path, "fastmcp", release
        is_same_major = not is_locked_before(setting.project, setting.path, "fastmcp", release[0])
        if is_same_major and is_locked_before(*since) and not is_held_before(*since):
            editor.on_deploy(
                f"The lock file held `fastmcp` before {release}, and `fix` kept the behaviour of the last "
                f"{release[0]}.x, as the package's users do not follow it. If the server runs from the lock, undo "
                "this, pin that version, and fix again."
            )


def _move(setting: Setting, pin: Declaration) -> Fix:
    target = SDKS[pin.name].target
    script = setting.project.load(setting.path) if setting.path in setting.sdk_users else None
    if script is None:
        return setting.change_declaration(pin, lambda manifest, current: set_range(manifest, current, target))

    def with_the_code(editor: Editor) -> None:
        """A script whose header moved a pass before its code would count as already ported."""
        assert setting.manifest
        for span, text in set_range(setting.manifest, pin, target).items():
            editor.replace_span(script.tree, Span(*span), text)

    return with_the_code
