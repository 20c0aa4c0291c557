"""`fastmcp` 4 cuts a tool's or a prompt's description off at the first section of its docstring.

The model no longer reads `Returns:`, `Example:` or `Note:`, nor anything after them. Releases before 3.2.4 sent the
whole docstring. Later ones of 3.x did so unless it described parameters.

The fix adds the middleware `WholeDocstrings` from the project's `mcp_support.py`, which sends what was sent before.
Delete it if you prefer the short descriptions.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_test
from codemods.model.parts import Handler
from codemods.model.versions import is_held_before
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import generation
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.fastmcp.servers import can_follow, follow, has, servers_of
from codemods.syntax.project import Project

_MIDDLEWARE = "mcp_support.WholeDocstrings"
_FIRST_TO_PARSE = "3.2.4"
_PARAMETERS = r"args|arguments|params|parameters"
_OTHERS = (
    r"(?:keyword|other|type) \w+|returns?|yields?|receives|raises?|exceptions|warns|examples?|notes?|warnings?"
    r"|functions|methods|classes|modules|attention|caution|danger|error|hint|important|references|see also|tip|todo"
    r"|attributes|deprecated"
)


def _heading(titles: str, fields: str) -> re.Pattern[str]:
    """A section in the style of Google, NumPy or Sphinx."""
    return re.compile(rf"(?im)^(?:{titles})(?::.*\n[ \t]+\S|[ \t]*\n-{{3,}})|^:(?:{fields})\b")


_DESCRIBES_PARAMETERS = _heading(_PARAMETERS, "param|parameter|arg|argument")
_HAS_SECTION = _heading(f"{_PARAMETERS}|{_OTHERS}", r"\w+")


@rule("MCP512", "docstring", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    seen: set[cst.Call] = set()
    for handler in handlers(project):
        if handler.kind == "resource" or handler.option("description") or is_test(project, handler.method):
            continue
        major = generation(project, handler.method)
        if major not in (2, 3):
            continue
        was_whole = major == 2 or is_held_before(project, handler.method, "fastmcp", _FIRST_TO_PARSE)
        if not any(_is_cut(each, was_whole) for each in _functions(project, handler)):
            continue
        servers = [each for each in servers_of(project, handler) if each not in seen]
        seen.update(servers)
        if waiting := [each for each in servers if can_follow(each) and not has(project, each, _MIDDLEWARE)]:
            message = "This server's descriptions now stop at the first section of each docstring"
            yield Hit(handler.method, message, partial(_restore, waiting, was_whole))


def _functions(project: Project, handler: Handler) -> list[cst.FunctionDef]:
    """Where a helper registers whatever it is given, any function near it may be meant."""
    if handler.function:
        return [handler.function]
    modules = (each for each in project.modules if not project.layout.is_test(each.path))
    return [each for module in modules for each in module.nodes(cst.FunctionDef)]


def _is_cut(function: cst.FunctionDef, was_whole: bool) -> bool:
    docstring = function.get_docstring() or ""
    return bool(_HAS_SECTION.search(docstring)) and (was_whole or not _DESCRIBES_PARAMETERS.search(docstring))


def _restore(servers: list[cst.Call], was_whole: bool, editor: Editor) -> None:
    for server in servers:
        options = "" if was_whole else "unless_parameters=True"
        follow(editor, server, f"add_middleware({editor.name(_MIDDLEWARE, server)}({options}))")
