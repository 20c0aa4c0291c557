"""`fastmcp` 2 ran a plain `def` tool on the event loop. It now runs on a worker thread, at the same time as others.

A SQLite connection refuses that, a counter loses updates, and `asyncio.get_running_loop()` raises. The fix passes
`run_in_thread=False`. Take it out again from a tool that is safe on a thread and would block the server.

This applies where the manifest, the lock file or the code shows that the project runs on 2.x. 3.x used threads already.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import STANDALONE
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import ran_on_the_loop
from codemods.sdks.fastmcp.generation import importers
from codemods.sdks.fastmcp.handlers import handlers
from codemods.sdks.install import add_option
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project

_OPTION = "run_in_thread=False"
_MESSAGE = "A plain `def` tool now runs on a thread, at the same time as others"


@rule("MCP510", "threaded-tool", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in handlers(project):
        if handler.kind != "tool" or handler.option("run_in_thread"):
            continue
        overrides = [each for each in project.definitions(handler.method) if isinstance(each, cst.FunctionDef)]
        if not all(each.params.star_kwarg for each in overrides):
            continue  # the option goes into the override's own call
        if ran_on_the_loop(project, handler.method, handler.function):
            yield Hit(handler.method, _MESSAGE, partial(add_option, handler, _OPTION))
    for server in project.calls_to(STANDALONE) if importers(project) else ():
        tools = argument(server, "tools")
        for element in tools.value.elements if tools and isinstance(tools.value, cst.List | cst.Tuple) else ():
            functions = [each for each in project.definitions(element.value) if isinstance(each, cst.FunctionDef)]
            if any(not each.decorators and ran_on_the_loop(project, server, each) for each in functions):
                yield Hit(element.value, _MESSAGE, partial(_make_tool, element.value))


def _make_tool(function: cst.BaseExpression, editor: Editor) -> None:
    tool = editor.name("fastmcp.tools.Tool", function)
    editor.replace(function, f"{tool}.from_function({editor.text(function)}, {_OPTION})")
