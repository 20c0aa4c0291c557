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

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import libcst as cst
from packaging.specifiers import SpecifierSet

from codemods.editing.editor import Editor
from codemods.editing.rewrites import literal, make_async, remove
from codemods.manifests.ranges import overlap
from codemods.model.classes import CONTEXT, FASTMCP, HIGH_LEVEL, seems
from codemods.model.handlers import given_name
from codemods.model.parts import Handler
from codemods.model.usage import in_product
from codemods.model.versions import is_held_before, is_locked_before, ranges_for
from codemods.rule import Hit, rule
from codemods.sdks import mcpserver
from codemods.sdks.mcpserver import HTTP_OPTIONS, OLD_DICT, POSITIONAL, RESOURCES, spelled_out, stray_keywords
from codemods.syntax import scopes, tree
from codemods.syntax.inference import has_twin
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project

_MESSAGE = "`MCPServer` hides the text of a tool's exception, and runs plain `def` handlers on threads"
_BLOCKS = ("TextContent", "ImageContent", "AudioContent", "ContentBlock", "EmbeddedResource", "ResourceLink")
_ASYNC_RULES = re.compile(rb"""["'](ASYNC\d*|ALL)["']""")
"""The lint rules that would object to a blocking call in an `async def`."""
_READING = ("read_resource", "get_prompt")
_OPTIONAL_TEXT = re.compile(r"(?s)(?=.*\b(None|Optional)\b).*(?<!ist\[)(?<!ict\[)\bstr\b")


