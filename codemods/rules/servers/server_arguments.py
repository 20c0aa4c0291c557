"""The low-level `Server` takes only its name by position.

`Server("name", "1.0")` raises `TypeError`, and `run()` no longer takes `stateless`. The fix names the arguments.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.rewrites import give_by_keyword, remove
from codemods.model.classes import LOW_LEVEL
from codemods.rule import Hit, rule
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_POSITIONAL = ("version", "instructions", "website_url", "icons", "lifespan")


@rule("MCP302", "server-arguments", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in [*project.calls_to(LOW_LEVEL), *project.method_calls(LOW_LEVEL, "__init__")]:
        is_own = any(isinstance(each, cst.FunctionDef) for each in project.definitions(call.func))
        for each, keyword in zip(() if is_own else call.args[1:], _POSITIONAL, strict=False):
            if not each.keyword and not each.star:
                yield Hit(each, f"`{keyword}` has to be passed by keyword now", partial(give_by_keyword, each, keyword))
    for call in project.method_calls(LOW_LEVEL, "run"):
        if (stateless := argument(call, "stateless")) and project.constant(stateless.value) is False:
            yield Hit(stateless, "`run()` no longer takes `stateless`", partial(remove, stateless))
