"""Messages that are put together by hand, without an SDK."""

import libcst as cst

from codemods.model.usage import entries, product_mentioning, strings
from codemods.syntax import tree
from codemods.syntax.project import Project

REQUIRED_HEADERS = ("MCP-Protocol-Version", "Mcp-Method", "Mcp-Name")
"""What a Modern client sends over HTTP, so that a CORS list has to allow it."""


def requests_built(project: Project, method: str, *, beside: str) -> list[cst.CSTNode]:
    """Where a method's name goes into a message or a call that sends one, in the modules that hold a telling word."""
    found: list[cst.CSTNode] = []
    texts = (project.files[path] for path in project.paths_mentioning(beside))
    if not any(b"jsonrpc" in text for text in texts):
        return found
    for module in product_mentioning(project, beside):
        for name in strings(module, method) if "jsonrpc" in module.text else ():
            parent = tree.parent(name)
            holder = parent and tree.parent(parent)
            if holder and parent is entries(holder).get("method"):
                found.append(name)
            elif isinstance(holder, cst.Call) and len(holder.args) > 1 and not tree.enclosing(name, cst.Decorator):
                is_registration = any(project.definitions(each.value) for each in holder.args)
                found += [] if is_registration else [name]
    return found
