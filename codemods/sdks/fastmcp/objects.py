"""Recognising `fastmcp`'s servers and contexts, also where they are handed to code that names no types."""

import re
from collections.abc import Iterator

import libcst as cst

from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, STANDALONE, is_a, is_test, is_unknown
from codemods.model.flow import reads_of
from codemods.model.servers import servers_for
from codemods.model.usage import MIDDLEWARE
from codemods.sdks.fastmcp.generation import importers
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.project import Project

CONTEXT = "fastmcp.Context"
TOOL = ("fastmcp.tools.tool.Tool", "fastmcp.tools.base.Tool")
PROMPT = ("fastmcp.prompts.prompt.Prompt", "fastmcp.prompts.base.Prompt")
SHOWS_SCHEMA = ("parameters", "to_mcp_tool")
_HOOK = re.compile(r"on_|__call__")
_SERVER_NAME = re.compile(r"(?:^|_)(?:fast)?mcp(?:_server|_app|_instance)?$")
_CONTEXT_NAME = re.compile(r"(?:^|_)ctx$|^_?context$|mcp_context$")


def is_server(project: Project, node: cst.CSTNode) -> bool:
    return is_a(project, node, STANDALONE) or _goes_by(project, node, _SERVER_NAME)


def is_context(project: Project, node: cst.CSTNode) -> bool:
    return is_a(project, node, CONTEXT) or _goes_by(project, node, _CONTEXT_NAME)


def _goes_by(project: Project, node: cst.CSTNode, name: re.Pattern[str]) -> bool:
    """The name counts only where the object cannot be the other SDK's, or a test's stand-in."""
    if not name.search(last_name(node)) or not is_unknown(project, node) or is_test(project, node):
        return False
    home = project.layout.project_of(tree.module_of(node).path)
    is_used = any(project.layout.project_of(each.path) == home for each in importers(project))
    return is_used and not servers_for(project, node, *HIGH_LEVEL, LOW_LEVEL)


def calls_named(project: Project, *methods: str, anywhere: bool = False) -> Iterator[tuple[cst.Call, cst.Attribute]]:
    """Each `x.method(...)`, with its `x.method`. `anywhere` also looks at modules that import no SDK."""
    if not importers(project):
        return
    pattern = rf"\.(?:{'|'.join(methods)})\(".encode()
    for attribute in project.attributes_in(project.matching(pattern) if anywhere else project.modules, *methods):
        if call := tree.call_of(attribute):
            yield call, attribute


def server_calls(project: Project, *methods: str) -> Iterator[tuple[cst.Call, cst.Attribute]]:
    """Like `calls_named`, for a server's methods. One that a subclass defines for itself is left out."""
    for call, method in calls_named(project, *methods):
        if is_server(project, method.value) and not project.definitions(method):
            yield call, method


def context_calls(project: Project, *methods: str) -> Iterator[tuple[cst.Call, cst.Attribute]]:
    found = calls_named(project, *methods, anywhere=True)
    return ((call, method) for call, method in found if is_context(project, method.value))


@remembered
def hooks(project: Project) -> list[cst.FunctionDef]:
    """The methods by which the project's middleware sees messages."""
    methods = (each for cls in project.subclasses(MIDDLEWARE) for each in cls.body.body)
    return [each for each in methods if isinstance(each, cst.FunctionDef) and _HOOK.match(each.name.value)]


def is_probed(attribute: cst.Attribute) -> bool:
    """Whether the code asks `hasattr` first, as code for several versions does."""
    scope = tree.code(scopes.function_of(attribute) or tree.statement(attribute))
    return re.search(rf"""hasattr\([^,]+,\s*["']{attribute.attr.value}["']""", scope) is not None


def members_read(value: cst.CSTNode) -> set[str]:
    return {each.attr.value for each in map(tree.parent, reads_of(value)) if isinstance(each, cst.Attribute)}


def probes(project: Project, *methods: str) -> Iterator[cst.BaseExpression]:
    """The name in each `hasattr(ctx, "method")`."""
    pattern = rf"""hasattr\([^,]+,\s*["'](?:{"|".join(methods)})["']""".encode()
    for module in project.matching(pattern) if importers(project) else ():
        for call in filter(None, map(tree.call_of, module.names("hasattr"))):
            if string_value(call.args[-1].value) in methods and is_context(project, call.args[0].value):
                yield call.args[-1].value
