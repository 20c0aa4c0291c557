"""A model is built with camelCase keywords.

`Tool(inputSchema=...)` still runs, but type checkers now know the field only as `input_schema`. The fix renames the
keywords, as part of a port. There is one finding for each file.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_unported
from codemods.model.fields import had_field, model_calls, renamed_fields
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.module import Module
from codemods.syntax.project import Project


@rule("MCP107", "field-keyword", "info", "safe")
def check(project: Project) -> Iterator[Hit]:
    found: dict[Module, list[cst.Name]] = defaultdict(list)
    for call, model in model_calls(project):
        keywords = (each.keyword for each in call.args if each.keyword and each.keyword.value in renamed_fields())
        found[tree.module_of(call)] += [each for each in keywords if had_field(model, each.value)]
    for names in (each for each in found.values() if each and is_unported(project, each[0])):
        first, more = names[0].value, f" (and {len(names) - 1} more in this file)" if names[1:] else ""
        yield Hit(names[0], f"`{first}=` is spelled `{renamed_fields()[first]}=` now{more}", partial(_rename, names))


def _rename(names: list[cst.Name], editor: Editor) -> None:
    for name in names:
        editor.replace(name, renamed_fields()[name.value])
