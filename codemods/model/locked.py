"""The lock files of code that uses an SDK."""

from collections.abc import Iterator
from contextlib import suppress

from codemods.manifests.locks import Lock, is_lock, read_lock
from codemods.model.settings import Setting, settings
from codemods.outcome import Line
from codemods.syntax.project import Project


def locks(project: Project) -> Iterator[tuple[Setting, Lock]]:
    for setting in settings(project):
        if is_lock(setting.path, project.files[setting.path]):
            with suppress(ValueError):  # MCP010 reports it
                yield setting, read_lock(setting.path, project.files[setting.path])


def locked_from(setting: Setting, lock: Lock) -> list[Setting]:
    """The manifests that a lock file was resolved from: those for the same code, and the members of its workspace."""
    members = {name for name, package in lock.packages.items() if package.local}
    return [
        each
        for each in settings(setting.project)
        if each.manifest
        and (
            each.sdk_users == setting.sdk_users
            or (each.manifest.name in members and setting.path.parent in each.path.parents)
        )
    ]


def entry(setting: Setting, lock: Lock, name: str) -> Line:
    number = lock.line_of(name)
    return Line(setting.path, number, lock.text.split("\n", number)[number - 1].rstrip("\r"))
