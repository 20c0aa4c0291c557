"""`requestState` goes to the client without protection.

The client sends it back on the retry, and can change it on the way. If it decides what the server does, the
specification requires that its integrity be protected. `MCPServer` and `fastmcp` seal it for you; a low-level `Server`
does not. A key that is written in the source protects nothing from those who can read the source.

On a low-level server, add `RequestStateBoundary(RequestStateSecurity(keys=[key]), default_audience=name)` to
`server.middleware`. Read the key, of at least 32 bytes, from the environment or a secret store.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, STANDALONE
from codemods.model.usage import first_in_each_module, in_product, product_modules
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_PROTECTION = ("RequestStateBoundary", "suspend_on_questions", "hmac", "jwt", "Fernet", "itsdangerous", "AESGCM")


@rule("MCP611", "unprotected-state", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not product_modules(project, "InputRequiredResult", "RequestStateSecurity"):
        return
    for call in in_product(project, project.calls_to("mcp.server.request_state.RequestStateSecurity")):
        keys = argument(call, "keys")
        for key in keys.value.elements if keys and isinstance(keys.value, cst.List | cst.Tuple) else ():
            if all(isinstance(each, cst.SimpleString) for each in project.sources(key.value)):
                remedy = "Read the key from the environment or a secret store."
                yield Hit(key.value, "The key that seals `requestState` is written in the source", remedy=remedy)
    if not in_product(project, project.constructions(LOW_LEVEL)) or product_modules(project, *_PROTECTION):
        return
    if in_product(project, project.constructions(*HIGH_LEVEL, STANDALONE)):
        return  # The result may be that server's, which seals it.
    results = project.calls_to("mcp.types.InputRequiredResult")
    states = (argument(call, "request_state") or argument(call, "requestState") for call in results)
    varying = [each.value for each in states if each and tree.code(each.value) != "None"]
    for state, more in first_in_each_module(project, (each for each in varying if project.constant(each) is None)):
        yield Hit(
            state,
            f"A low-level server sends `requestState` unsealed, so the client can change it{more}",
            remedy="Add a `RequestStateBoundary` to `server.middleware`.",
        )
