"""An attribute, method or parameter has a new name.

For example `ctx.fastmcp` is `ctx.mcp_server`, `ctx.info(message=...)` takes `data`, `session.elicit()` takes
`requested_schema`, and a client lists the next page with `params=` in place of `cursor=`. The fix renames them.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import CLIENT_SESSION, CONTEXT, is_a
from codemods.model.usage import is_session, strings
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_CREDENTIALS = "mcp.client.auth.extensions.client_credentials"
_KEYWORDS = (
    (CONTEXT, ("log", "debug", "info", "warning", "error"), "message", "data"),
    (("mcp.ClientSessionGroup",), ("call_tool",), "args", "arguments"),
)
_LISTINGS = ("list_tools", "list_prompts", "list_resources", "list_resource_templates")


@rule("MCP113", "renamed-member", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for classes, methods, old, new in _KEYWORDS:
        for call in project.method_calls(classes, *methods):
            yield from _keyword(call, old, new)
    for call in project.calls_to(
        f"{_CREDENTIALS}.ClientCredentialsOAuthProvider", f"{_CREDENTIALS}.PrivateKeyJWTOAuthProvider"
    ):
        yield from _keyword(call, "scopes", "scope")
    for call in project.calls_to(*CONTEXT):
        yield from _keyword(call, "fastmcp", "mcp_server")
    for attribute in project.attributes("elicit", "elicit_form", anywhere=True) if project.modules else ():
        if (asking := tree.call_of(attribute)) and not project.definitions(attribute)[1:]:
            own = [each for each in project.definitions(attribute) if tree.module_of(each).path not in project.support]
            yield from () if own else _keyword(asking, "requestedSchema", "requested_schema")
    for attribute in project.attributes("fastmcp", "client_id"):
        if is_a(project, attribute.value, *CONTEXT):
            yield Hit(attribute, f"`Context.{attribute.attr.value}` is gone", partial(_context_member, attribute))
    for attribute in project.attributes("_client_params"):
        if is_session(project, attribute.value) and not scopes.binder(attribute):
            yield Hit(attribute, "`_client_params` is `client_params` now", partial(_make_public, attribute))
    for call in project.method_calls(CLIENT_SESSION, "get_server_capabilities"):
        yield Hit(
            call, "`get_server_capabilities()` is the property `server_capabilities` now", partial(_property, call)
        )
    for call in project.method_calls(CLIENT_SESSION, *_LISTINGS):
        if cursor := argument(call, "cursor", 0):
            yield Hit(cursor, f"`{last_name(call.func)}()` takes its cursor in `params` now", partial(_page, cursor))


def _keyword(call: cst.Call, old: str, new: str) -> Iterator[Hit]:
    if (found := argument(call, old)) and (name := found.keyword):
        yield Hit(found, f"The parameter `{old}` is `{new}` now", lambda editor: editor.replace(name, new))


def _context_member(attribute: cst.Attribute, editor: Editor) -> None:
    if attribute.attr.value == "fastmcp":
        editor.replace(attribute.attr, "mcp_server")
    else:
        editor.replace(attribute, f'({editor.text(attribute.value)}.request_context.meta or {{}}).get("client_id")')


def _property(call: cst.Call, editor: Editor) -> None:
    assert isinstance(call.func, cst.Attribute)
    editor.replace(call, f"{editor.operand(call.func.value)}.server_capabilities")


def _page(cursor: cst.Arg, editor: Editor) -> None:
    params = editor.name("mcp.types.PaginatedRequestParams", cursor)
    editor.replace(cursor, f"params={params}(cursor={editor.text(cursor.value)})")


def _make_public(attribute: cst.Attribute, editor: Editor) -> None:
    """Along with the name in a `hasattr` that guards it."""
    editor.replace(attribute.attr, "client_params")
    for text in strings(tree.module_of(attribute), "_client_params"):
        if scopes.function_of(text) is scopes.function_of(attribute):
            editor.replace(text, text.value.replace("_client", "client"))