@rule("MCP201", "server-class", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    calls = mcpserver.old_constructions(project)
    for base in filter(_is_base, project.references(FASTMCP)):
        yield Hit(base, _MESSAGE, partial(_port, base))
    for call in calls:
        yield Hit(call, _MESSAGE, partial(_construct, call))
    for handler in mcpserver.handlers(project) if calls and is_held_before(project, calls[0], "mcp", "1.10") else ():
        skipped = 2 if last_name(handler.method) == "add_tool" else 1
        later = handler.call.args[skipped:] if handler.call and handler.kind != "resource" else ()
        for each, keyword in zip(later, ("description", "annotations"), strict=False):
            if not each.keyword and not each.star:
                yield Hit(each, f"This is no longer the place of the {keyword}", partial(_name, each, keyword))
    for name in project.references(HIGH_LEVEL[1]):
        if (tree.call_of(name) or _is_base(name)) and (old := _old_import(project, name)):
            yield Hit(name, _MESSAGE, partial(_settle, name, old))
    for call in [*calls, *project.method_calls(HIGH_LEVEL, "run", "sse_app", "run_sse_async")]:
        for each in (each for each in call.args if each.keyword and each.keyword.value == "mount_path"):
            remedy = "Mount the app at that path in Starlette; the SDK reads the prefix from `root_path`."
            is_default = project.constant(each.value) == "/" or tree.code(each.value) == "None"
            yield Hit(each, "`mount_path` is gone", partial(remove, each) if is_default else None, remedy)


def _is_base(reference: cst.CSTNode) -> bool:
    parent = tree.parent(reference)
    parent = tree.parent(parent) if isinstance(parent, cst.Subscript) else parent
    return isinstance(parent, cst.Arg) and isinstance(tree.parent(parent), cst.ClassDef)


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
        _port(name, editor)


def _mixins(project: Project) -> Iterator[str]:
    for handler in mcpserver.handlers(project):
        if handler.kind == "tool":
            yield from _for_tool(project, handler)
        else:
            yield f"Explains{handler.kind.title()}Errors"
        if last_name(handler.method) == "resource":
            yield from _for_uri(project, given_name(handler))
    for call in project.constructions(*RESOURCES):
        yield from {*_for_uri(project, argument(call, "uri"))} - {"MatchesPlainTemplates"}
    yield from ["NormalisesUris"] * any(project.method_calls(RESOURCES, "from_function"))
    yield from ["MatchesPlainTemplates", "ExplainsResourceErrors"] * any(project.attributes("add_template"))
    apps = in_product(project, project.attributes("streamable_http_app"))
    yield from ["BuildsOneApp"] * bool(apps[1:] and in_product(project, project.attributes("session_manager")))
    yield from ["ExplainsCompletionErrors"] * any(project.method_calls(FASTMCP, "completion"))
    for method in project.attributes_in(project.matching(rb"\.(?:read_resource|get_prompt)\("), *_READING):
        is_ours = seems(project, method.value, "ctx|context|mcp|server", FASTMCP, *CONTEXT)
        if is_ours and not isinstance(tree.parent(tree.parent(method) or method), cst.Decorator):
            yield from ["RaisesValueErrors"] * bool(project.matching(rb"(?:except|raises)\b.*\bValueError"))


@remembered
def _plain_handlers(project: Project) -> dict[str, list[cst.FunctionDef] | None]:
    """For each base that keeps them on the event loop, the plain handlers if all can be `async def` instead."""
    found: dict[str, list[Handler]] = {}
    for handler in mcpserver.handlers(project):
        is_object = last_name(handler.method) in ("add_resource", "add_prompt")
        if not is_object and not (handler.function and handler.function.asynchronous):
            found.setdefault("RunsOnEventLoop" if handler.kind == "tool" else "ReadsOnEventLoop", []).append(handler)
    is_linted = any(_ASYNC_RULES.search(data) for path, data in project.files.items() if path.suffix == ".toml")
    is_open = is_linted or project.paths_mentioning("_tool_manager", "_prompt_manager", "_resource_manager")
    return {
        mixin: [each.function for each in plain if each.function]
        if not is_open and all(_only_the_sdk_calls(project, each) for each in plain)
        else None
        for mixin, plain in found.items()
    }


def _only_the_sdk_calls(project: Project, handler: Handler) -> bool:
    function = handler.as_written
    if not function or len(function.decorators) > 1 or tree.inside(function, cst.Yield):
        return False
    returned = (each.value.func for each in tree.inside(function, cst.Return) if isinstance(each.value, cst.Call))
    if any(getattr(each, "asynchronous", None) for callee in returned for each in project.definitions(callee)):
        return False
    name = re.escape(function.name.value)
    is_named = project.matching(rf"""\.{name}["']|(?:__all__|getattr)[^)\]]*["']{name}["']""".encode())
    is_at_top = isinstance(scopes.scope_of(function), cst.Module)
    return is_at_top and not is_named and not project.mentions(function, anywhere=True)


def _for_tool(project: Project, handler: Handler) -> Iterator[str]:
    """Of a function that cannot be found, anything is assumed that the project spells anywhere."""
    if function := handler.function:
        returns = spelled_out(project, function.returns)
        takes_text = any(_OPTIONAL_TEXT.match(spelled_out(project, each.annotation)) for each in parameters(function))
        gives_dict, gives_blocks = bool(OLD_DICT.match(returns)), any(each in returns for each in _BLOCKS)
    else:
        takes_text = True
        gives_dict, gives_blocks = (bool(project.paths_mentioning(*words)) for words in (["Dict["], _BLOCKS))
    yield from ["ReadsNullAsNone"] * takes_text
    if is_held_before(project, handler.method, "mcp", "1.10"):
        yield "SendsOnlyContent"
    else:
        yield from ["NestsDictResults"] * gives_dict + ["StructuresContentBlocks"] * gives_blocks


def _for_uri(project: Project, given: cst.Arg | None) -> Iterator[str]:
    value = given.value if given else None
    if isinstance(value, cst.Call) and value.args and last_name(value.func).endswith("Url"):
        value = value.args[0].value
    uri = value and project.constant(value)
    if not isinstance(uri, str):
        yield from ("MatchesPlainTemplates", "NormalisesUris")
    elif "{" in uri:
        yield "MatchesPlainTemplates"
    else:
        from pydantic_core import Url  # Slow to import, and few servers have resources.

        with suppress(ValueError):
            yield from ["NormalisesUris"] * (str(Url(uri)) != uri)


def _port(reference: cst.CSTNode, editor: Editor) -> None:
    project = editor.project
    editor.mix_in(*project.once(_mixins, lambda: set(_mixins(project))))
    for mixin, plain in _plain_handlers(project).items():
        if plain is None:
            editor.mix_in(mixin)
        for function in plain or ():
            make_async(function, editor)
    editor.replace(reference, editor.name("mcp_support.PortedServer", reference), override=True)


def _name(given: cst.Arg, keyword: str, editor: Editor) -> None:
    editor.replace(given.value, f"{keyword}={editor.text(given.value)}")


def _construct(call: cst.Call, editor: Editor) -> None:
    project, callee = editor.project, call.func.value if isinstance(call.func, cst.Subscript) else call.func
    if project.refers_to(callee, FASTMCP):
        _port(callee, editor)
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
            _name(each, keywords[each], editor)
    for each in stray_keywords(call, "mcp1"):
        if each in stray_keywords(call, "mcp2"):
            editor.remove(each)
    if "name" not in keywords.values() and not any(each.star for each in call.args):
        editor.add_argument(call, 'name="FastMCP"')
