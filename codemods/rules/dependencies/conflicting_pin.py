"""Another dependency is held to versions that the new SDK cannot be installed with.

`mcp` 2.4.1 needs, among others, `anyio>=4.10`, `pydantic>=2.12` and `sse-starlette>=3`. `fastmcp` 4.2 also needs
`starlette>=1.0.1`, and so `fastapi>=0.133`. A list from `pip freeze` holds what those need in turn, such as `h11` and
`idna`. With a range that rules one of them out, the project cannot be installed.

The fix replaces such a range with the one that the SDK needs. A range that admits a suitable version is left alone.
Read the changelog of each package that moves: your own code may use it.
"""

from collections.abc import Iterator
from functools import partial

from packaging.specifiers import SpecifierSet

from codemods.manifests.edits import set_range, spelled
from codemods.manifests.ranges import overlap
from codemods.manifests.releases import FASTMCP, MCP, SDKS
from codemods.model.settings import neighbours, settings
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP005", "conflicting-pin", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project):
        if not setting.manifest or not setting.manifest.declaring(*FASTMCP.needs):
            continue
        pins = setting.bound or [pin for each in neighbours(setting) for pin in each.bound]
        release = FASTMCP if any(SDKS[pin.name] is FASTMCP for pin in pins) else MCP
        for other in setting.manifest.declaring(*release.needs) if pins else ():
            needed = SpecifierSet(release.needs[other.name])
            if not other.source and "python" not in other.marker and not overlap(other.specifier, needed):
                yield Hit(
                    setting.line(other.span),
                    f"`{other.name}{spelled(other.specifier)}` cannot be installed with {release.package} "
                    f"{release.floor}, which needs `{spelled(needed)}`",
                    setting.change_declaration(other, partial(set_range, specifier=needed)),
                )
