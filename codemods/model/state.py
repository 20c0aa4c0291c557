"""The expressions through which a handler tells one Legacy session from another."""

import libcst as cst

from codemods.model.usage import (
    in_product,
    is_session,
    product_mentioning,
    product_modules,
    strings,
)
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project


def session_objects(project: Project) -> list[cst.CSTNode]:
    return [each for each in in_product(project, project.attributes("session")) if is_session(project, each)]


def probable_session_objects(project: Project) -> list[cst.CSTNode]:
    """`getattr(context, "session", None)`, where the context's type is lost on the way."""
    reads = (
        call
        for module in product_modules(project, "request_context", "current_request", "request_ctx")
        for call in map(tree.call_of, module.names("getattr"))
        if call and len(call.args) > 1 and string_value(call.args[1].value) == "session"
    )
    return [call for call in reads if any(word in last_name(call.args[0].value) for word in ("context", "ctx"))]


def session_ids(project: Project) -> list[cst.CSTNode]:
    found = in_product(project, project.attributes("session_id"))
    return [each for each in found if project.is_instance(each.value, "fastmcp.Context") or _is_middlewares(each.value)]


def _is_middlewares(context: cst.CSTNode) -> bool:
    return last_name(context) == "fastmcp_context"


def session_headers(project: Project) -> list[cst.CSTNode]:
    """Each read of `Mcp-Session-Id` from a request's headers."""
    spellings = ("mcp-session-id", "Mcp-Session-Id", "MCP-Session-Id", "MCP-Session-ID", "MCP_SESSION_ID_HEADER")
    reads: list[cst.CSTNode] = []
    for module in product_mentioning(project, *spellings) if project.modules else ():
        for name in [*strings(module, "mcp-session-id"), *module.names("MCP_SESSION_ID_HEADER")]:
            holder = next(each for each in tree.ancestors(name) if not isinstance(each, _KEY_PARTS))
            is_get = isinstance(holder, cst.Call) and last_name(holder.func) == "get"
            is_read = is_get or (isinstance(holder, cst.Subscript) and not scopes.binder(holder))
            if is_read and "resp" not in tree.code(holder).lower():
                reads.append(holder)
    return reads


_KEY_PARTS = cst.Arg | cst.Index | cst.SubscriptElement
