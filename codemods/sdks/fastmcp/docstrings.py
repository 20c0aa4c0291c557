"""Which docstrings `fastmcp` 4 takes apart, where an earlier version did not."""

import inspect
import re

import libcst as cst

from codemods.model.parts import Handler
from codemods.model.sight import is_in_sight
from codemods.model.usage import product_paths
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.sdks.fastmcp.handlers import functions_of
from codemods.syntax.memory import remembered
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


def may_be_cut(project: Project, handler: Handler) -> bool:
    """A function that is not known may be in any module."""
    if not is_in_sight(project, handler):
        docstrings = _samples(project)
    else:
        docstrings = [each.get_docstring() or "" for each in functions_of(project, handler)]
    return any(_is_cut(project, handler, each) for each in docstrings)


@remembered
def _samples(project: Project) -> list[str]:
    """Of all the project's docstrings, one that describes parameters and one that has only other sections."""
    texts = (project.files[each].decode(errors="replace") for each in product_paths(project, '"""'))
    docstrings = (inspect.cleandoc(each) for text in texts for each in text.split('"""')[1::2] if "\n" in each)
    return [
        *{bool(_DESCRIBES_PARAMETERS.search(each)): each for each in docstrings if _HAS_SECTION.search(each)}.values()
    ]


def _is_cut(project: Project, handler: Handler, docstring: str) -> bool:
    if _DESCRIBES_PARAMETERS.search(docstring):
        return was_whole(project, handler.method)
    return bool(_HAS_SECTION.search(docstring)) and not handler.option("description")
