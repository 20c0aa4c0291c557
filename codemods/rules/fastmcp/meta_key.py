"""`fastmcp`'s key in a component's `_meta` is `fastmcp` now, no longer `_fastmcp`.

Code that reads tags from the old key finds none, so a filter built on them lets everything through, or nothing. The fix
changes the key. Code that tries both keys is left alone.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.project import Project
from codemods.project.syntax import string_value
from codemods.rule import Hit, rule
from codemods.rules.fastmcp.generation import importers
from codemods.rules.rewrites import replace

_NEW_KEY = re.compile(r"""["']fastmcp["']""")


@rule("MCP515", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for module in project.matching(rb"""_fastmcp["']""") if importers(project) else ():
        for key in (each for each in module.nodes(cst.SimpleString) if "_fastmcp" in each.value):
            statement = project.statement(key)
            is_meta = string_value(key) == "_fastmcp" and "meta" in project.code(statement).lower()
            if is_meta and not _NEW_KEY.search(project.code(project.function_of(key) or statement)):
                fix = partial(replace, key, key.value.replace("_fastmcp", "fastmcp"))
                yield Hit(key, "The key `_fastmcp` is `fastmcp` now", fix)
