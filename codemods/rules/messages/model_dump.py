"""`model_dump()` on an SDK model gives snake_case keys now.

It used to give the keys of the wire format, such as `inputSchema`. Nothing fails, but whatever reads the dict or the
JSON no longer finds them. The fix adds `by_alias=True`. One key differs from before: `meta` comes out as `_meta`.
"""

from collections.abc import Iterator
from functools import cache, partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_unported
from codemods.model.fields import models, renamed_fields
from codemods.rule import Hit, rule
from codemods.surface.tables import Hint, surface
from codemods.syntax import tree
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project


@rule("MCP109", "model-dump", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for attribute in project.attributes("model_dump", "model_dump_json", "dict", "json"):
        call = tree.call_of(attribute)
        if call is None or argument(call, "by_alias") or any(each.star for each in call.args):
            continue
        if attribute.attr.value in ("dict", "json") and not project.values(attribute.value):
            continue  # Too common a name to be worth parsing more modules for.
        if any(map(_has_camel_case, models(project, attribute.value))) and is_unported(project, call):
            yield Hit(call, f"`{attribute.attr.value}()` gives snake_case keys now", partial(_by_alias, call))


def _by_alias(call: cst.Call, editor: Editor) -> None:
    editor.add_argument(call, "by_alias=True")
    for selection in filter(None, (argument(call, "include"), argument(call, "exclude"))):
        for text in tree.inside(selection, cst.SimpleString):
            if new := renamed_fields().get(old := str(text.evaluated_value)):
                editor.replace(text, text.value.replace(old, new))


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
