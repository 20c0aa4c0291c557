"""A lock file holds an SDK release that the manifest no longer admits.

An install that trusts the lock, such as `uv sync --frozen` or `pip install -r` on a compiled file, puts the old SDK
under the new code. Only a resolver can write a lock file, so `fix` never edits one. It is an error where
no manifest pins the SDK beside it.

Run the command that the finding names, and commit the result with the migration.
"""

from collections.abc import Iterator

from codemods.manifests.releases import FASTMCP, MCP
from codemods.model.locked import entry, locked_from, locks
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP007", "stale-lock", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    for setting, lock in locks(project):
        pins = [pin for each in locked_from(setting, lock) for pin in each.pins if not pin.source]
        for release in (FASTMCP, MCP):
            if (locked := lock.packages.get(release.package)) is None:
                continue
            own = [pin for pin in pins if pin.name == release.package]
            is_excluded = any(not pin.specifier.contains(locked.version, prereleases=True) for pin in own)
            is_outgrown = (
                not pins and locked.version < release.floor and (setting.support or setting.era(release) == "modern")
            )
            if is_excluded or is_outgrown:
                message = (
                    f"This locks {release.package} {locked.version}, which the project has left; run `{lock.refresh}`"
                )
                where, remedy = entry(setting, lock, release.package), f"Run `{lock.refresh}`."
                yield Hit(where, message, remedy=remedy, severity=None if pins else "error")
                break
