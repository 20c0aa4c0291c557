"""`fastmcp` 4 cuts a tool's or a prompt's description off at the first section of its docstring.

The model no longer reads `Returns:`, `Example:` or `Note:`, nor anything after them, and what `Args:` says moves into
the parameters' schemas. Releases before 3.2.4 sent the whole docstring. Later ones of 3.x did so unless it described
parameters.

The fix adds a transform from the project's `mcp_support.py`, which sends what was sent before. Delete it if you prefer
the short descriptions. Code that reads a `Tool.from_function()` for itself gets the same from `with_whole_docstring()`,
and in 2.x `with_open_schema()` takes the new `additionalProperties` out of its `parameters`. `OpenSchemas` does
that for code that reads the tools of its server.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import starmap

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import seems
from codemods.model.parts import Handler
from codemods.model.usage import in_product, product_paths
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.docstrings import may_be_cut, was_whole
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.handlers import old_handlers
from codemods.sdks.fastmcp.objects import SHOWS_SCHEMA, TOOL, members_read
from codemods.sdks.fastmcp.servers import lacking, owners_of
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_LISTS_TOOLS = re.compile(r"\.(?:get_tools?\(|_tool_manager\b)")


@rule("MCP512", "docstring", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    needs: dict[str, list[Handler]] = defaultdict(list)
    for handler in old_handlers(project, "tool", "prompt"):
        is_whole, wrappers = was_whole(project, handler.method), []
        if last_name(handler.method) != f"Function{handler.kind.title()}" and may_be_cut(project, handler):
            needs[f"Whole{handler.kind.title()}Docstrings" if is_whole else "UncutDocstrings"].append(handler)
            wrappers += ["with_whole_docstring"] if is_whole else []
        wrappers += ["with_open_schema"] if came_from(project, handler.method) == 2 else []
        if wrappers and handler.kind == "tool" and handler.call and _is_read(handler.call):
            yield Hit(handler.method, "This tool is described differently now", partial(_wrap, handler.call, wrappers))
    for part, handlers in needs.items():
        kinds = " and ".join(sorted({f"{each.kind}s" for each in handlers}))
        message = f"The docstrings of this server's {kinds} are now cut off at their first section"
        yield from starmap(Hit, lacking(project, part, owners_of(project, handlers), message))
    tools = (each for each in old_handlers(project, "tool") if came_from(project, each.method) == 2)
    if _reads_listed_schemas(project):
        message = "The schemas that this project reads from its server's tools now have `additionalProperties`"
        yield from starmap(Hit, lacking(project, "OpenSchemas", owners_of(project, tools), message))


def _reads_listed_schemas(project: Project) -> bool:
    """Code that names the key sets it or allows for it, and would be overruled."""
    found = in_product(project, project.attributes(*SHOWS_SCHEMA)) if importers(project) else []
    tools = (each for each in found if seems(project, each.value, "^(?!.*sig).", *TOOL))
    is_read = any(_LISTS_TOOLS.search(tree.module_of(each).text) for each in tools)
    return is_read and not product_paths(project, "additionalProperties")


def _is_read(made: cst.Call) -> bool:
    return last_name(made.func) == "from_function" and bool({"description", *SHOWS_SCHEMA} & members_read(made))


def _wrap(made: cst.Call, wrappers: list[str], editor: Editor) -> None:
    opening = "".join(f"{editor.name(f'mcp_support.{each}', made)}(" for each in wrappers)
    editor.replace(made, opening + editor.text(made) + ")" * len(wrappers))
