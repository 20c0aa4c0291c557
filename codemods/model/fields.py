"""The fields of the protocol's models, and which expressions are such models."""

import re
from functools import cache

import libcst as cst

from codemods.surface.tables import surface
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance, as_class

PECULIAR = (
    *("inputSchema", "outputSchema", "structuredContent", "isError", "uriTemplate", "resourceTemplates"),
    *("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "requestedSchema", "listChanged"),
    *("serverInfo", "clientInfo", "protocolVersion", "taskSupport", "modelPreferences"),
)
"""The camelCase fields that little but the protocol has."""
_MAKES_AN_OBJECT = r"\b(?!(?:\w*Error|Exception|Path)\b)_*[A-Z]\w*\s*\((?!\))|JSONRPCError"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])([A-Z])", r"_\1", name).lower()


@cache
def renamed_fields() -> dict[str, str]:
    """Each camelCase field of the old models, with its new name."""
    models = (entry for cls, entry in surface("mcp1").classes.items() if cls.startswith("mcp.types."))
    return {name: snake_case(name) for entry in models for name in entry.get("fields", ()) if name != name.lower()}


def models(project: Project, node: cst.CSTNode) -> list[str]:
    """The protocol models that an expression can be an instance of."""
    values = project.values(node) or project.values(node, anywhere=True)
    classes = [each.cls for each in values if isinstance(each, Instance)]
    return sorted({base for cls in classes for base in project.sdk_bases(cls) if base.startswith("mcp.types.")})


def model_made(project: Project, call: cst.Call) -> str | None:
    """The protocol model that a call constructs, itself and not a subclass."""
    names = sorted(name for name in map(as_class, project.values(call.func)) if isinstance(name, str))
    return next((name for name in names if name.startswith("mcp.types.") and name in surface("mcp1").classes), None)


@remembered
def model_calls(project: Project) -> list[tuple[cst.Call, str]]:
    """Each call that constructs a protocol model."""
    calls = (call for module in project.modules for call in module.near(cst.Call, _MAKES_AN_OBJECT) if call.args)
    capitalised = (call for call in calls if _starts_upper(call.func))
    return [(call, model) for call in capitalised if (model := model_made(project, call))]


def _starts_upper(callee: cst.BaseExpression) -> bool:
    name = callee.attr if isinstance(callee, cst.Attribute) else callee
    return isinstance(name, cst.Name) and name.value.lstrip("_")[:1].isupper()


def had_field(model: str, name: str) -> bool:
    return surface("mcp1").field(model, name) is not None


def is_own_field(project: Project, field: str) -> bool:
    """Whether a class of the project's, other than a test's stand-in for a model, has a field of this name."""
    for module in project.matching(rf"{field}[ \t]*(?::|=[^=])".encode()):
        for name in () if project.layout.is_test(module.path) else module.names(field):
            parent = tree.parent(name)
            if scopes.binder(name) and isinstance(scopes.scope_of(name), cst.ClassDef):
                return True
            if isinstance(parent, cst.Attribute) and last_name(parent.value) == "self" and scopes.binder(parent):
                return True
    return False
