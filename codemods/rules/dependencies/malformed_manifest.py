"""A manifest or lock file that names the SDK cannot be read.

Its pins cannot be checked or moved, so rewritten code could end up installed with the old SDK. A lock file is only a
warning, because it is written anew after the upgrade.

Mend the file, and run the command again.
"""

import re
from collections.abc import Iterator

from codemods.manifests.locks import is_lock, read_lock
from codemods.model.settings import settings
from codemods.outcome import Line
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP010", "malformed-manifest", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project):
        data, fault = project.files[setting.path], setting.fault
        if locks := is_lock(setting.path, data):
            try:
                read_lock(setting.path, data)
            except ValueError as error:
                fault = str(error)
        if fault and b"mcp" in data.lower():
            lines = data.decode(errors="replace").split("\n")
            number = min(int(named[1]), len(lines)) if (named := re.search(r"line (\d+)", fault)) else 1
            is_above_the_code = any(setting.path.parent in each.parents for each in setting.sdk_users)
            yield Hit(
                Line(setting.path, number, lines[number - 1].rstrip("\r")),
                f"This file cannot be read: {fault}",
                remedy="Mend the file, and run this again.",
                severity="error" if is_above_the_code and not locks else "warning",
            )
