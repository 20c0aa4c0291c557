"""`FastMCP` is `MCPServer` now, which hides error text and treats handlers differently.

A plain rename is not enough:

- When a tool raises, the model used to read the exception's text. It now gets only "Error executing tool".
- A plain `def` handler now runs on a worker thread, at the same time as others. A SQLite connection refuses that, and
  a counter loses updates.
- Structured content changes shape for `typing.Dict` and for content blocks. A server from before `mcp` 1.10 sent none,
  and a result that is not what its annotation says now fails.
- The text "null" for an optional string is no longer None.
- A resource template no longer matches a value with `,`, `:` or `&` in it, and its values arrive percent-decoded.
- `file://notes.txt` and `file://notes.txt/` are no longer one resource.
- `read_resource()` no longer raises `ValueError`.
- Each call of `streamable_http_app()` makes a session manager of its own.
- The second positional argument is the title, no longer the instructions; so is a tool's, where before `mcp` 1.10 it
  was the description.

A class that is imported from whichever SDK is installed changes in the same ways once the pin moves.

The fix writes `PortedServer`, a small subclass of `MCPServer`, into the project's `mcp_support.py`. Each of its
bases keeps one old behaviour, is written only if the project depends on it, and can be deleted on its own. Plain
handlers become `async def` if nothing but the SDK calls any of them.
"""

from collections.abc import Iterator
from functools import partial

import libcst as cst
from packaging.specifiers import SpecifierSet

from codemods.editing.editor import Editor
from codemods.editing.rewrites import give_by_keyword, literal, remove
from codemods.manifests.ranges import overlap
from codemods.model.classes import FASTMCP, HIGH_LEVEL, is_base
from codemods.model.flow import reads_of
from codemods.model.versions import is_held_before, is_locked_before, ranges_for
from codemods.rule import Hit, rule
from codemods.sdks import mcpserver
from codemods.sdks.mcpserver import HTTP_OPTIONS, POSITIONAL, stray_keywords
from codemods.sdks.ported_server import port
from codemods.syntax import scopes, tree
from codemods.syntax.inference import has_twin
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_MESSAGE = "`MCPServer` hides the text of a tool's exception, and runs plain `def` handlers on threads"


@rule("MCP201", "server-class", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    calls = mcpserver.old_constructions(project)
    for base in filter(is_base, project.references(FASTMCP)):
        yield Hit(base, _MESSAGE, partial(port, base))
    for call in calls:
        yield Hit(call, _MESSAGE, partial(_construct, call))
    for handler in mcpserver.handlers(project) if calls and is_held_before(project, calls[0], "mcp", "1.10") else ():
        skipped = 2 if last_name(handler.method) == "add_tool" else 1
        later = handler.call.args[skipped:] if handler.call and handler.kind != "resource" else ()
        for each, keyword in zip(later, ("description", "annotations"), strict=False):
            if not each.keyword and not each.star:
                yield Hit(
                    each, f"This is no longer the place of the {keyword}", partial(give_by_keyword, each, keyword)
                )
    for name in project.references(HIGH_LEVEL[1]):
        if (tree.call_of(name) or is_base(name)) and (old := _old_import(project, name)):
            yield Hit(name, _MESSAGE, partial(_settle, name, old))
    given = [argument(call, "mount_path") for call in calls]
    for method, position in (("run", 1), ("sse_app", 0), ("run_sse_async", 0)):
        methods = (each for each in project.attributes(method) if project.is_instance(each.value, *HIGH_LEVEL))
        called = filter(None, (tree.call_of(read) for each in methods for read in reads_of(each)))
        given += [argument(call, "mount_path", position) for call in called]
    for each in filter(None, given):
        remedy = "Mount the app at that path in Starlette; the SDK reads the prefix from `root_path`."
        yield Hit(each, "`mount_path` is gone", partial(remove, each) if _is_root(project, each) else None, remedy)


def _is_root(project: Project, mount_path: cst.Arg) -> bool:
    """Whether it is the default, or an override's own parameter, which only the SDK fills."""
    method = scopes.function_of(mount_path)
    is_passed_on = method and method.name.value.endswith(("sse_app", "run_sse_async", "run"))
    if is_passed_on and tree.code(mount_path.value) == "mount_path":
        return True
    return project.constant(mount_path.value) == "/" or tree.code(mount_path.value) == "None"


def _old_import(project: Project, name: cst.CSTNode) -> cst.ImportAlias | None:
    """Where a name is imported from either SDK, in a project that can have been running on the old one."""
    aliases = map(scopes.binder, scopes.bindings(name)) if isinstance(name, cst.Name) else ()
    old = next((each for each in aliases if isinstance(each, cst.ImportAlias) and has_twin(each)), None)
    return old if old and all(overlap(each, SpecifierSet("<2")) for each in ranges_for(project, name, "mcp")) else None


def _settle(name: cst.CSTNode, old: cst.ImportAlias, editor: Editor) -> None:
    """A choice of nothing but imports gives way to the old ones, which the next pass ports like any others."""
    attempt, branch = tree.enclosing(old, cst.Try), tree.enclosing(old, cst.IndentedBlock)
    assert attempt
    statements = [each for line in tree.inside(attempt, cst.SimpleStatementLine) for each in line.body]
    if branch and tree.contains(attempt, branch) and all(isinstance(each, cst.ImportFrom) for each in statements):
        editor.replace(attempt, "\n".join(tree.code(each) for each in statements if tree.contains(branch, each)))
    else:
        port(name, editor)


def _construct(call: cst.Call, editor: Editor) -> None:
    project, callee = editor.project, call.func.value if isinstance(call.func, cst.Subscript) else call.func
    if project.refers_to(callee, FASTMCP):
        port(callee, editor)
    if is_locked_before(project, call, "mcp", "1.10") and not is_held_before(project, call, "mcp", "1.10"):
        editor.on_deploy(
            "The lock file held `mcp` before 1.10. Where the server ran from it, a tool's result is now also checked "
            "against its return annotation, as it was for anyone who installed the package."
        )
    keywords = mcpserver.keywords(call)
    for position, each in enumerate(call.args):
        if each.star == "*":
            names = f"[{', '.join(map(literal, POSITIONAL[position:2] or POSITIONAL[position:][:1]))}]"
            editor.replace(each, f"**dict(zip({names}, {editor.text(each.value)}, strict=False))")
        elif position and not each.keyword and keywords.get(each) not in (None, *HTTP_OPTIONS):
            give_by_keyword(each, keywords[each], editor)
    for each in stray_keywords(call, "mcp1"):
        if each in stray_keywords(call, "mcp2"):
            editor.remove(each)
    if "name" not in keywords.values() and not any(each.star for each in call.args):
        editor.add_argument(call, 'name="FastMCP"')
