"""`ServerResult`, `ClientRequest` and the other message unions are no longer wrappers.

They are plain unions now: calling one raises `TypeError`, and a message has no `.root`. The fix drops the wrapper and
the `.root`, and parses with the union's `TypeAdapter`. Any other use of it as a model is reported.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import is_unknown, is_unported
from codemods.model.fields import snake_case
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project

_UNIONS = {
    f"mcp.types.{name}": f"mcp.types.{snake_case(name).replace('jsonrpc', 'jsonrpc_')}_adapter"
    for name in (
        *(side + kind for side in ("Client", "Server") for kind in ("Request", "Notification", "Result")),
        "JSONRPCMessage",
    )
}
_PARSERS = {"model_validate": "validate_python", "model_validate_json": "validate_json"}
_MESSAGE_FIELDS = ("tools", "prompts", "resources", "contents", "isError", "structuredContent", "resourceTemplates")


@rule("MCP111", "union-wrapper", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for reference in project.references(*_UNIONS):
        name, parent = last_name(reference), tree.parent(reference)
        if (call := tree.call_of(reference)) and len(call.args) == 1 and not call.args[0].star:
            yield Hit(
                call, f"`{name}` is a union now, and cannot be called", partial(_unwrap, call, call.args[0].value)
            )
        elif isinstance(parent, cst.Attribute) and parent.attr.value in _PARSERS and not scopes.binder(parent):
            adapter = _UNIONS[min(project.qualified(reference) & _UNIONS.keys())]
            yield Hit(parent, f"`{name}` is a union now, and cannot parse", partial(_adapt, parent, adapter))
        elif isinstance(parent, cst.Attribute) and parent.attr.value.startswith("model_"):
            message = f"`{name}` is a union now, and has no `{parent.attr.value}`"
            yield Hit(parent, message, remedy="Use its members, or its `TypeAdapter` in `mcp.types`.")
    for attribute in project.attributes("root"):
        if _is_wrapper(project, attribute.value) or _reads_message(project, attribute):
            yield Hit(attribute, "A message has no `.root` now", partial(_unwrap, attribute, attribute.value))
    for module in project.modules:
        for call in filter(None, map(tree.call_of, module.names("getattr"))):
            is_root = len(call.args) > 1 and string_value(call.args[1].value) == "root"
            if is_root and _is_wrapper(project, call.args[0].value):
                yield Hit(call, "A message has no `.root` now", partial(_unwrap, call, call.args[0].value))


def _is_wrapper(project: Project, node: cst.CSTNode) -> bool:
    if project.is_instance(node, *_UNIONS):
        return True
    for source in project.sources(node):
        call = source.expression if isinstance(source, cst.Await) else None
        handlers = project.sources(call.func) if isinstance(call, cst.Call) else []
        if any(".request_handlers" in tree.code(each) for each in handlers):
            return True
    return False


def _reads_message(project: Project, root: cst.Attribute) -> bool:
    """Whether the `.root` of an unknown object is used as only a message would be."""
    if not is_unknown(project, root.value) or not is_unported(project, root):
        return False
    parent = tree.parent(root)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value in _MESSAGE_FIELDS
    return any(
        name.startswith("mcp.types.") for test in scopes.isinstance_tests(root) for name in project.qualified(test)
    )


def _unwrap(outer: cst.CSTNode, inner: cst.CSTNode, editor: Editor) -> None:
    is_operand = isinstance(tree.parent(outer), cst.Attribute | cst.Subscript)
    if isinstance(inner, cst.Call) and tree.line(inner) != tree.line(outer):
        editor.replace(outer, editor.reindented(inner, tree.span(inner), outer))
    else:
        editor.replace(outer, editor.operand(inner) if is_operand or "\n" in tree.code(inner) else editor.text(inner))


def _adapt(parser: cst.Attribute, adapter: str, editor: Editor) -> None:
    editor.replace(parser, f"{editor.name(adapter, parser)}.{_PARSERS[parser.attr.value]}")
