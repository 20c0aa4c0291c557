"""Which docstrings `fastmcp` 4 takes apart, where an earlier version did not."""

import re

import libcst as cst

from codemods.model.parts import Handler
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.syntax.project import Project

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


def was_whole(project: Project, node: cst.CSTNode) -> bool:
    """Whether the project's version sent every docstring as it is."""
    return came_from(project, node) == 2 or ran_before(project, node, _FIRST_TO_PARSE)


def is_cut(project: Project, handler: Handler, function: cst.FunctionDef) -> bool:
    docstring = function.get_docstring() or ""
    if _DESCRIBES_PARAMETERS.search(docstring):
        return was_whole(project, handler.method)
    return bool(_HAS_SECTION.search(docstring)) and not handler.option("description")
