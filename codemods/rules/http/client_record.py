"""An OAuth client that the server describes by hand is now refused at the token endpoint.

A record without a secret used to be let through whatever its `token_endpoint_auth_method` said, and before `mcp` 1.23
the method was not looked at. A public client now needs `token_endpoint_auth_method="none"`, and any other needs its
method and a `client_secret`.
"""

from collections.abc import Iterator

from codemods.model.classes import was_legacy
from codemods.model.usage import in_product
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project


@rule("MCP122", "client-record", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not project.paths_mentioning("def get_client(") or not project.paths_mentioning("auth_server_provider"):
        return
    for call in in_product(project, project.calls_to("mcp.shared.auth.OAuthClientInformationFull")):
        method, secret = argument(call, "token_endpoint_auth_method"), argument(call, "client_secret")
        needs_secret = method and str(project.constant(method.value)).startswith("client_secret")
        is_refused = not method or (needs_secret and (not secret or tree.code(secret.value) == "None"))
        if is_refused and not any(each.star for each in call.args) and was_legacy(project, call):
            remedy = 'Give it a `token_endpoint_auth_method`: "none" if it has no secret.'
            yield Hit(call, "This client can no longer get a token", remedy=remedy)
