"""The generated support module uses an API that a minor release of `mcp` may change.

`mcp` marks its server middleware as provisional. The support module relies on it for tasks, sessions and a whole
server's suspended questions, so an upgrade within 2.x could break the server.

The fix caps `mcp` below 2.5. To lift the cap, upgrade, compare the two builds with `migrate verify`, and add
`# migrate: ignore[MCP002]` to the line.
"""

import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from codemods.manifests.edits import add_beside, set_range, spelled
from codemods.manifests.formats import Manifest
from codemods.manifests.manifest import Declaration, Span
from codemods.manifests.ranges import lowest, overlap
from codemods.manifests.releases import PROVISIONAL
from codemods.model.settings import settings
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_USES_IT = re.compile(rb"\bOutgoingMiddleware\b|\.middleware\b(?![\w.]* import)")
_LATER = SpecifierSet(">=2.5")


@rule("MCP002", "provisional-api", "warning", "safe")
def check(project: Project) -> Iterator[Hit]:
    message = "The support module uses middleware that `mcp` may change in 2.5, and nothing caps it"
    for setting in settings(project):
        if setting.is_moving or not any(_USES_IT.search(project.files[path]) for path in setting.support):
            continue
        own = [pin for pin in setting.pins if pin.name == "mcp"]
        for pin in own:
            # A floor above the cap means that someone has tried a later release.
            if not pin.source and overlap(pin.specifier, _LATER) and lowest(pin.specifier) < lowest(_LATER):
                yield Hit(setting.line(pin.span), message, setting.change_declaration(pin, _cap))
        for pin in [] if own else setting.pins[:1]:
            if setting.manifest and _declare(setting.manifest, pin):
                yield Hit(setting.line(pin.span), message, setting.change_declaration(pin, _declare))


def _cap(manifest: Manifest, pin: Declaration) -> dict[Span, str]:
    floor = max(lowest(pin.specifier), lowest(PROVISIONAL))
    return set_range(manifest, pin, SpecifierSet(f">={floor},<{lowest(_LATER)}"))


def _declare(manifest: Manifest, beside: Declaration) -> dict[Span, str]:
    return add_beside(manifest, beside, Requirement(f"mcp{spelled(PROVISIONAL)}"))
