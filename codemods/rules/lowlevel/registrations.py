"""The handlers that a project registers with the decorators of the low-level `Server`."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from codemods.editing import Editor
from codemods.project import Project
from codemods.project.syntax import last_name
from codemods.rules.classes import HIGH_LEVEL, LOW_LEVEL, is_a, is_unknown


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


class Registration(NamedTuple):
    name: str
    call: cst.Call
    """`server.name(...)`."""
    server: cst.BaseExpression
    """For `mcp._mcp_server`, the outer server."""
    is_inner: bool
    use: cst.Decorator | cst.Call
    """The decorator, or the call that applies it to a function."""


def registrations(project: Project, *names: str) -> Iterator[Registration]:
    """An object of unknown type counts as a server, where only a server's method could be used in this way."""
    for attribute in project.attributes_in(project.matching(_AS_DECORATOR), *(names or METHODS)):
        call, name, server = project.call_of(attribute), attribute.attr.value, attribute.value
        parent = project.parent(call) if call else None
        use = parent if isinstance(parent, cst.Decorator) else project.call_of(call) if call else None
        if call is None or use is None:
            continue
        outer = server.value if isinstance(server, cst.Attribute) and last_name(server) == "_mcp_server" else None
        if outer and is_a(project, outer, *HIGH_LEVEL):
            yield Registration(name, call, outer, True, use)
        elif is_a(project, server, LOW_LEVEL) or (name != "completion" and _may_be_server(project, server)):
            yield Registration(name, call, server, False, use)


def _may_be_server(project: Project, server: cst.BaseExpression) -> bool:
    return is_unknown(project, server) and bool(project.constructions(LOW_LEVEL))


def handlers(project: Project, registration: Registration) -> list[cst.FunctionDef]:
    use = registration.use
    found = [project.parent(use)] if isinstance(use, cst.Decorator) else project.definitions(use.args[0].value)
    return [each for each in found if isinstance(each, cst.FunctionDef)]


def table_of(editor: Editor, registration: Registration) -> str:
    """Code for the low-level server on which a handler goes."""
    server = editor.text(registration.server)
    if not registration.is_inner:
        return server
    editor.feature("current_context")
    return f"{editor.name('mcp_support.extra_handlers', registration.call)}({server})"
