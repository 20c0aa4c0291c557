"""A test patches a name that is being renamed.

`mock.patch("package.server.FastMCP")` names its target in a string, and fails once the import has changed. The fix
puts the new name in the string. A patch of the SDK's own `FastMCP` goes to the class that the project constructs now.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.classes import FASTMCP
from codemods.model.imports import is_renamed
from codemods.model.usage import calls_named
from codemods.rule import Hit, rule
from codemods.surface.successors import MOVED, RENAMED, current_name
from codemods.surface.tables import canonical, is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project

_OLD = sorted({*RENAMED, *(old.rpartition(".")[2] for old in MOVED)} - {"Any", "Field", "BaseModel", "Content"})


@rule("MCP103", "patch-target", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    words = ("mcp.server.fastmcp", "mcp.server.MCPServer", "mcp.shared.", "fastmcp.", *(f".{name}" for name in _OLD))
    tests = [path for path in project.paths_mentioning("patch(", "setattr(") if project.layout.is_test(path)]
    tests = [path for path in tests if any(word.encode() in project.files[path] for word in words)]
    for module in filter(None, map(project.load, tests)):
        for call in calls_named(module.tree, "patch", "setattr"):
            target = call.args[0].value if call.args else None
            if target and (old := string_value(target)) and (new := _renamed(project, target, old)) != old:
                yield Hit(target, f"`{old}` becomes `{new}`", partial(_retarget, target, old, new))


def _renamed(project: Project, at: cst.CSTNode, target: str) -> str:
    parts = target.split(".")
    for length in range(len(parts), 1, -1):
        owner, name, rest = ".".join(parts[: length - 1]), parts[length - 1], parts[length:]
        if is_sdk(target):
            if (new := current_name(f"{owner}.{name}")) and is_sdk(new):
                is_server = not rest and canonical(new) == canonical("mcp.server.MCPServer")
                return (is_server and _ported_server(project, at)) or ".".join([new, *rest])
        elif (path := project.layout.find(tree.module_of(at).path, owner)) and name in _OLD:
            module = project.load(path)
            bindings = scopes.bindings_in(module.tree, name) if module else []
            return ".".join([owner, _spelling(project, bindings[0]) if bindings else name, *rest])
    return target


def _ported_server(project: Project, at: cst.CSTNode) -> str:
    """The dotted name by which the code under test gets `PortedServer`, if it constructs no other server."""
    layout, found = project.layout, set()
    for call in project.constructions("mcp.server.MCPServer"):
        path = tree.module_of(call).path
        if layout.is_test(path) or layout.project_of(path) != layout.project_of(tree.module_of(at).path):
            continue
        if not isinstance(call.func, cst.Name) or not project.refers_to(call.func, f"{SUPPORT_MODULE}.PortedServer"):
            return ""
        aliases = (each for each in map(scopes.binder, scopes.bindings(call.func)) if isinstance(each, cst.ImportAlias))
        name = next(map(scopes.imported, aliases), ".")
        support = tree.module_of(project.definitions(call.func)[0]).path
        found.add(f"{layout.module_name(support)}.PortedServer" if name.startswith(".") else name)
    return found.pop() if len(found) == 1 else ""


def _spelling(project: Project, binding: cst.Name) -> str:
    alias = scopes.binder(binding)
    if not isinstance(alias, cst.ImportAlias) or not is_sdk(old := scopes.imported(alias)):
        return binding.value
    if canonical(old) == canonical(FASTMCP) and any(map(tree.call_of, scopes.uses(binding))):
        return "PortedServer"
    new = current_name(old)
    return new.rpartition(".")[2] if new and is_renamed(project, alias, new) else binding.value


def _retarget(target: cst.CSTNode, old: str, new: str, editor: Editor) -> None:
    editor.replace(target, tree.code(target).replace(old, new))
