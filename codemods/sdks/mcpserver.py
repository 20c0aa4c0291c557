"""The model's parts in code for the `mcp` package's `FastMCP`, which is now `MCPServer`."""

import re

import libcst as cst

from codemods.model.classes import CONTEXT, FASTMCP, HIGH_LEVEL, constructor_bindings, is_a, is_unknown
from codemods.model.handlers import given_name, read_handler
from codemods.model.model import Adapter
from codemods.model.parts import Handler
from codemods.model.questions import questions
from codemods.model.servers import registered_on, servers_for
from codemods.surface.tables import surface
from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import parameters
from codemods.syntax.project import Project

HTTP_OPTIONS = (
    *("host", "port", "sse_path", "message_path", "streamable_http_path", "json_response", "stateless_http"),
    *("event_store", "retry_interval", "max_request_body_size", "session_idle_timeout", "max_sessions"),
    "transport_security",
)
RESOURCES = tuple(
    f"mcp.server.{package}.resources.{kind}Resource"
    for package in ("fastmcp", "mcpserver")
    for kind in ("", "Text", "Binary", "Function", "File", "Http", "Directory")
)
MANAGERS = ("_tool_manager", "_prompt_manager", "_resource_manager")
POSITIONAL = (
    *("name", "instructions", "website_url", "icons", "auth_server_provider", "token_verifier"),
    *("event_store", "retry_interval"),
)
"""The parameters of `FastMCP` that could be given without a keyword."""
OLD_DICT = re.compile(r"""["']?((\w+\.)?Annotated\[\s*)?(\w+\.)?Dict\[""")
"""Matches the return annotations whose structured content was nested under "result", and no longer is."""

_KINDS = {f"{prefix}{kind}": kind for prefix in ("", "add_") for kind in ("tool", "resource", "prompt")}


@remembered
def handlers(project: Project) -> list[Handler]:
    """In a project that names the class or its context, an unknown object with one of these methods is a server."""
    if not project.constructions(*HIGH_LEVEL) and not any(project.references(*HIGH_LEVEL, *CONTEXT)):
        return []
    modules = project.matching(rb"\.(?:add_)?(?:tool|resource|prompt)\(")
    return [
        read_handler(project, "MCPServer", _KINDS[method.attr.value], method, method.value)
        for method in project.attributes_in(modules, *_KINDS)
        if tree.call_of(method) and (is_a(project, method.value, *HIGH_LEVEL) or is_unknown(project, method.value))
    ]


def may_be_unreadable(project: Project, resource: Handler) -> bool:
    """Whether a resource takes a `Context`, and its URI is not known to be a template."""
    given, function = given_name(resource), resource.function
    is_template = given and "{" in str(project.constant(given.value))
    return bool(
        function and not is_template and any(project.is_instance(e.name, *CONTEXT) for e in parameters(function))
    )


@remembered
def old_constructions(project: Project) -> list[cst.Call]:
    """The calls whose arguments go straight to the constructor of `FastMCP`."""
    calls = [call for call in project.constructions(FASTMCP) if not constructor_bindings(project, call)]
    return [*calls, *project.method_calls(FASTMCP, "__init__")]


def keywords(call: cst.Call) -> dict[cst.Arg, str]:
    """The parameter that each plain argument of such a call is for."""
    positional = [each for each in call.args if not each.keyword and not each.star]
    return dict(zip(positional, POSITIONAL, strict=False)) | {e: e.keyword.value for e in call.args if e.keyword}


def stray_keywords(call: cst.Call, release: str) -> list[cst.Arg]:
    """Those that a release has no parameter for. Before 1.12.3 any keyword was taken, and ignored."""
    signature = surface(release).method(FASTMCP if release == "mcp1" else HIGH_LEVEL[1], "__init__")
    assert signature
    return [each for each, keyword in keywords(call).items() if keyword not in signature.parameters]


ADAPTER = Adapter(
    "MCPServer",
    lambda project: project.constructions(*HIGH_LEVEL),
    handlers,
    questions,
    lambda project, node: servers_for(project, node, *HIGH_LEVEL),
    lambda project, handler: registered_on(project, handler, *HIGH_LEVEL),
)
