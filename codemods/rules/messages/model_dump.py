"""`model_dump()` on an SDK model gives snake_case keys now.

It used to give the keys of the wire format, such as `inputSchema`. Nothing fails, but whatever reads the dict or the
JSON no longer finds them. The fix adds `by_alias=True`. One key differs from before: `meta` comes out as `_meta`.

Models are followed into helpers that do not name their types. `dict(model)`, `vars(model)` and `model.__dict__` change
in the same way, and are reported.
"""

from collections.abc import Iterator
from functools import cache, partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_unknown, is_unported, was_legacy
from codemods.model.escapes import reached_modules, reaching
from codemods.model.fields import PECULIAR, had_field, is_own_field, renamed_fields
from codemods.model.flow import reads_of
from codemods.model.usage import body_around
from codemods.rule import Hit, rule
from codemods.surface.tables import Hint, surface
from codemods.syntax import tree
from codemods.syntax.nodes import argument, dotted, string_value
from codemods.syntax.project import Project
from codemods.syntax.scopes import bindings
from codemods.syntax.values import Instance


@rule("MCP109", "model-dump", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    modules = reached_modules(project)
    for method in project.attributes_in(modules, "model_dump", "model_dump_json", "dict", "json"):
        call = tree.call_of(method)
        if call is None or argument(call, "by_alias") or any(each.star for each in call.args):
            continue
        is_model = any(map(_has_camel_case, reaching(project, method.value))) or _is_read_as_model(project, method)
        if is_model and is_unported(project, call):
            yield Hit(call, f"`{method.attr.value}()` gives snake_case keys now", partial(_by_alias, call, method))
    near = (each for module in modules for each in module.near(cst.Call, r"(?:dict|vars)\s*\("))
    calls = (each for each in near if dotted(each.func) in ("dict", "vars"))
    shallow = [(each, each.args[0].value) for each in calls if each.args and not each.args[0].keyword]
    for where, value in [*shallow, *((each, each.value) for each in project.attributes_in(modules, "__dict__"))]:
        names = [old for model in reaching(project, value) for old in renamed_fields() if had_field(model, old)]
        around = body_around(where) if names else ""
        is_fallback = "model_dump" in around
        if names and not is_fallback and (any(each in around for each in names) or was_legacy(project, where)):
            remedy = "Use `model_dump(by_alias=True)`."
            yield Hit(where, f"This has `{renamed_fields()[names[0]]}` now, and no `{names[0]}`", remedy=remedy)


def _is_read_as_model(project: Project, method: cst.Attribute) -> bool:
    """Whether the dump of an unknown object is asked for a key of the protocol's, or compared with one."""
    if method.attr.value != "model_dump" or not is_unknown(project, method.value):
        return False
    for read in reads_of(tree.call_of(method) or method):
        user = tree.parent(read)
        user = tree.parent(user) if isinstance(user, cst.Attribute | cst.ComparisonTarget) else user
        keys = (
            tree.inside(user, cst.SimpleString) if isinstance(user, cst.Subscript | cst.Call | cst.Comparison) else ()
        )
        if any(each in PECULIAR and not is_own_field(project, each) for each in map(string_value, keys) if each):
            return True
    return False


def _by_alias(call: cst.Call, method: cst.Attribute, editor: Editor) -> None:
    """A helper may also be handed the project's own models, whose aliases it has to go on ignoring."""
    project, owner = editor.project, method.value
    is_shared = isinstance(owner, cst.Name) and not _is_declared(project, owner)
    if is_shared and project.matching(rb"alias(?<!by_alias)(?:_generator)?\s*="):
        test = editor.name("mcp_support.is_protocol_model", call)
        editor.add_argument(call, f"by_alias={test}({tree.code(owner)}) or None")
    else:
        editor.add_argument(call, "by_alias=True")
    for selection in filter(None, (argument(call, "include"), argument(call, "exclude"))):
        for text in tree.inside(selection, cst.SimpleString):
            if new := renamed_fields().get(old := str(text.evaluated_value)):
                editor.replace(text, text.value.replace(old, new))


def _is_declared(project: Project, name: cst.Name) -> bool:
    values = project.values(name)
    is_model = all(isinstance(each, Instance) and str(each.cls).startswith("mcp.types.") for each in values)
    is_open = any(isinstance(each, cst.Param) and not each.annotation for each in map(tree.parent, bindings(name)))
    return bool(values) and is_model and not is_open


@cache
def _has_camel_case(model: str) -> bool:
    reached = [model]
    for cls in reached:
        for name, hint in (each for entry in surface("mcp1").lineage(cls) for each in entry.get("fields", {}).items()):
            if name in renamed_fields():
                return True
            reached += [each for each in _names(hint) if each not in reached]
    return False


def _names(hint: Hint) -> Iterator[str]:
    for name, *arguments in hint:
        yield name
        yield from (each for inner in arguments for each in _names(inner))
