"""Lifting a tool's question into a resolver, which keeps no state between rounds."""

from dataclasses import dataclass

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.lines import start_with_comments
from codemods.editing.patches import GAP
from codemods.model.classes import CONTEXT, HIGH_LEVEL
from codemods.model.effects import outermost_frame
from codemods.model.library import Does
from codemods.model.ownership import REQUEST
from codemods.sdks.questions import Asker
from codemods.syntax import scopes, tree
from codemods.syntax.module import Span
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project


@dataclass(frozen=True)
class Lift:
    tool: cst.FunctionDef
    call: cst.Call
    assignment: cst.Assign
    answer: str
    preparation: list[cst.Assign]
    """The assignments before the question that it depends on."""


def plan(project: Project, asker: Asker) -> Lift | None:
    """None unless a tool always asks first, and changes nothing: a resolver's state can be sent twice."""
    tool, call = asker.function, asker.questions[0].call
    assignment = tree.parent(tree.parent(call) or call)
    if not isinstance(assignment, cst.Assign) or not _is_plain_tool(project, tool) or asker.obstacle or asker.steps:
        return None
    line, target = tree.statement(call), assignment.targets[0].target
    if tree.parent(line) is not tool.body or len(tool.body.body) < 2 or not _is_liftable_call(project, call):
        return None
    if not isinstance(target, cst.Name) or assignment.targets[1:] or scopes.lookup(target.value, target) != [target]:
        return None
    earlier = [*tool.body.body[tool.get_docstring() is not None : [*tool.body.body].index(line)]]
    steps = [each.body[0] for each in earlier if isinstance(each, cst.SimpleStatementLine) and len(each.body) == 1]
    assignments = [
        each for each in steps if isinstance(each, cst.Assign) and isinstance(each.targets[0].target, cst.Name)
    ]
    frame, parts = outermost_frame(project, frozenset([call])).enter(tool), [*assignments, *call.args]
    if len(assignments) != len(earlier) or frame.does(tool.body) & Does.ACTS or any(map(frame.does, parts)):
        return None
    names = (each for part in parts for each in tree.inside(part, cst.Name))
    if any(frame.value(each) == REQUEST for each in names) or any(tree.inside(each, cst.Await) for each in parts):
        return None
    schema = scopes.lookup(_schema(call).partition(".")[0], tool)
    if not schema or tree.span(schema[-1]).start > tree.span(tool).start or scopes.lookup(_resolver_name(tool), tool):
        return None
    needed = _reads(*call.args)
    preparation: list[cst.Assign] = []
    for each in reversed(assignments):
        if last_name(each.targets[0].target) in needed:
            needed |= _reads(each.value)
            preparation.insert(0, each)
    is_short = not any("\n" in tree.code(each) for each in preparation)
    return Lift(tool, call, assignment, target.value, preparation) if is_short else None


def _is_plain_tool(project: Project, tool: cst.FunctionDef) -> bool:
    """A module's tool that only the SDK calls. Annotations in a closure could not name its resolver."""
    decorator = tool.decorators[0].decorator if len(tool.decorators) == 1 else None
    method = decorator.func if isinstance(decorator, cst.Call) else None
    if not isinstance(method, cst.Attribute) or method.attr.value != "tool":
        return False
    has_stars = isinstance(tool.params.star_arg, cst.Param) or tool.params.star_kwarg or tool.params.posonly_params
    if has_stars or not isinstance(tree.parent(tool), cst.Module) or not parameters(tool):
        return False
    return project.is_instance(method.value, *HIGH_LEVEL) and not project.mentions(tool, anywhere=True)


def _is_liftable_call(project: Project, call: cst.Call) -> bool:
    is_elicit = isinstance(call.func, cst.Attribute) and project.is_instance(call.func.value, *CONTEXT)
    return is_elicit and last_name(call.func) == "elicit" and len(call.args) == 2 and bool(_schema(call))


def _schema(call: cst.Call) -> str:
    schema = argument(call, "schema", 1)
    return tree.code(schema.value) if schema and isinstance(schema.value, cst.Name | cst.Attribute) else ""


def _reads(*nodes: cst.CSTNode) -> set[str]:
    return {name.value for node in nodes for name in tree.inside(node, cst.Name) if scopes.is_use(name)}


def _resolver_name(tool: cst.FunctionDef) -> str:
    return f"ask_for_{tool.name.value.lstrip('_')}"


def lift(planned: Lift, editor: Editor) -> None:
    tool, call = planned.tool, planned.call

    def name(dotted: str) -> str:
        return editor.name(dotted, tool.decorators[0])

    marker = name("mcp.server.mcpserver.Elicit")
    returns, answer = f"{marker}[{_schema(call)}]", f"{name('mcp.server.mcpserver.ElicitationResult')}[{_schema(call)}]"
    read = _reads(*call.args, *(each.value for each in planned.preparation))
    taken = [each for each in parameters(tool) if each.name.value in read]
    signature = ", ".join(each.name.value + _annotation(each) for each in taken)
    arguments = editor.quote(Span(tree.span(call.func).end, tree.span(call).end))
    module, line = tree.module_of(tool), tree.statement(call)
    above = Span(start_with_comments(line), module.line_at(tree.span(line).start).start)
    comments = [each.strip() for each in module.text[slice(*above)].splitlines()]
    editor.replace_span(line, above, GAP)
    body = [*map(tree.code, planned.preparation), *comments, f"return {marker}{arguments}"]
    resolver = "\n    ".join([f"def {_resolver_name(tool)}({signature}) -> {returns}:", *body])
    editor.insert_at_line(module, start_with_comments(tool), f"{resolver}\n\n")
    resolve = f"{name('mcp.server.mcpserver.Resolve')}({_resolver_name(tool)})"
    parameter = f"{planned.answer}: {name('typing.Annotated')}[{answer}, {resolve}]"
    if context := _spent_context(planned):
        span = Span(tree.span(context.name).start, tree.span(context.annotation or context).end)
        editor.replace_span(context, span, parameter)
    else:
        editor.add_parameter(tool, parameter)
    editor.remove(planned.assignment)
    moved = [planned.assignment]
    for each in reversed(planned.preparation):
        target = each.targets[0].target
        uses = scopes.uses(target) if isinstance(target, cst.Name) else []
        if all(any(tree.contains(gone, use) for gone in moved) for use in uses):
            moved.append(each)
            editor.remove(each)


def _spent_context(planned: Lift) -> cst.Param | None:
    """The tool's `Context` parameter, if asking was all that it was for."""
    for each in parameters(planned.tool):
        uses = scopes.uses(each.name)
        if uses and not each.default and all(tree.contains(planned.call.func, use) for use in uses):
            return each
    return None


def _annotation(parameter: cst.Param) -> str:
    annotation = tree.code(parameter.annotation.annotation) if parameter.annotation else ""
    return f": {annotation}" if annotation and "\n" not in annotation and "(" not in annotation else ""
