"""What `InitializationOptions` says reaches only clients that shake hands.

A client of 2026-07-28 reads the name, version, instructions and capabilities from the `Server` itself, so a version
that is given only in the options silently disappears. The fix copies the options to the server before it runs.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import LOW_LEVEL, is_unported
from codemods.rule import Hit, rule
from codemods.syntax import tree
from codemods.syntax.nodes import argument, dotted, last_name
from codemods.syntax.project import Project

_OPTIONS = "mcp.server.InitializationOptions"
_WRAPPERS = ("mcp_support.announce", "mcp_support.advertise_experimental")


@rule("MCP305", "initialization-options", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for run in project.method_calls(LOW_LEVEL, "run"):
        passed = argument(run, "initialization_options", 2) or next(iter(run.args[1:2]), None)
        if passed is None or not isinstance(run.func, cst.Attribute) or not is_unported(project, run):
            continue
        options, server = passed.value, run.func.value
        if not dotted(server) or (isinstance(options, cst.Call) and project.refers_to(options.func, *_WRAPPERS)):
            continue
        made = [*project.origins(options, _OPTIONS), *(e for e in project.sources(options) if isinstance(e, cst.Call))]
        wrappers = [_WRAPPERS[0]] if any(project.refers_to(each.func, _OPTIONS) for each in made) else []
        wrappers += [_WRAPPERS[1]] if any(_has_experimental(each) for each in made) else []
        if wrappers:
            message = "These options do not reach clients of 2026-07-28"
            yield Hit(options, message, partial(_apply, server, options, wrappers))


def _has_experimental(options: cst.Call) -> bool:
    makers = ("get_capabilities", "create_initialization_options")
    calls = [each for each in tree.inside(options, cst.Call) if last_name(each.func) in makers]
    given = filter(None, (argument(call, "experimental_capabilities", 1) for call in calls))
    return any(tree.code(each.value) not in ("{}", "None") for each in given)


def _apply(server: cst.CSTNode, options: cst.CSTNode, wrappers: list[str], editor: Editor) -> None:
    code = editor.text(options)
    for wrapper in wrappers:
        code = f"{editor.name(wrapper, options)}({tree.code(server)}, {code})"
    editor.replace(options, code)
