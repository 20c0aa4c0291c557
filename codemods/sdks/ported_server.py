"""Which of the old behaviours of `mcp`'s `FastMCP` a project depends on, and so which bases `PortedServer` gets."""

import re
from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from codemods.editing.editor import Editor
from codemods.editing.rewrites import make_async
from codemods.model.annotations import spelled_out
from codemods.model.classes import CONTEXT, FASTMCP, is_a, seems
from codemods.model.handlers import given_name, is_respelled
from codemods.model.parts import Handler
from codemods.model.sight import chosen_methods, is_in_sight, starts_plain
from codemods.model.usage import in_product, product_paths
from codemods.model.versions import is_held_before
from codemods.sdks.mcpserver import MANAGERS, OLD_DICT, RESOURCES, handlers, may_be_unreadable, old_constructions
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import argument, last_name, parameters
from codemods.syntax.project import Project

_BLOCKS = ("TextContent", "ImageContent", "AudioContent", "ContentBlock", "EmbeddedResource", "ResourceLink")
_OPTIONAL_TEXT = re.compile(r"(?s)(?=.*\b(None|Optional)\b).*(?<!ist\[)(?<!ict\[)\bstr\b")
_NO_MESSAGE = re.compile(
    r"""GetPromptResult|["']messages["']:|(?:return|\[)\s*(?:\w+\.)?(?:\w+Content|\w+Resource)\("""
)
_ASYNC_RULES = re.compile(rb"""["'](ASYNC\d*|ALL)["']""")
"""The lint rules that would object to a blocking call in an `async def`."""
_LOADS = ("import_module(", "spec_from_file_location(", "__import__(", "sys.modules[", "importorskip(", "reload(")
"""Ways to get a module that no inference follows."""
_PLUGINS = re.compile(
    rb"(?s)(?!.*pkgutil)(?=.*(?:entry_points\(|import_module\([\w.]+\))).*\w\((?:self\.)?_?(?:mcp|server)[,)]"
)
"""Matches a file that hands a server to modules that are chosen at run time, and not from its own package."""


def port(reference: cst.CSTNode, editor: Editor) -> None:
    """Makes a name of the old class one of `PortedServer`."""
    project = editor.project
    editor.mix_in(*_bases(project))
    for base, functions in _plain_handlers(project).items():
        if functions is None:
            editor.mix_in(base)
        for function in functions or ():
            make_async(function, editor)
    editor.replace(reference, editor.name("mcp_support.PortedServer", reference), override=True)


@remembered
def _handlers(project: Project) -> list[Handler]:
    """With one for each method that registers them out of sight, as in `tool = partial(mcp.tool, ...)`."""
    methods = project.attributes("tool", "add_tool", "resource", "prompt")
    taken = [each for each in methods if not tree.call_of(each) and project.is_instance(each.value, FASTMCP)]
    kinds = {each: each.attr.value.removeprefix("add_") for each in taken}
    unseen = [Handler("MCPServer", kind, each, None, each.value, None, None, None) for each, kind in kinds.items()]
    unseen += [
        Handler("MCPServer", kind, name, None, None, None, None, None)
        for name in chosen_methods(project, FASTMCP)
        for kind in ("tool", "resource", "prompt")
    ]
    return [
        *(each if is_in_sight(project, each) else replace(each, function=None) for each in handlers(project)),
        *unseen,
    ]


@remembered
def _serves_others(project: Project) -> bool:
    """Whether code outside the project registers handlers, as a plugin or as the user of a library."""
    if any(_PLUGINS.match(project.files[each]) for each in product_paths(project, "entry_points(", "import_module(")):
        return True
    own = [each.function for each in _handlers(project) if _in_use(project, each.method)]
    makers = (scopes.function_of(each) for each in old_constructions(project) if _in_use(project, each))
    return not (own and all(own)) and any(_is_called_by_others(project, each) for each in makers)


def _in_use(project: Project, node: cst.CSTNode) -> bool:
    return bool(in_product(project, [node])) and "examples" not in tree.module_of(node).path.parts[-3:]


def _is_called_by_others(project: Project, maker: cst.CSTNode | None) -> bool:
    if not isinstance(maker, cst.FunctionDef) or not parameters(maker):
        return False
    mentions = project.mentions(tree.enclosing(maker, cst.ClassDef) or maker, anywhere=True)
    return not any(tree.call_of(each) and _in_use(project, each) for each in mentions)


@remembered
def _bases(project: Project) -> set[str]:
    found = set()
    if _serves_others(project):
        found = {"ExplainsResourceErrors", "ExplainsPromptErrors", *_for_uri(project, None)}
        found |= {base for each in old_constructions(project) for base in _for_tool(project, each, None)}
    for handler in _handlers(project):
        if handler.kind == "tool":
            found |= _for_tool(project, handler.method, handler.function)
        else:
            found.add(f"Explains{handler.kind.title()}Errors")
        if handler.kind == "prompt" and handler.function and _NO_MESSAGE.search(tree.code(handler.function)):
            found.add("QuotesPromptResults")
        if last_name(handler.method) == "resource":
            found |= _for_uri(project, given_name(handler))
            found |= _those_that_hold(ListsUnreadable=may_be_unreadable(project, handler))
    for call in project.constructions(*RESOURCES):
        found |= _for_uri(project, argument(call, "uri")) & {"NormalisesUris"}
    apps = in_product(project, project.attributes("streamable_http_app"))
    return found | _those_that_hold(
        NormalisesUris=any(project.method_calls(RESOURCES, "from_function")),
        MatchesPlainTemplates=any(project.attributes("add_template")),
        ExplainsResourceErrors=any(project.attributes("add_template")),
        ExplainsCompletionErrors=any(project.method_calls(FASTMCP, "completion")),
        BuildsOneApp=apps[1:] and in_product(project, project.attributes("session_manager")),
        RaisesValueErrors=any(_own_reads(project)) and project.matching(rb"(?:except|raises)\b.*\bValueError"),
    )


