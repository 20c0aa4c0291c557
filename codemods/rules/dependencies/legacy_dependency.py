"""A locked dependency needs the old SDK.

An environment holds one release of `mcp`, so every package in it has to support that release. It is an error where the
lock file records a range that rules out the new SDK, as Poetry's and PDM's do. uv and pip-compile record only that the
package depends on the SDK, which makes it a warning.

Upgrade the dependency to a release that supports `mcp` 2.x, or drop it. Until there is one, keep the server on its
old SDK and serve Modern clients with `migrate shim`.
"""

from collections.abc import Iterator

from codemods.manifests.edits import spelled
from codemods.manifests.ranges import overlap
from codemods.manifests.releases import FASTMCP, MCP, SDKS
from codemods.model.locked import entry, locks
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP008", "legacy-dependency", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for setting, lock in locks(project):
        for release in (MCP, FASTMCP):
            sdk = lock.packages.get(release.package)
            if sdk is None or release.modern.contains(sdk.version, prereleases=True):
                continue
            new = f"{release.package} {release.floor.major}.x"
            for package in lock.packages.values():
                if package.local or package.name in SDKS or release.package not in package.needs:
                    continue
                where, named = entry(setting, lock, package.name), f"`{package.name}` {package.version}"
                remedy = f"Move to a release of `{package.name}` that supports {new}, then run `{lock.refresh}`."
                needed = package.needs[release.package]
                if needed is not None and not overlap(needed, release.modern):
                    yield Hit(where, f"{named} needs `{release.package}{spelled(needed)}`", remedy=remedy)
                else:
                    message = f"{named} was locked with {release.package} {sdk.version}, and may not run on {new}"
                    yield Hit(where, message, remedy=remedy, severity="warning")
