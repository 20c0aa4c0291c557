"""`fastmcp` 4 gives a tool another output schema, or none.

A tool that returns a bare `list` or `tuple` has no schema now, and so sends no `structuredContent`. A model's fields
appear under their Python names, where they had their aliases. A tool of a 2.x `MCPMixin` had no schema.

The fix passes `output_schema=schema_for(...)`, from the project's `mcp_support.py`. Once a list has a type for its
items, that can go. Where a helper does the registering, the transform `SchemasOfResults` does the same. A 2.x tool that
returns `bytes` sent them as a JSON string, and is reported.
"""

import re
from collections.abc import Iterator
from functools import partial

from codemods.editing.editor import Editor, Fix
from codemods.model.parts import Handler
from codemods.model.usage import product_paths
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.conversion import ON_THE_LOOP, inherits_options, moves_to_a_thread, takes_options
from codemods.sdks.fastmcp.generation import came_from, ran_before
from codemods.sdks.fastmcp.handlers import MIXIN, add_options, functions_of, old_handlers
from codemods.sdks.fastmcp.results import declared, has_aliases, is_bare_list
from codemods.sdks.fastmcp.servers import lacking, owners_of
from codemods.syntax import tree
from codemods.syntax.nodes import dotted, last_name
from codemods.syntax.project import Project

_MEDIA = re.compile(r"\b(?:Image|Audio|File)\(")
"""A list that holds one failed while it had a schema."""


@rule("MCP521", "output-schema", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in old_handlers(project, "tool"):
        if handler.option("output_schema") or ran_before(project, handler.method, "2.10"):
            continue
        is_inherited = came_from(project, handler.method) == 3 and inherits_options(project, handler)
        if is_inherited or last_name(handler.method) == "FunctionTool":
            continue
        functions = functions_of(project, handler)
        if project.refers_to(handler.method, f"{MIXIN}.mcp_tool") and came_from(project, handler.method) == 2:
            if any(each.returns for each in functions):
                message = "A mixin's tool now has an output schema"
                yield Hit(handler.method, message, partial(_pass, handler, "None"))
        elif any(is_bare_list(project, each) and not _MEDIA.search(tree.code(each)) for each in functions):
            message = "A tool that returns a bare list no longer sends `structuredContent`"
            yield Hit(handler.method, message, _fix(project, handler), "Give the list a type for its items.")
        elif any(has_aliases(project, each) for each in functions):
            message = "A result's fields are no longer described under their aliases"
            yield Hit(handler.method, message, _fix(project, handler), "Set `serialize_by_alias` on its models.")
        elif came_from(project, handler.method) == 2 and [declared(project, each) for each in functions] == ["bytes"]:
            message = "Bytes are now sent as text or base64, with no quotes and no `structuredContent`"
            yield Hit(handler.method, message, remedy="Return a `str`.")


def _fix(project: Project, handler: Handler) -> Fix | None:
    has_room = takes_options(project, handler) and not (handler.call and any(each.star for each in handler.call.args))
    if has_room and (handler.decorator or dotted(handler.passed)):
        return _at_registration(handler)
    fixes = [fix for _, _, fix, _ in lacking(project, "SchemasOfResults", owners_of(project, [handler]), "")]
    is_possible = fixes and None not in fixes and not product_paths(project, "output_schema")
    return (lambda editor: [each(editor) for each in fixes if each]) if is_possible else None


def _at_registration(handler: Handler) -> Fix:
    if handler.decorator and handler.function and handler.function.returns:
        annotation = tree.code(handler.function.returns.annotation)
        annotation = (
            annotation if re.search(r"\b(?:Literal|Annotated)\[", annotation) else re.sub("[\"']", "", annotation)
        )
        return partial(_compute, handler, "schema_for", annotation)
    return partial(_compute, handler, "schema_of_result", dotted(handler.passed))


def _compute(handler: Handler, function: str, argument: str, editor: Editor) -> None:
    _pass(handler, f"{editor.name(f'mcp_support.{function}', handler.method)}({argument})", editor)


def _pass(handler: Handler, schema: str, editor: Editor) -> None:
    option = f"output_schema={schema}"
    is_shared = handler.call is None and moves_to_a_thread(editor.project, handler)  # one pair of parentheses
    add_options(handler, f"{ON_THE_LOOP}, {option}" if is_shared else option, editor, override=is_shared)