def _those_that_hold(**conditions: object) -> set[str]:
    return {name for name, holds in conditions.items() if holds}


def _own_reads(project: Project) -> Iterator[cst.Attribute]:
    modules = project.matching(rb"\.(?:read_resource|get_prompt)\((?!\))")
    methods = project.attributes_in(modules, "read_resource", "get_prompt")
    return (each for each in methods if seems(project, each.value, "ctx|context|mcp|server", FASTMCP, *CONTEXT))


def _for_tool(project: Project, at: cst.CSTNode, function: cst.FunctionDef | None) -> set[str]:
    """Of a function that cannot be found, anything is assumed that the project spells anywhere."""
    if function:
        returns = spelled_out(project, function.returns)
        takes_text = any(_OPTIONAL_TEXT.match(spelled_out(project, each.annotation)) for each in parameters(function))
        gives_dict, gives_blocks = bool(OLD_DICT.match(returns)), any(each in returns for each in _BLOCKS)
    else:
        takes_text, is_open = True, _serves_others(project)
        gives_dict, gives_blocks = (is_open or bool(project.paths_mentioning(*each)) for each in (["Dict["], _BLOCKS))
    is_structured = not is_held_before(project, at, "mcp", "1.10")
    return _those_that_hold(
        ReadsNullAsNone=takes_text,
        SendsOnlyContent=not is_structured,
        NestsDictResults=is_structured and gives_dict,
        StructuresContentBlocks=is_structured and gives_blocks,
    )


def _for_uri(project: Project, given: cst.Arg | None) -> set[str]:
    value = given.value if given else None
    if isinstance(value, cst.Call) and value.args and last_name(value.func).endswith("Url"):
        value = value.args[0].value
    if not isinstance(uri := value and project.constant(value), str):
        return {"MatchesPlainTemplates", "NormalisesUris"}
    return {"MatchesPlainTemplates"} if "{" in uri else _those_that_hold(NormalisesUris=is_respelled(uri))


@remembered
def _plain_handlers(project: Project) -> dict[str, list[cst.FunctionDef] | None]:
    """For each base that would keep them on the event loop, the plain handlers if all can be `async def` instead."""
    if _serves_others(project):
        return {"RunsOnEventLoop": None, "ReadsOnEventLoop": None}
    found: dict[str, list[Handler]] = {}
    for handler in _handlers(project):
        is_object = last_name(handler.method) in ("add_resource", "add_prompt")
        is_plain = not handler.function or starts_plain(project, handler.function)
        if is_plain and not is_object and not _is_text(handler):
            found.setdefault("RunsOnEventLoop" if handler.kind == "tool" else "ReadsOnEventLoop", []).append(handler)
    is_linted = any(_ASYNC_RULES.search(data) for path, data in project.files.items() if path.suffix == ".toml")
    may_change = not is_linted and not project.paths_mentioning(*MANAGERS)
    chosen: dict[str, list[cst.FunctionDef] | None] = {} if _handlers(project) else {"RunsOnEventLoop": None}
    for base, plain in found.items():
        is_private = may_change and all(_only_the_sdk_calls(project, each) for each in plain)
        chosen[base] = [each.function for each in plain if each.function] if is_private else None
    return chosen


def _is_text(handler: Handler) -> bool:
    """Whether a prompt or a resource only returns a value that takes no call to make, which any thread can do."""
    function = handler.as_written if handler.kind != "tool" else None
    if not function or len(function.decorators) > 1 or len(function.body.body) > 1 + bool(function.get_docstring()):
        return False
    return not any(tree.inside(function.body, each) for each in (cst.Call, cst.Attribute, cst.For, cst.While))


def _only_the_sdk_calls(project: Project, handler: Handler) -> bool:
    function, server = handler.as_written, handler.server
    if not function or len(function.decorators) > 1 or not isinstance(scopes.scope_of(function), cst.Module):
        return False
    if not server or not is_a(project, server, FASTMCP) or tree.inside(function, cst.Yield):
        return False
    returned = (each.value.func for each in tree.inside(function, cst.Return) if isinstance(each.value, cst.Call))
    if any(getattr(each, "asynchronous", None) for callee in returned for each in project.definitions(callee)):
        return False
    name, stem = re.escape(function.name.value), re.escape(tree.module_of(function).path.stem)
    is_quoted = project.matching(rf"""\.{name}["']|(?:__all__|getattr)[^)\]]*["']{name}["']""".encode())
    is_imported = project.matching(rf"{stem}[ \t]+import[ \t](?:\([^)]*|.*)\b{name}\b".encode(errors="replace"))
    is_loaded = any(f".{function.name.value}(".encode() in project.files[e] for e in project.paths_mentioning(*_LOADS))
    return not (is_quoted or is_imported or is_loaded) and not project.mentions(function, anywhere=True)
