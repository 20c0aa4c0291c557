"""`ctx.elicit()` is stricter about its form and its result.

A `list[str]` field raises `TypeError`, because a form can offer a list only of fixed choices: use
`list[Literal[...]]`. `isinstance(result, ElicitationResult)` raises too: test `result.action`, or test for
`AcceptedElicitation`.
"""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import CONTEXT
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_FREE_LIST = re.compile(r"\b(list|List|Sequence)\[str\]")


@rule("MCP207", "elicitation-form", "error", "manual")
def check(project: Project) -> Iterator[Hit]:
    for call in [*project.method_calls(CONTEXT, "elicit"), *project.calls_to("mcp.server.mcpserver.Elicit")]:
        schema = argument(call, "schema", 1)
        for form in project.definitions(schema.value) if schema else ():
            for field in tree.inside(form, cst.AnnAssign):
                if _FREE_LIST.search(tree.code(field.annotation)) and "json_schema_extra" not in tree.code(field):
                    yield Hit(field, "A form cannot have a list of free text", remedy="Use `list[Literal[...]]`.")
    for name in project.references("mcp.server.elicitation.ElicitationResult"):
        test = tree.enclosing(name, cst.Call)
        if test and last_name(test.func) == "isinstance":
            yield Hit(name, "`ElicitationResult` no longer works in `isinstance`", remedy="Test `result.action`.")
