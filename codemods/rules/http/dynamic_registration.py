"""Dynamic Client Registration is deprecated. Earliest removal: the first revision on or after 2027-07-28.

It remains for authorization servers that do not support its successor, Client ID Metadata Documents, in which a
client's id is the HTTPS address of a document that describes it.

In an authorization server, accept such ids and advertise `client_id_metadata_document_supported`. In a client, publish
the document and pass its address as `client_metadata_url`.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import first_in_each_module, product_modules
from codemods.model.versions import IN_A_YEAR
from codemods.rule import Hit, rule
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_OPTIONS = ("mcp.server.auth.settings.ClientRegistrationOptions", "fastmcp.server.auth.auth.ClientRegistrationOptions")


@rule("MCP705", "dynamic-registration", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    if not product_modules(project, "ClientRegistrationOptions", "OAuthClientProvider"):
        return
    offers = [call for call in project.calls_to(*_OPTIONS) if _is_enabled(project, call)]
    for call, more in first_in_each_module(project, offers):
        remedy = "Also accept Client ID Metadata Documents."
        yield Hit(call, f"Dynamic Client Registration {IN_A_YEAR}{more}", remedy=remedy)
    clients = project.calls_to("mcp.client.auth.OAuthClientProvider")
    for call, more in first_in_each_module(project, filter(_has_no_document, clients)):
        remedy = "Publish a Client ID Metadata Document, and pass `client_metadata_url`."
        yield Hit(call.func, f"This client registers dynamically, which {IN_A_YEAR}{more}", remedy=remedy)


def _is_enabled(project: Project, options: cst.Call) -> bool:
    enabled = argument(options, "enabled")
    return enabled is not None and project.constant(enabled.value) is not False


def _has_no_document(provider: cst.Call) -> bool:
    return not argument(provider, "client_metadata_url") and not any(each.star for each in provider.args)
