"""The code uses an SDK that no manifest declares.

It is installed by hand, or comes with another package. Nothing then holds it to the release that rewritten code needs.

The fix declares it among the project's dependencies. Where there is no such list, install the release that the finding
names. It is best to declare the release in use before running `fix`, because what has to be rewritten depends on it.
A project that imports only `StdioServerParameters`, for an agent framework's client, is left to that framework's pin.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import libcst as cst
from packaging.requirements import Requirement

from codemods.manifests.commands import holds_commands
from codemods.manifests.edits import add_beside, spelled
from codemods.manifests.releases import FASTMCP, MCP, Release
from codemods.model.pairing import home_of, only_launches
from codemods.model.settings import Setting, settings
from codemods.model.versions import era
from codemods.rule import Hit, rule
from codemods.syntax import scopes
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.project import Project


@rule("MCP012", "undeclared-sdk", "warning", "safe")
def check(project: Project) -> Iterator[Hit]:
    declared = [each for each in settings(project) if each.fault or any(pin.role != "constraint" for pin in each.pins)]
    covered = {path for each in declared for path in each.sdk_users}
    imports: dict[Path, dict[str, tuple[Path, cst.ImportAlias]]] = {}
    for module in project.modules:
        if not (module.path in covered or project.layout.is_test(module.path) or only_launches(project, module.path)):
            for alias in module.nodes(cst.ImportAlias):
                package = scopes.imported(alias).partition(".")[0]
                package = "mcp" if SUPPORT_MODULE in scopes.imported(alias) else package
                imports.setdefault(home_of(project, module.path), {}).setdefault(package, (module.path, alias))
    for home, packages in imports.items():
        for release in [each for each in (FASTMCP, MCP) if each.package in packages][:1]:
            path, alias = packages[release.package]
            is_fixed = any(home_of(project, each) == home for each in project.support)
            if is_fixed or era(project, path, release.package) != "modern":
                yield _hit([each for each in settings(project) if path in each.sdk_users], release, alias)
            else:
                yield Hit(alias, f"No manifest declares `{release.package}`", remedy="Declare it.", severity="info")


def _hit(own: list[Setting], release: Release, alias: cst.ImportAlias) -> Hit:
    wanted = release.package + spelled(release.target)
    message = f"No manifest declares `{release.package}`, and rewritten code needs `{wanted}`"
    edit = partial(add_beside, requirement=Requirement(wanted))
    for setting in sorted(own, key=lambda each: (holds_commands(each.path), each.path.name != "pyproject.toml")):
        for anchor in setting.manifest.declarations if setting.manifest else ():
            if setting.manifest and anchor.role == "runtime" and edit(setting.manifest, anchor):
                return Hit(setting.line(anchor.span), message, setting.change_declaration(anchor, edit))
    return Hit(alias, message, remedy=f"Install `{wanted}` wherever the server runs.")
