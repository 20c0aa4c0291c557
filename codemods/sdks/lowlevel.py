"""The model's parts in code for the low-level `Server`."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, is_a, is_unknown
from codemods.model.handlers import read_handler
from codemods.model.model import Adapter
from codemods.model.parts import Handler
from codemods.model.questions import questions
from codemods.model.servers import registered_on, servers_for
from codemods.syntax import tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project


class Route(NamedTuple):
    method: str
    params: str
    adapter: str


METHODS = {
    "list_tools": Route("tools/list", "PaginatedRequestParams", "list_tools_handler"),
    "call_tool": Route("tools/call", "CallToolRequestParams", "call_tool_handler"),
    "list_prompts": Route("prompts/list", "PaginatedRequestParams", "list_prompts_handler"),
    "get_prompt": Route("prompts/get", "GetPromptRequestParams", "get_prompt_handler"),
    "list_resources": Route("resources/list", "PaginatedRequestParams", "list_resources_handler"),
    "list_resource_templates": Route(
        "resources/templates/list", "PaginatedRequestParams", "list_resource_templates_handler"
    ),
    "read_resource": Route("resources/read", "ReadResourceRequestParams", "read_resource_handler"),
    "subscribe_resource": Route("resources/subscribe", "SubscribeRequestParams", "subscription_handler"),
    "unsubscribe_resource": Route("resources/unsubscribe", "UnsubscribeRequestParams", "subscription_handler"),
    "set_logging_level": Route("logging/setLevel", "SetLevelRequestParams", "set_level_handler"),
    "completion": Route("completion/complete", "CompleteRequestParams", "completion_handler"),
    "progress_notification": Route("notifications/progress", "ProgressNotificationParams", "progress_handler"),
}
_AS_DECORATOR = rf"\.(?:{'|'.join(METHODS)})\(\s*(?:validate_input[^)]*)?\)(?:\(|\s*(?:#|@|async |def ))".encode()
_KINDS = {"call_tool": "tool", "read_resource": "resource", "get_prompt": "prompt"}


def _handlers(project: Project) -> Iterator[Handler]:
    """An object of unknown type counts as a server, where only a server's method could be used in this way."""
    for method in project.attributes_in(project.matching(_AS_DECORATOR), *METHODS):
        call, name, server = tree.call_of(method), method.attr.value, method.value
        if call is None or not (isinstance(tree.parent(call), cst.Decorator) or tree.call_of(call)):
            continue
        outer = server.value if isinstance(server, cst.Attribute) and last_name(server) == "_mcp_server" else None
        if outer and is_a(project, outer, *HIGH_LEVEL):
            yield read_handler(project, "low-level", _KINDS.get(name, name), method, outer)
        elif is_a(project, server, LOW_LEVEL) or (name != "completion" and _may_be_server(project, server)):
            yield read_handler(project, "low-level", _KINDS.get(name, name), method, server)


def _may_be_server(project: Project, server: cst.BaseExpression) -> bool:
    return is_unknown(project, server) and bool(project.constructions(LOW_LEVEL))


def is_inner(handler: Handler) -> bool:
    """Whether it is registered on `mcp._mcp_server`. Its `server` is then the outer one."""
    return isinstance(handler.method, cst.Attribute) and handler.method.value is not handler.server


def table_of(editor: Editor, handler: Handler) -> str:
    """Code for the low-level server on which a handler goes."""
    assert handler.server
    server = editor.text(handler.server)
    if not is_inner(handler):
        return server
    editor.mix_in("TracksContext")
    return f"{editor.name('mcp_support.extra_handlers', handler.method)}({server})"


ADAPTER = Adapter(
    "low-level",
    lambda project: project.constructions(LOW_LEVEL),
    _handlers,
    questions,
    lambda project, node: servers_for(project, node, LOW_LEVEL),
    lambda project, handler: registered_on(project, handler, LOW_LEVEL),
)
