"""`fastmcp` 4 cuts a tool's or a prompt's description off at the first section of its docstring.

The model no longer reads `Returns:`, `Example:` or `Note:`, nor anything after them, and what `Args:` says moves into
the parameters' schemas. Releases before 3.2.4 sent the whole docstring. Later ones of 3.x did so unless it described
parameters.

The fix adds a transform from the project's `mcp_support.py`, which sends what was sent before. Delete it if you prefer
the short descriptions. Code that reads a `Tool.from_function()` for itself gets the same from `with_whole_docstring()`,
and in 2.x `with_open_schema()` takes the new `additionalProperties` out of its `parameters`.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import starmap

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.flow import reads_of
from codemods.model.parts import Handler
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.docstrings import may_be_cut, was_whole
from codemods.sdks.fastmcp.generation import came_from
from codemods.sdks.fastmcp.handlers import old_handlers
from codemods.sdks.fastmcp.servers import lacking, owners_of
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project


@rule("MCP512", "docstring", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    needs: dict[str, list[Handler]] = defaultdict(list)
    for handler in old_handlers(project, "tool", "prompt"):
        is_whole, wrappers = was_whole(project, handler.method), []
        if may_be_cut(project, handler):
            needs[f"Whole{handler.kind.title()}Docstrings" if is_whole else "UncutDocstrings"].append(handler)
            wrappers += ["with_whole_docstring"] if is_whole else []
        wrappers += ["with_open_schema"] if came_from(project, handler.method) == 2 else []
        if wrappers and handler.kind == "tool" and handler.call and _is_read(handler.call):
            yield Hit(handler.method, "This tool is described differently now", partial(_wrap, handler.call, wrappers))
    for part, handlers in needs.items():
        kinds = " and ".join(sorted({f"{each.kind}s" for each in handlers}))
        message = f"The docstrings of this server's {kinds} are now cut off at their first section"
        yield from starmap(Hit, lacking(project, part, owners_of(project, handlers), message))


def _is_read(made: cst.Call) -> bool:
    readers = (each for each in map(tree.parent, reads_of(made)) if isinstance(each, cst.Attribute))
    is_described = any(each.attr.value in ("parameters", "description", "to_mcp_tool") for each in readers)
    return is_described and last_name(made.func) == "from_function"


def _wrap(made: cst.Call, wrappers: list[str], editor: Editor) -> None:
    opening = "".join(f"{editor.name(f'mcp_support.{each}', made)}(" for each in wrappers)
    editor.replace(made, opening + editor.text(made) + ")" * len(wrappers))
