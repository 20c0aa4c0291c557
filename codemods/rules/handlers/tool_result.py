"""`fastmcp` 4 checks less of what a tool takes and returns, and converts its result in another way.

The fix gives the server a part from the project's `mcp_support.py`, where a tool may need it.

| Change | Part |
|---|---|
| A result that breaks the output schema, such as an error message from a decorator, is a success | `CheckResults` |
| Aliases and a subclass's fields are dropped, NaN fails, and a date or an enum loses its quotes | `JsonResults` |
| A pydantic error in a tool gets "Error calling tool" before its text | `KeepModelErrors` |
| Arguments are not checked against the input schema, as in 2.10 to 2.12 and in strict mode | `CheckArguments` |
| Results have a schema and `structuredContent`, unlike before 2.10 | `TextResults` |
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import starmap

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import remove
from codemods.model.classes import is_test
from codemods.model.usage import in_product, product_paths
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.sdks.fastmcp.handlers import may_hold, old_handlers
from codemods.sdks.fastmcp.objects import hooks
from codemods.sdks.fastmcp.results import declared, may_break_schema, returns, returns_content, standard_typed_dicts
from codemods.sdks.fastmcp.servers import lacking, outermost, owners_of
from codemods.sdks.install import can_set_up
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

_PLAIN = {"str", "int", "bool", "None", "Optional", "Union", "list", "List", "dict", "Dict", "tuple", "Tuple", "set"}
_UNTYPED_ITEMS = re.compile(r"(?i)\b(?:list|dict|tuple|set)\b(?!\[)")
_VALIDATORS = ("TypeAdapter(", ".model_validate", "validate_assignment", "validate_call")
_MODEL = re.compile(rb"class (\w+)\((?:pydantic\.)?BaseModel")


@rule("MCP522", "tool-result", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    tools = old_handlers(project, "tool")
    early = [each for each in tools if ran_before(project, each.method, "2.10")]
    tools = [each for each in tools if each not in early]
    message = "Results now have a schema and `structuredContent`"
    yield from starmap(Hit, lacking(project, "TextResults", owners_of(project, early), message))
    bases = (base for each in early if each.function for base in standard_typed_dicts(project, each.function))
    for base in dict.fromkeys(bases):
        yield Hit(base, "A result's schema is now made, which fails for this on Python 3.11", partial(_extend, base))
    reshaped = (each for each in tools if may_hold(project, each, partial(_is_reshaped, project)))
    message = "Results lose their aliases and their subclasses' fields now, and NaN fails"
    yield from starmap(Hit, lacking(project, "JsonResults", owners_of(project, reshaped), message))
    is_replaced = any("ToolResult(" in tree.code(each) for each in in_product(project, hooks(project)))
    unchecked = (e for e in tools if is_replaced or may_hold(project, e, partial(may_break_schema, project, e)))
    message = "A result that breaks its tool's output schema is a success now"
    for server in outermost(project, dict.fromkeys(owners_of(project, unchecked))):
        arguments = "wrapped_too=True" if came_from(project, server) == 2 else ""
        yield from starmap(Hit, lacking(project, "CheckResults", [server], message, arguments))
    for server in dict.fromkeys(owners_of(project, tools)):
        strict, was_checked = argument(server, "strict_input_validation"), ran_before(project, server, "2.13")
        if not was_checked and _may_refuse_data(project):
            message = "The text of a pydantic error in a tool has changed"
            yield from starmap(Hit, lacking(project, "KeepModelErrors", [server], message))
        is_strict = strict is not None and project.constant(strict.value) is True
        if strict and is_strict and can_set_up(server) and not is_test(project, server):
            yield Hit(server.func, "Strict mode no longer goes by the input schema", partial(remove, strict))
        if is_strict or was_checked:
            message = "Arguments are no longer checked against the input schema"
            yield from starmap(Hit, lacking(project, "CheckArguments", [server], message))


def _extend(base: cst.BaseExpression, editor: Editor) -> None:
    alias = scopes.binder(scopes.bindings(base)[0]) if isinstance(base, cst.Name) else None
    if isinstance(alias, cst.ImportAlias):
        editor.move_import(alias, "typing_extensions.TypedDict", tree.code(base))
    else:
        editor.replace(base, editor.name("typing_extensions.TypedDict", base))


@remembered
def _may_refuse_data(project: Project) -> bool:
    """Whether the project's own code may raise a pydantic error. The SDK's check of the arguments does not count."""
    if product_paths(project, *_VALIDATORS):
        return True
    texts = [project.files[each] for each in product_paths(project, "BaseModel")]
    names = sorted({name.decode() for text in texts for name in _MODEL.findall(text)})
    modules = filter(None, map(project.load, product_paths(project, *names))) if names else ()
    mentions = (each for module in modules for name in module.among(names) for each in module.names(name))
    return not all(_takes_no_data(project, tree.reference(each)) for each in mentions)


def _takes_no_data(project: Project, model: cst.CSTNode) -> bool:
    parent = tree.parent(model)
    if isinstance(parent, cst.ClassDef):
        return not re.search(r"\b(?:cls|__class__|type\(self\))\(", tree.code(parent))
    if call := tree.call_of(model):
        return all(project.constant(each.value) is not None for each in call.args)
    return (isinstance(parent, cst.ImportAlias) and not parent.asname) or bool(tree.enclosing(model, cst.Annotation))


def _is_reshaped(project: Project, function: cst.FunctionDef) -> bool:
    """Unless it is plainly made of text, integers and booleans, a result may hold NaN or a model with aliases."""
    text = declared(project, function)
    if text == "bytes" or returns_content(project, function) or _is_plain(text):
        return False
    return not all(_is_plain_value(project, each) for each in returns(function))


def _is_plain(annotation: str) -> bool:
    names = re.findall(r"\w+", re.sub(r"Literal\[.*?\]", "str", annotation))
    return bool(names) and _PLAIN.issuperset(names) and not _UNTYPED_ITEMS.search(annotation)


def _is_plain_value(project: Project, value: cst.CSTNode) -> bool:
    if isinstance(value, cst.Dict | cst.List | cst.Tuple):
        return all(_is_plain_value(project, each.value) for each in value.elements)
    made = project.values(value, anywhere=True)
    is_scalar = bool(made) and made <= {Instance("str"), Instance("int"), Instance("bool")}
    return is_scalar or project.constant(value) is not None or tree.code(value) == "None"
