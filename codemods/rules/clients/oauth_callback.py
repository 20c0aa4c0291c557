"""An OAuth `callback_handler` returns an `AuthorizationCodeResult` now.

It used to return the pair `(code, state)`. Return `AuthorizationCodeResult(code=..., state=..., iss=...)`, with `iss`
taken from the redirect's query: the client checks it, and refuses a missing one if the server says that it sends it.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project


@rule("MCP118", "oauth-callback", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for call in project.constructions("mcp.client.auth.OAuthClientProvider"):
        passed = argument(call, "callback_handler", 4)
        for handler in project.definitions(passed.value) if passed else ():
            for each in tree.inside(handler, cst.Return):
                if isinstance(each.value, cst.Tuple) and scopes.function_of(each) is handler:
                    remedy = "Return `AuthorizationCodeResult(code=..., state=..., iss=...)`."
                    yield Hit(each, "An OAuth callback can no longer return a pair", remedy=remedy)
