"""The upgrade changes what a `fastmcp` OAuth server keeps for its clients.

Tokens now name `issuer_url` as their issuer, where they named `base_url`. If the two differ, every token in use stops
being valid, refresh tokens too, and each client has to authorize once more. Plan for it.

`DiskStore` needs `diskcache`, which `fastmcp` 2 installed and 4 does not, so its import fails. Move to `FileTreeStore`,
or declare `py-key-value-aio[disk]`.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_DECLARES_DISK = re.compile(rb"key.value.aio\[[^\]]*disk|key.value.aio.*extras.*disk")


@rule("MCP519", "oauth-state", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    for name in (each for module in project.modules for each in module.names("issuer_url")):
        call = tree.enclosing(name, cst.Call)
        issuer, base = (call and argument(call, keyword) for keyword in ("issuer_url", "base_url"))
        if not (call and issuer and base and issuer.keyword is name) or came_from(project, call) == 4:
            continue
        values = {project.constant(each.value) or tree.code(each.value) for each in (issuer, base)}
        if len(values - {"None"}) > 1 and project.is_instance(call, "fastmcp.server.auth.OAuthProxy"):
            message = "If this differs from `base_url`, every client has to authorize again after the upgrade"
            yield Hit(issuer, message, remedy="Upgrade at a time when they can, and delete this note.")
    modules = project.mentioning("key_value.aio.stores.disk")
    if modules and not any(_DECLARES_DISK.search(data) for data in project.files.values()):
        for alias in (each for module in modules for each in module.nodes(cst.ImportAlias)):
            if scopes.imported(alias).startswith("key_value.aio.stores.disk"):
                remedy = "Use `FileTreeStore`, or declare `py-key-value-aio[disk]`."
                yield Hit(alias, "`fastmcp` no longer installs what this store needs", remedy=remedy)
