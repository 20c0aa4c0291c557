"""The SDK classes that rules ask about, each under its old name and its new one, and how to recognise an object."""

import re
from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from codemods.model.versions import era
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project
from codemods.syntax.values import External, Instance, Method, Value

FASTMCP = "mcp.server.fastmcp.FastMCP"
HIGH_LEVEL = (FASTMCP, "mcp.server.MCPServer")
LOW_LEVEL = "mcp.server.Server"
STANDALONE = "fastmcp.FastMCP"
CONTEXT = ("mcp.server.fastmcp.Context", "mcp.server.mcpserver.Context")
REQUEST_CONTEXT = ("mcp.shared.context.RequestContext", "mcp.server.ServerRequestContext")
SERVER_SESSION = "mcp.ServerSession"
CLIENT_SESSION = "mcp.ClientSession"
ERROR = ("mcp.McpError", "mcp.MCPError")

_STAND_INS = re.compile(r"(unittest\.mock|mock|pytest_mock)\.|types\.SimpleNamespace|(typing\.Any|object)$")


def _is_stand_in(value: Value) -> bool:
    name = value.name if isinstance(value, External) else value.cls if isinstance(value, Instance | Method) else ""
    return isinstance(name, str) and bool(_STAND_INS.match(name))


def is_unknown(project: Project, node: cst.CSTNode) -> bool:
    """Whether nothing says what an expression is. A mock says nothing."""
    return all(map(_is_stand_in, project.values(node, anywhere=True)))


def is_a(project: Project, node: cst.CSTNode, *classes: str) -> bool:
    """Like `Project.is_instance`, also for an object that is handed to a module that imports no SDK."""
    if project.is_instance(node, *classes):
        return True
    values = () if project.values(node) else project.values(node, anywhere=True)
    return any(isinstance(each, Instance) and project.derives_from(each.cls, *classes) for each in values)


def seems(project: Project, node: cst.CSTNode, spelling: str, *classes: str) -> bool:
    """Whether an expression is an instance of a class, or is unknown and has a name that matches `spelling`."""
    if is_a(project, node, *classes):
        return True
    return bool(re.search(spelling, last_name(node), re.IGNORECASE)) and is_unknown(project, node)


def constructor_bindings(project: Project, call: cst.Call) -> list[cst.CSTNode]:
    """Where the class that a call constructs, and its bases in the project, define `__init__`."""
    classes = [each for each in project.definitions(call.func) if isinstance(each, cst.ClassDef)]
    lineage = [each for cls in classes for each in project.lineage(cls) if isinstance(each, cst.ClassDef)]
    return [name for each in lineage for name in scopes.members(each, "__init__")]


def is_base(reference: cst.CSTNode) -> bool:
    parent = tree.parent(reference)
    parent = tree.parent(parent) if isinstance(parent, cst.Subscript) else parent
    return isinstance(parent, cst.Arg) and isinstance(tree.parent(parent), cst.ClassDef)


def is_unported(project: Project, node: cst.CSTNode) -> bool:
    """For code that both SDKs accept and read differently: whether it was written for the old one."""
    eras = {era(project, node), era(project, node, "fastmcp")}
    return "modern" not in eras or era(project, node) == "legacy"


def was_legacy(project: Project, node: cst.CSTNode) -> bool:
    """Like `is_unported`, and still true after a fix, so that what the fix had to leave is not lost from sight."""
    return bool(project.support) or is_unported(project, node)


def is_test(project: Project, node: cst.CSTNode) -> bool:
    return project.layout.is_test(tree.module_of(node).path)


def mock_keywords(project: Project, *keywords: str) -> Iterator[cst.Arg]:
    """These keywords where a test builds a mock or a namespace."""
    for module in filter(None, map(project.load, _tests_mentioning(project, *keywords))):
        for name in (each for keyword in keywords for each in module.names(keyword)):
            keyword, call = tree.parent(name), tree.enclosing(name, cst.Call)
            if isinstance(keyword, cst.Arg) and keyword.keyword is name and call:
                is_mock = last_name(call.func).endswith(("Mock", "SimpleNamespace"))
                yield from [keyword] if is_mock else ()


def _tests_mentioning(project: Project, *keywords: str) -> list[Path]:
    tests = filter(project.layout.is_test, project.paths_mentioning("Mock", "SimpleNamespace"))
    return [path for path in tests if any(f"{each}=".encode() in project.files[path] for each in keywords)]
