"""A model's camelCase field is snake_case now.

`tool.inputSchema` raises `AttributeError`, and `getattr(tool, "inputSchema", None)` silently gives None. The wire
format has not changed, so dict keys stay as they are, and so do the project's own fields of the same spelling.

Models are followed into helpers that do not name their types. An object that is still unknown is rewritten where the
name is peculiar to MCP and no class in the project has it. Where `getattr` is handed a name that is not written out,
or an object that may be either kind, the fix lets `field_name()` choose as the code runs. The rest gets a warning.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_test, is_unknown, is_unported, mock_keywords
from codemods.model.escapes import passed_to, reached_modules, reaching
from codemods.model.fields import PECULIAR, had_field, is_own_field, models, renamed_fields
from codemods.model.usage import strings
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import dotted, last_name, string_value
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_BY_NAME = ("getattr", "hasattr", "setattr")


@rule("MCP106", "field-name", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    fields = {old: new for old, new in renamed_fields().items() if old != "progressToken"}
    outside = project.matching(rf"\.(?:{'|'.join(fields)})\b".encode()) if project.modules else []
    by_name = rf"""attr(?:getter)?\((?s:.{{0,200}}?)["'.](?:{"|".join(PECULIAR)})["']"""
    outside += project.matching(by_name.encode()) if project.modules else []
    for module in dict.fromkeys([*reached_modules(project), *outside]):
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
            elif len(call.args) > 1 and not string_value(call.args[1].value) and _may_name_a_field(project, call):
                yield Hit(call, "This may be handed the old name of a model's field", partial(_choose, call))
        for getter in filter(None, map(_getter_call, module.names("attrgetter"))):
            for text, old in ((each.value, old) for each in getter.args for old in PECULIAR):
                if old in (string_value(text) or "").split(".") and not is_own_field(project, old):
                    yield _hit(text, text, old)
    for attribute in project.attributes("model_copy"):
        copy = tree.call_of(attribute)
        for entry in tree.inside(copy.args[0], cst.DictElement) if copy and copy.args else ():
            is_field = tree.enclosing(tree.parent(entry) or entry, cst.DictElement) is None
            if is_field and (old := string_value(entry.key) or "") in fields:
                yield from _access(project, entry.key, attribute.value, entry.key, old)
    for keyword in mock_keywords(project, *PECULIAR) if project.modules else ():
        if keyword.keyword and is_unported(project, keyword) and not is_own_field(project, keyword.keyword.value):
            yield _hit(keyword, keyword.keyword, keyword.keyword.value)


def _getter_call(name: cst.Name) -> cst.Call | None:
    return tree.call_of(name) or tree.call_of(tree.parent(name) or name)


def _may_name_a_field(project: Project, call: cst.Call) -> bool:
    """Whether a model gets to a call of `getattr`, in a project that writes one of its old names as text."""
    owner, name = (each.value for each in call.args[:2])
    if not dotted(owner) or isinstance(name, cst.Call) or not is_unported(project, call):
        return False
    if found := reaching(project, owner):
        names = [old for old in renamed_fields() if any(had_field(model, old) for model in found)]
        return any(_is_loose(each) for module in reached_modules(project) for each in strings(module, *names))
    return any(map(_is_loose, strings(tree.module_of(call), *PECULIAR))) and is_unknown(project, owner)


def _is_loose(text: cst.SimpleString) -> bool:
    """Whether a text is not plainly the key of a dict."""
    parent, call = tree.parent(text), tree.enclosing(text, cst.Call)
    is_key = isinstance(parent, cst.Arg) and call and last_name(call.func) in ("get", "pop", *_BY_NAME)
    return not is_key and not isinstance(parent, cst.Index | cst.Comparison) and getattr(parent, "key", 0) is not text


def _choose(call: cst.Call, editor: Editor) -> None:
    owner, name = (each.value for each in call.args[:2])
    editor.replace(name, f"{editor.name('mcp_support.field_name', call)}({tree.code(owner)}, {editor.text(name)})")


def _is_on_model(project: Project, owner: cst.CSTNode, old: str) -> bool:
    return any(had_field(model, old) and not model.endswith(".Meta") for model in models(project, owner))


def _access(project: Project, where: cst.CSTNode, owner: cst.CSTNode, name: cst.CSTNode, old: str) -> Iterator[Hit]:
    if _falls_back(where, owner, old) or (not is_unported(project, where) and _knows_both(where, old)):
        return
    if _is_on_model(project, owner, old):
        yield _hit(where, name, old)
        return
    is_reached = any(had_field(each, old) and not each.endswith(".Meta") for each in passed_to(project, owner))
    is_open = is_unknown(project, owner) or _is_misjudged(project, where, owner)
    if is_reached or (is_open and last_name(owner) not in ("self", "cls")):
        uses_sdk = tree.module_of(where) in project.modules
        is_likely = old in PECULIAR or (uses_sdk and is_test(project, where))
        message = f"If this is an SDK model, its `{old}` is `{renamed_fields()[old]}` now"
        if (is_reached or (is_likely and is_unported(project, where))) and not is_own_field(project, old):
            yield _hit(where, name, old)
        elif not (is_reached or uses_sdk or is_likely):
            return
        elif isinstance(where, cst.Call) and dotted(owner) and is_unported(project, where):
            yield Hit(where, message, partial(_choose, where))
        else:
            remedy = "Annotate the object's type, so that this can be told."
            yield Hit(where, message, remedy=remedy, severity=None if is_reached else "warning")


def _is_misjudged(project: Project, where: cst.CSTNode, owner: cst.CSTNode) -> bool:
    """No built-in type has such a field, so an annotation is wrong, or the inference is."""
    values = project.values(owner, anywhere=True) if isinstance(where, cst.Attribute) else [None]
    return all(isinstance(each, Instance) and each.cls in ("str", "dict", "list", "tuple") for each in values)


def _falls_back(where: cst.CSTNode, owner: cst.CSTNode, old: str) -> bool:
    """`getattr(x, "isError", None) or getattr(x, "is_error", ...)` suits both SDKs as it stands."""
    match where, tree.parent(where):
        case cst.Call(args=[_, _, default]), cst.BooleanOperation(operator=cst.Or(), right=cst.Call(args=[_, _, _])):
            code = re.sub(r"\s", "", tree.code(tree.parent(where) or where)).replace("'", '"')
            reads_new = f'getattr({tree.code(owner)},"{renamed_fields()[old]}",' in code
            return reads_new and tree.code(default.value) in ("None", "False")
    return False


def _knows_both(where: cst.CSTNode, old: str) -> bool:
    code = tree.code(scopes.function_of(where) or tree.statement(where))
    return bool(re.search(rf"""[."']{renamed_fields()[old]}\b""", code))


def _hit(where: cst.CSTNode, name: cst.CSTNode, old: str) -> Hit:
    return Hit(where, f"`{old}` is `{renamed_fields()[old]}` now", partial(_rename, name, old))


def _rename(name: cst.CSTNode, old: str, editor: Editor) -> None:
    editor.replace(name, tree.code(name).replace(old, renamed_fields()[old]))
