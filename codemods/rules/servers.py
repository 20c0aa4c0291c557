"""Finding the servers that a piece of code runs in, and setting something up on them."""

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.syntax import dotted
from codemods.rules.classes import is_test


def servers_for(project: Project, node: cst.CSTNode, *classes: str) -> list[cst.Call]:
    """The constructor calls of the servers whose handlers may run a node.

    Those that a decorator around the node names, if it is only ever run that way; else all in its project.
    """
    for function in (each for each in project.ancestors(node) if isinstance(each, cst.FunctionDef)):
        decorators = [each.decorator for each in function.decorators]
        owners = [each.func if isinstance(each, cst.Call) else each for each in decorators]
        made = [
            call for each in owners if isinstance(each, cst.Attribute) for call in project.origins(each.value, *classes)
        ]
        if made and not project.mentions(function):
            return made
    module, everywhere = project.module_of(node), project.constructions(*classes)
    if is_test(project, node):
        return [call for call in everywhere if project.module_of(call) is module]
    product = [call for call in everywhere if not is_test(project, call)]
    home = project.layout.project_of(module.path)
    return [call for call in product if project.layout.project_of(project.module_of(call).path) == home] or product


def variable_of(project: Project, construction: cst.Call) -> str:
    """The name that a new server is assigned to on a line of its own; otherwise the empty string."""
    parent = project.parent(construction)
    line = parent and project.parent(parent)
    if not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1:
        return ""
    if isinstance(parent, cst.Assign):
        return dotted(parent.targets[0].target)
    return dotted(parent.target) if isinstance(parent, cst.AnnAssign) else ""


def can_set_up(project: Project, construction: cst.Call) -> bool:
    parent = project.parent(construction)
    is_returned = isinstance(parent, cst.Return) and isinstance(project.parent(parent), cst.SimpleStatementLine)
    return is_returned or bool(variable_of(project, construction))


def set_up(editor: Editor, construction: cst.Call, function: str) -> None:
    """Passes a server to the function with this dotted name, as soon as it exists. See `can_set_up`."""
    project, spelling = editor.project, editor.name(function, construction)
    if name := variable_of(project, construction):
        editor.insert_after(construction, f"{spelling}({name})")
        return
    name = "server"
    while project.lookup(name, construction):
        name = f"new_{name}"
    returned = project.parent(construction)
    assert returned
    editor.replace(returned, f"{name} = {editor.text(construction)}")
    editor.insert_after(construction, f"{spelling}({name})")
    editor.insert_after(construction, f"return {name}", last=True)


def passed_to(project: Project, construction: cst.Call, *functions: str) -> bool:
    """Whether a server is the first argument of a call to one of these."""
    arguments = [call.args[0].value for call in project.calls_to(*functions) if call.args]
    return any(is_same_server(project, each, construction) for each in arguments)


def is_same_server(project: Project, node: cst.CSTNode, construction: cst.Call) -> bool:
    made = (getattr(each, "origin", None) for each in project.values(node))
    if project.contains(node, construction) or any(each is construction for each in made):
        return True
    is_beside = project.scope_of(node) is project.scope_of(construction)
    return is_beside and dotted(node) == variable_of(project, construction) != ""
