"""The server object is handed to an MCP package that was written for the old SDK.

A package that registers tools on your server, or instruments it, imports the SDK and calls its API. Its source is not
part of the project, so `fix` cannot rewrite it, and if it imports `mcp.server.fastmcp` the server no longer starts.

If the package is yours, run `migrate fix` on a folder that holds both projects. Otherwise require a release of it that
supports the new SDK, and then add `# migrate: ignore[MCP009]` to the line. Until there is one, use `migrate shim`.
"""

import sys
from collections.abc import Iterator

import libcst as cst

from codemods.manifests.releases import FASTMCP, MCP
from codemods.model.settings import settings
from codemods.rule import Hit, rule
from codemods.surface.tables import is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.project import Project
from codemods.syntax.scopes import local_name

_SERVERS = (
    "mcp.server.fastmcp.FastMCP",
    "mcp.server.mcpserver.MCPServer",
    "mcp.server.lowlevel.Server",
    "fastmcp.FastMCP",
)


@rule("MCP009", "server-plugin", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    reported = set()
    for module in project.modules:
        for package, call in sorted(_calls_into_mcp_packages(project, module), key=lambda each: tree.span(each[1])):
            takes_server = any(project.is_instance(each.value, *_SERVERS) for each in call.args)
            if takes_server and (module, package) not in reported and _was_legacy(project, module, package):
                reported.add((module, package))
                yield Hit(
                    call,
                    f"`{package}` is handed the server, so it has to support the new SDK too",
                    remedy=f"Migrate `{package}`, or require a release of it that supports mcp 2.x.",
                )


def _calls_into_mcp_packages(project: Project, module: Module) -> Iterator[tuple[str, cst.Call]]:
    for alias in module.nodes(cst.ImportAlias):
        name = scopes.imported(alias)
        package = name.partition(".")[0]
        if "mcp" not in name.rpartition(".")[0].lower() + package.lower() or not package or is_sdk(name):
            continue
        if package in sys.stdlib_module_names or "fastmcp_" in package or project.layout.find(module.path, package):
            continue
        for use in module.names(local_name(alias)):
            callee: cst.CSTNode = use
            while isinstance(parent := tree.parent(callee), cst.Attribute) and parent.value is callee:
                callee = parent
            if (call := tree.call_of(callee)) and scopes.is_use(use):
                yield package, call


def _was_legacy(project: Project, module: Module, package: str) -> bool:
    """A project that its authors wrote for the new SDK has chosen packages that suit it."""
    own = [each for each in settings(project) if module.path in each.sdk_users and each.manifest]
    declared = {found.name for each in own if each.manifest for found in each.manifest.declarations}
    word = package.lower().replace("_", "")
    if not any(word in name.replace("-", "") for name in declared):
        return False  # Most likely the user's own package, outside the paths that were given.
    return any(each.support or "legacy" in (each.era(MCP), each.era(FASTMCP)) for each in own)
