"""The code relies on `session.client_params`, which a Modern request may leave empty.

The handshake always named the client. In a Modern request the name is optional, and without it `client_params` is
`None`, so reading a field of it raises `AttributeError`.

Read capabilities from `session.client_capabilities`, which every request fills, and test `client_params` for `None`
before reading the client's name.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import SERVER_SESSION, seems
from codemods.model.flow import carriers
from codemods.model.usage import in_product
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.project import Project


@rule("MCP607", "client-info", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    reads: dict[cst.FunctionDef | None, list[cst.CSTNode]] = {}
    for read in in_product(project, project.attributes("client_params")):
        if seems(project, read.value, "session$", SERVER_SESSION):
            reads.setdefault(scopes.function_of(read), []).append(read)
    for origins in reads.values():
        uses = [(each, tree.parent(each)) for each in carriers(project, origins)]
        if any(isinstance(parent, _TESTS) or tree.enclosing(each, cst.Try) for each, parent in uses):
            continue
        for field in [parent for _, parent in uses if isinstance(parent, cst.Attribute)][:1]:
            yield Hit(
                field,
                "`client_params` is None for a Modern client that does not give its name",
                remedy="Use `session.client_capabilities`, or test for None first.",
            )


_TESTS = cst.If | cst.IfExp | cst.Comparison | cst.BooleanOperation | cst.UnaryOperation | cst.Assert | cst.NamedExpr
