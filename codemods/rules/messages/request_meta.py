"""A request's `meta` is a dict now.

`ctx.meta.progressToken` raises `AttributeError`, and with `getattr` it silently gives None, so progress reports stop.
The fix reads `ctx.meta.get("progress_token")`. Other keys keep their spelling.
"""

import json
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import REQUEST_CONTEXT, is_a, is_test, is_unknown, is_unported, mock_keywords
from codemods.model.fields import models
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project

_TOKEN = "progressToken"
_BY_NAME = ("getattr", "hasattr", "setattr")
_READS_META = r"(?i)meta\w*[\s)\\]*[.\[#]"
_MESSAGE = "A request's `meta` is a dict now"


@rule("MCP112", "request-meta", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    outside = project.mentioning(f".{_TOKEN}", f', "{_TOKEN}"', f", '{_TOKEN}'") if project.modules else []
    for module in dict.fromkeys([*project.modules, *outside]):
        if "meta" not in module.text:
            continue
        for attribute in module.near(cst.Attribute, _READS_META):
            key = attribute.attr.value
            if not hasattr(dict, key) and _is_meta(project, attribute.value, key):
                yield _attribute_hit(project, attribute)
        for call in filter(None, (tree.call_of(each) for name in _BY_NAME for each in module.names(name))):
            key = (string_value(call.args[1].value) if len(call.args) > 1 else "") or ""
            if key and is_unported(project, call) and _is_meta(project, call.args[0].value, key):
                yield Hit(call, _MESSAGE, partial(_look_up, call, key))
    for keyword in mock_keywords(project, _TOKEN) if project.modules else ():
        mock = tree.parent(keyword)
        if isinstance(mock, cst.Call) and len(mock.args) == 1 and is_unported(project, mock):
            yield Hit(mock, _MESSAGE, partial(_as_dict, mock, keyword.value))
    for attribute in project.attributes("Meta"):
        made = tree.call_of(attribute)
        if made and project.refers_to(attribute.value, "mcp.types.RequestParams"):
            yield Hit(made, _MESSAGE, partial(_construct, made))


def _is_meta(project: Project, node: cst.CSTNode, key: str) -> bool:
    if "meta" not in last_name(node).lower():
        return False
    holders = [each.value for each in _behind(node) if isinstance(each, cst.Attribute)]
    if any(is_a(project, each, *REQUEST_CONTEXT, "mcp.types.RequestParams") for each in holders):
        return True
    if key != _TOKEN or not is_unported(project, node):
        return False
    return is_unknown(project, node) or any(each.endswith("Meta") for each in models(project, node))


def _behind(node: cst.CSTNode) -> list[cst.CSTNode | None]:
    found = [*map(scopes.assigned, scopes.bindings(node))] if isinstance(node, cst.Name) else [node]
    return [each for each in found if last_name(each) == "meta"]


def _key(name: str) -> str:
    return json.dumps("progress_token" if name == _TOKEN else name)


def _attribute_hit(project: Project, attribute: cst.Attribute) -> Hit:
    name, value = attribute.attr.value, scopes.assigned(attribute)

    def fix(editor: Editor) -> None:
        meta = editor.text(attribute.value)
        if value and is_test(project, attribute):  # a mock, whose `meta` takes no items
            editor.replace(attribute, meta)
            editor.replace(value, f"{{{_key(name)}: {editor.text(value)}}}")
        elif value:
            editor.replace(attribute, f"{meta}[{_key(name)}]")
        elif name == "model_extra":
            editor.replace(attribute, meta)
        elif name == "model_dump":
            editor.replace(tree.call_of(attribute) or attribute, f"dict({meta})")
        else:
            editor.replace(attribute, f"{meta}.get({_key(name)})")

    return Hit(attribute, _MESSAGE, fix)


def _look_up(call: cst.Call, name: str, editor: Editor) -> None:
    meta, key = f"({editor.text(call.args[0].value)} or {{}})", _key(name)
    if last_name(call.func) == "setattr":
        editor.replace(call, f"{editor.text(call.args[0].value)}.update({{{key}: {editor.text(call.args[2].value)}}})")
        return
    default = [editor.text(each.value) for each in call.args[2:] if last_name(each.value) != "None"]
    is_test_for = last_name(call.func) == "hasattr"
    editor.replace(call, f"({key} in {meta})" if is_test_for else f"{meta}.get({', '.join([key, *default])})")


def _as_dict(mock: cst.Call, token: cst.CSTNode, editor: Editor) -> None:
    editor.replace(mock, f"{{{_key(_TOKEN)}: {editor.text(token)}}}")


def _construct(call: cst.Call, editor: Editor) -> None:
    entries = [
        f"{_key(each.keyword.value)}: {editor.text(each.value)}" if each.keyword else f"**{editor.operand(each.value)}"
        for each in call.args
    ]
    editor.replace(call, f"{{{', '.join(entries)}}}")
