"""A model's camelCase field is snake_case now.

`tool.inputSchema` raises `AttributeError`, and `getattr(tool, "inputSchema", None)` silently gives None. The wire
format has not changed, so dict keys stay as they are, and so do the project's own fields of the same spelling.

An object of unknown type is rewritten only where the name is peculiar to MCP and no class in the project has it.
Otherwise it gets a warning.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_test, is_unknown, is_unported, mock_keywords
from codemods.model.fields import had_field, models, renamed_fields
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project

PECULIAR = (
    *("inputSchema", "outputSchema", "structuredContent", "isError", "uriTemplate", "resourceTemplates"),
    *("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "requestedSchema", "listChanged"),
    *("serverInfo", "clientInfo", "protocolVersion", "taskSupport", "modelPreferences"),
)
_BY_NAME = ("getattr", "hasattr", "setattr")


@rule("MCP106", "field-name", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    fields = {old: new for old, new in renamed_fields().items() if old != "progressToken"}
    outside = project.matching(rf"\.(?:{'|'.join(fields)})\b".encode()) if project.modules else []
    for module in dict.fromkeys([*project.modules, *outside]):
        for name in (each for old in renamed_fields() for each in module.names(old)):
            match tree.parent(name):
                case cst.Attribute(value=owner) as attribute if attribute.attr is name:
                    is_meta = name.value not in fields and not _is_on_model(project, owner, name.value)
                    yield from () if is_meta else _access(project, attribute, owner, name, name.value)
                case cst.MatchKeywordElement() if pattern := tree.enclosing(name, cst.MatchClass):
                    if any(each.startswith("mcp.types.") for each in project.qualified(pattern.cls)):
                        yield _hit(name, name, name.value)
        for call in (call for each in _BY_NAME for call in map(tree.call_of, module.names(each)) if call):
            if len(call.args) > 1 and (old := string_value(call.args[1].value) or "") in fields:
                yield from _access(project, call, call.args[0].value, call.args[1].value, old)
    for attribute in project.attributes("model_copy"):
        copy = tree.call_of(attribute)
        for entry in tree.inside(copy.args[0], cst.DictElement) if copy and copy.args else ():
            is_field = tree.enclosing(tree.parent(entry) or entry, cst.DictElement) is None
            if is_field and (old := string_value(entry.key) or "") in fields:
                yield from _access(project, entry.key, attribute.value, entry.key, old)
    for keyword in mock_keywords(project, *PECULIAR) if project.modules else ():
        if keyword.keyword and is_unported(project, keyword) and not _is_own(project, keyword.keyword.value):
            yield _hit(keyword, keyword.keyword, keyword.keyword.value)


def _is_on_model(project: Project, owner: cst.CSTNode, old: str) -> bool:
    return any(had_field(model, old) and not model.endswith(".Meta") for model in models(project, owner))


def _access(project: Project, where: cst.CSTNode, owner: cst.CSTNode, name: cst.CSTNode, old: str) -> Iterator[Hit]:
    if not is_unported(project, where) and _knows_both(where, old):
        return
    if _is_on_model(project, owner, old):
        yield _hit(where, name, old)
    elif is_unknown(project, owner) and last_name(owner) not in ("self", "cls"):
        uses_sdk = tree.module_of(where) in project.modules
        is_likely = old in PECULIAR or (uses_sdk and is_test(project, where))
        if is_likely and is_unported(project, where) and not _is_own(project, old):
            yield _hit(where, name, old)
        elif uses_sdk or is_likely:
            message = f"If this is an SDK model, its `{old}` is `{renamed_fields()[old]}` now"
            yield Hit(
                where, message, remedy="Annotate the object's type, so that this can be told.", severity="warning"
            )


def _knows_both(where: cst.CSTNode, old: str) -> bool:
    code = tree.code(scopes.function_of(where) or tree.statement(where))
    return bool(re.search(rf"""[."']{renamed_fields()[old]}\b""", code))


def _is_own(project: Project, field: str) -> bool:
    """Whether a class of the project's, other than a test's stand-in for a model, has a field of this name."""
    for module in project.matching(rf"{field}[ \t]*(?::|=[^=])".encode()):
        for name in () if project.layout.is_test(module.path) else module.names(field):
            parent = tree.parent(name)
            if scopes.binder(name) and isinstance(scopes.scope_of(name), cst.ClassDef):
                return True
            if isinstance(parent, cst.Attribute) and last_name(parent.value) == "self" and scopes.binder(parent):
                return True
    return False


def _hit(where: cst.CSTNode, name: cst.CSTNode, old: str) -> Hit:
    return Hit(where, f"`{old}` is `{renamed_fields()[old]}` now", partial(_rename, name, old))


def _rename(name: cst.CSTNode, old: str, editor: Editor) -> None:
    editor.replace(name, tree.code(name).replace(old, renamed_fields()[old]))
