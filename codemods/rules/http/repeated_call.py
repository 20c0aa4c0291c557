"""A tool of an HTTP server is declared not idempotent, and clients now repeat calls.

When a response stream breaks, a Modern client sends the request again under a new id. The server cannot tell that from
a second call, so a payment or an insert may happen twice.

Give the tool an argument that names the operation, such as an idempotency key or a handle from an earlier step, and
answer a repeat with the stored result.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import first_in_each_module, named_values, product_modules, serves_http
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.project import Project

_HINTS = ("idempotentHint", "idempotent_hint")


@rule("MCP610", "repeated-call", "info", "manual")
def check(project: Project) -> Iterator[Hit]:
    for module in product_modules(project, *_HINTS):
        read_only = named_values(module, "readOnlyHint", "read_only_hint")
        harmless = [tree.parent(each) for each in read_only if project.constant(each.value) is True]
        hints = [
            each.value
            for each in named_values(module, *_HINTS)
            if project.constant(each.value) is False and tree.parent(each) not in harmless
            if not _takes_a_key(each)
        ]
        for hint, more in first_in_each_module(project, hints if hints and serves_http(project, hints[0]) else ()):
            yield Hit(
                hint,
                f"A tool is not idempotent, and a Modern client repeats a call whose stream broke{more}",
                remedy="Take an idempotency key as an argument, and answer a repeat with the stored result.",
            )


def _takes_a_key(hint: cst.CSTNode) -> bool:
    tool = tree.enclosing(hint, cst.FunctionDef)
    return tool is not None and "idempotency" in tree.code(tool.params).lower()
