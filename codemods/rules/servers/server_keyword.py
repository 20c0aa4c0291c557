"""The `fastmcp` constructor has lost a keyword, and raises `TypeError` for it.

| Keyword | Fix |
|---|---|
| `on_duplicate_tools`, `on_duplicate_resources`, `on_duplicate_prompts` | `on_duplicate`, if they agree |
| `include_tags`, `exclude_tags` | `enable(tags=..., only=True)` and `disable(tags=...)` on the new server |
| `tool_transformations` | `transforms=[ToolTransform(...)]` |
| `include_fastmcp_meta` | Removed: a component's tags are always in its `_meta` |
| `dependencies` | Removed, if the manifest declares them all |
| `tags`, or one that no release has | Removed: early 2.x took any keyword, and did nothing with it |

`tool_serializer`, `sampling_handler` and the rest are reported, and so is one that arrives through `**`.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst
from packaging.utils import canonicalize_name

from codemods.editing.editor import Editor, Fix
from codemods.editing.rewrites import is_none, remove
from codemods.model.servers import is_one_choice
from codemods.model.versions import constructor_keywords, ranges_for
from codemods.rule import Hit, rule
from codemods.sdks.fastmcp.generation import came_from, importers
from codemods.sdks.fastmcp.servers import SETTINGS, constructor_calls, factory_calls, follow, own_keywords
from codemods.sdks.install import can_set_up, name_server
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name, string_value
from codemods.syntax.project import Project

_DUPLICATES = ("on_duplicate_tools", "on_duplicate_resources", "on_duplicate_prompts")
_TAGS = ("include_tags", "exclude_tags")
_REMEDIES = {
    **dict.fromkeys(SETTINGS, "Pass it to `run()` or `http_app()`."),
    **dict.fromkeys(_DUPLICATES, "Choose one behaviour for all components, and pass it as `on_duplicate`."),
    **dict.fromkeys(_TAGS, "Call `enable(tags=..., only=True)` or `disable(tags=...)` on the server."),
    **dict.fromkeys(("sampling_handler", "sampling_handler_behavior"), "Call the model from the tool."),
    "tool_serializer": "Return a `ToolResult` with the text that you want from each tool.",
    "tool_transformations": "Pass `transforms=[ToolTransform(...)]`.",
    "dependencies": "Declare them in your manifest, or in `fastmcp.json`.",
}
_RETIRED = ("dependencies", "resource_prefix_format", "cache_expiration_seconds", "auth_server_provider")
"""Gone before the last 2.x release, so the recorded constructors lack them."""


@rule("MCP505", "server-keyword", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    if not importers(project):
        return
    gone = {*constructor_keywords(2), *constructor_keywords(3), *_RETIRED} - constructor_keywords(4)
    for call in constructor_calls(project):
        refused = gone - own_keywords(project, call)
        known = {*gone, *constructor_keywords(4), *own_keywords(project, call)}
        is_early = came_from(project, call) == 2 and call not in factory_calls(project)
        for each in call.args:
            keyword = last_name(each.keyword)
            if keyword in refused and keyword not in SETTINGS:
                yield _hit(each, keyword, _fix(project, call, each, keyword))
            elif keyword and keyword not in known and is_early:
                yield _hit(each, keyword, partial(remove, each))
            elif each.star == "**":
                yield from (_hit(key, name, None) for key, name in _keys(project, each.value) if name in refused)


def _hit(node: cst.CSTNode, keyword: str, fix: Fix | None) -> Hit:
    return Hit(node, f"`FastMCP()` no longer takes `{keyword}`", fix, _REMEDIES.get(keyword, "Remove it."))


def _keys(project: Project, mapping: cst.BaseExpression) -> Iterator[tuple[cst.CSTNode, str]]:
    """The keys that a mapping is made with or given later."""
    for source in project.sources(mapping):
        if isinstance(source, cst.Dict):
            keys = (each.key for each in source.elements if isinstance(each, cst.DictElement))
            yield from ((key, string_value(key) or "") for key in keys)
        elif isinstance(source, cst.Call) and last_name(source.func) == "dict":
            yield from ((each, last_name(each.keyword)) for each in source.args)
    bindings = scopes.bindings(mapping) if isinstance(mapping, cst.Name) else []
    for item in (tree.parent(use) for binding in bindings for use in scopes.uses(binding)):
        if (
            isinstance(item, cst.Subscript)
            and scopes.binder(item)
            and isinstance(key := item.slice[0].slice, cst.Index)
        ):
            yield item, string_value(key.value) or ""


def _fix(project: Project, call: cst.Call, given: cst.Arg, keyword: str) -> Fix | None:
    if is_none(given.value) or keyword == "include_fastmcp_meta":
        return partial(remove, given)
    if keyword == "dependencies":
        return partial(remove, given) if _are_declared(project, given.value) else None
    if keyword in _DUPLICATES:
        all_given = [each for name in _DUPLICATES if (each := argument(call, name)) and not is_none(each.value)]
        values = {project.constant(each.value) or tree.code(each.value) for each in all_given}
        return partial(_merge, all_given) if len(values) == 1 else None
    if keyword in _TAGS:
        return partial(_filter, call) if can_set_up(call) and not is_one_choice(call) else None
    return partial(_transform, given) if keyword == "tool_transformations" else None


def _are_declared(project: Project, requirements: cst.BaseExpression) -> bool:
    """Only `fastmcp install` read this list, so it can go once a manifest holds the same."""
    listed, *others = project.sources(requirements)
    if others or not isinstance(listed, cst.List):
        return False
    names = [re.split(r"[^\w.-]", str(project.constant(each.value)))[0] for each in listed.elements]
    return all(ranges_for(project, requirements, canonicalize_name(name)) for name in names)


def _merge(given: list[cst.Arg], editor: Editor) -> None:
    assert given[0].keyword
    editor.replace(given[0].keyword, "on_duplicate")
    for each in given[1:]:
        editor.remove(each)


def _filter(call: cst.Call, editor: Editor) -> None:
    given = {name: each for name in _TAGS if (each := argument(call, name)) and not is_none(each.value)}
    for each in given.values():
        editor.remove(each)
    texts = {name: editor.text(each.value) for name, each in given.items()}
    if not all(isinstance(each.value, cst.Set) for each in given.values()):
        arguments = [name_server(editor, call), *(f"{name}={text}" for name, text in texts.items())]
        editor.insert_after(call, f"{editor.name('mcp_support.filter_by_tags', call)}({', '.join(arguments)})")
        return
    for name, text in texts.items():
        follow(editor, call, f"enable(tags={text}, only=True)" if name == "include_tags" else f"disable(tags={text})")


def _transform(given: cst.Arg, editor: Editor) -> None:
    assert given.keyword
    is_certain = isinstance(given.value, cst.Dict | cst.DictComp)
    configs = editor.text(given.value) if is_certain else f"{editor.operand(given.value)} or {{}}"
    editor.replace(given.keyword, "transforms")
    editor.replace(given.value, f"[{editor.name('fastmcp.server.transforms.ToolTransform', given)}({configs})]")
