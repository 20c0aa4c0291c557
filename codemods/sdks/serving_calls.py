"""HTTP settings passed where the new SDK takes them, for a server whose every way of being served is in sight."""

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import FASTMCP, HIGH_LEVEL
from codemods.model.usage import in_product
from codemods.surface.tables import surface
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, dotted, last_name
from codemods.syntax.project import Project

_RUNNERS = {"sse": "run_sse_async", "streamable-http": "run_streamable_http_async"}
_METHODS = ("sse_app", "streamable_http_app", *_RUNNERS.values())
_SERVING = rf"""\.(?:{"|".join(_METHODS)})\b|(?:run|with)\([^)]*["'](?:sse|streamable-http)["']""".encode()
_COMPUTED = ("host", "port", "transport_security", "sse_path", "message_path", "streamable_http_path")
"""The others must be literals, as the old SDK would have converted a text such as "true"."""


def can_move(project: Project, construction: cst.Call, given: dict[cst.Arg, str]) -> bool:
    module, calls = tree.module_of(construction), _serving(project)
    is_plain = isinstance(scopes.scope_of(construction), cst.Module) and not any(
        each.star for each in construction.args
    )
    is_near = all(tree.module_of(each) is module and tree.span(each) > tree.span(construction) for each in calls)
    if not (calls and is_plain and is_near) or project.matching(_SERVING) != [module]:
        return False
    is_typed = all(_is_literal(each.value) or keyword in _COMPUTED for each, keyword in given.items())
    return is_typed and not any(module.names(f"HTTP_{keyword.upper()}") for keyword in given.values())


def move(construction: cst.Call, given: dict[cst.Arg, str], editor: Editor) -> None:
    """A value that is not a literal gets a name, so that it is worked out when it was before."""
    for each, keyword in given.items():
        editor.remove(each)
        takers = [call for call, taken in _serving(editor.project).items() if keyword in taken]
        code = tree.code(each.value)
        if takers and not _is_literal(each.value):
            form = "int({})" if keyword == "port" and not code.startswith("int(") else "{}"
            code = f"HTTP_{keyword.upper()}"
            editor.insert_before(construction, f"{code} = {form.format(editor.text(each.value))}")
        for call in takers:
            editor.add_argument(call, f"{keyword}={code}")


def are_only_notes(project: Project, uses: list[cst.Attribute]) -> bool:
    """Whether these uses of `settings` never reached the SDK, as where the project runs the apps itself."""
    calls = _serving(project)
    others = (each for each in uses if each.attr.value not in ("host", "port"))
    is_noted = all(
        each.attr.value in ("sse_path", "streamable_http_path") and not scopes.assigned(each) for each in others
    )
    return is_noted and bool(calls) and not any("port" in taken for taken in calls.values())


def _is_literal(value: cst.BaseExpression) -> bool:
    is_text = isinstance(value, cst.SimpleString) and not value.raw_value.isdigit()
    return is_text or isinstance(value, cst.Integer | cst.Float) or dotted(value) in ("True", "False", "None")


@remembered
def _serving(project: Project) -> dict[cst.Call, list[str]]:
    """Empty if a method is passed on uncalled, or a transport is not written out."""
    found = {}
    for method in in_product(project, project.attributes("run", *_METHODS)):
        name, call = last_name(method), tree.call_of(method)
        if name == "run" and not project.is_instance(method.value, FASTMCP):
            continue
        if call is None or not project.is_instance(method.value, FASTMCP) or any(each.star for each in call.args):
            return {}
        if name == "run":
            transport = project.constant(given.value) if (given := argument(call, "transport", 0)) else "stdio"
            if transport == "stdio":
                continue
            name = _RUNNERS.get(str(transport), "")
        if not (signature := surface("mcp2").method(HIGH_LEVEL[1], name)):
            return {}
        found[call] = signature.parameters
    return found
