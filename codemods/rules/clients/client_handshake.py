"""A client opens with `initialize`, so it can only speak Legacy revisions.

That works with Legacy and Dual-era servers. A server that speaks only 2026-07-28 refuses it.

Use `mcp.Client`, which tries `server/discover` and falls back to the handshake. A client without an SDK should do the
same, and send the protocol version and its capabilities in the `_meta` of each request.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import CLIENT_SESSION
from codemods.model.usage import first_in_each_module
from codemods.model.wire import requests_built
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.project import Project


@rule("MCP615", "client-handshake", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    by_sdk: list[cst.CSTNode] = [*project.method_calls(CLIENT_SESSION, "initialize")]
    # The language server protocol has an `initialize` with `clientInfo` too, but no `protocolVersion`.
    by_hand = requests_built(project, "initialize", beside="protocolVersion")
    for found, remedy in ((by_sdk, "Connect with `mcp.Client`."), (by_hand, "Try `server/discover` first.")):
        for call, more in first_in_each_module(project, found):
            if not any(word in tree.module_of(call).text for word in (".discover(", "server/discover")):
                yield Hit(
                    call, f"This client needs a handshake, which a Modern-only server refuses{more}", remedy=remedy
                )
