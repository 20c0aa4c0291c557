"""`fastmcp`'s key in a component's `_meta` is `fastmcp` now, no longer `_fastmcp`.

Code that reads tags from the old key finds none, so a filter built on them lets everything through, or nothing. The fix
changes the key. Code that tries both keys is left alone.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.rewrites import replace
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import importers
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project

_NEW_KEY = re.compile(r"""["']fastmcp["']""")


@rule("MCP515", "meta-key", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for module in project.matching(rb"""_fastmcp["']""") if importers(project) else ():
        for key in module.holding(cst.SimpleString, "_fastmcp"):
            statement = tree.statement(key)
            is_meta = string_value(key) == "_fastmcp" and "meta" in tree.code(statement).lower()
            if is_meta and not _NEW_KEY.search(tree.code(scopes.function_of(key) or statement)):
                fix = partial(replace, key, key.value.replace("_fastmcp", "fastmcp"))
                yield Hit(key, "The key `_fastmcp` is `fastmcp` now", fix)
