"""A manifest or lock file that names the SDK cannot be read.

Its pins cannot be checked or moved, so rewritten code could end up installed with the old SDK. A lock file is only a
warning, because it is written anew after the upgrade. The same goes for a single requirement that `fix` cannot move,
such as `mcp==$VERSION`.

Mend the file, and run the command again.
"""

import re
from collections.abc import Iterator

from codemods.manifests.edits import spelled
from codemods.manifests.locks import is_lock, read_lock
from codemods.manifests.releases import SDKS
from codemods.model.settings import settings
from codemods.outcome import Line
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_SDK = re.compile(r"(?i)(?:fast)?mcp(?=(?:\[.*\])?\s*[^\w\s./:-])")


@rule("MCP010", "malformed-manifest", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for setting in settings(project):
        data, fault = project.files[setting.path], setting.fault
        if locks := is_lock(setting.path, data):
            try:
                read_lock(setting.path, data)
            except ValueError as error:
                fault = str(error)
        for span in setting.manifest.unread if setting.manifest else ():
            if setting.manifest and (named := _SDK.match(setting.manifest[span])):
                remedy = f"Write it as `{named[0]}{spelled(SDKS[named[0].lower()].target)}`."
                yield Hit(
                    setting.line(span), f"This requirement of `{named[0]}` cannot be read or moved", remedy=remedy
                )
        if fault and b"mcp" in data.lower():
            lines = data.decode(errors="replace").split("\n")
            number = min(int(named[1]), len(lines)) if (named := re.search(r"line (\d+)", fault)) else 1
            is_above_the_code = any(setting.path.parent in each.parents for each in setting.sdk_users)
            yield Hit(
                Line(setting.path, number, lines[number - 1].rstrip("\r")),
                f"This file cannot be read: {fault}",
                remedy="Mend the file, and run this again.",
                severity="error" if is_above_the_code and not locks and "{{" not in str(setting.path) else "warning",
            )
