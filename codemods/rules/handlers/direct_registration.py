"""A function reaches the SDK without passing through its server, and would run on a worker thread.

`Tool.from_function(f)`, `Tool(fn=f)` and the managers' own methods bypass what `PortedServer` keeps. The
fix wraps the function where it is handed over, so that it runs on the event loop and its result keeps its shape.

Code that takes a plain function back out of a manager, as tests do with `tool.fn`, gets it without that wrapper.
Code that counts on the titles in a tool's `parameters`, which are gone, is reported.
"""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.annotations import spelled_out
from codemods.model.classes import seems
from codemods.model.usage import body_around, strings
from codemods.model.versions import is_held_before
from codemods.rule import Hit, rule
from codemods.sdks.mcpserver import MANAGERS, OLD_DICT, handlers, old_constructions
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name
from codemods.syntax.project import Project

_PACKAGE = "mcp.server.fastmcp"
_MAKERS = ("tools.Tool", "prompts.Prompt", "resources.FunctionResource", "resources.ResourceTemplate")
_COMPONENTS = [f"{_PACKAGE}.{each}" for each in (*_MAKERS, "resources.Resource")]


@rule("MCP208", "direct-registration", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call, is_tool in _registrations(project):
        if not (given := argument(call, "fn", 0)) or isinstance(tree.parent(call), cst.Attribute):
            continue
        functions = [each for each in project.definitions(given.value) if isinstance(each, cst.FunctionDef)]
        is_unstructured = is_tool and is_held_before(project, call, "mcp", "1.10")
        gives_dict = any(OLD_DICT.match(spelled_out(project, each.returns)) for each in functions)
        is_nested = is_tool and not is_unstructured and (gives_dict if functions else project.paths_mentioning("Dict["))
        is_async = functions and all(each.asynchronous for each in functions)
        wrapper = "nest_dict_result" if is_nested else "" if is_async else "on_event_loop"
        if wrapper or is_unstructured:
            message = "This function would run on a thread, or have its result reshaped"
            yield Hit(given, message, partial(_keep, call, given, wrapper, is_unstructured))
    plain = (not (each.function and each.function.asynchronous) for each in handlers(project))
    for module in project.mentioning(*MANAGERS) if old_constructions(project) and any(plain) else ():
        held = [each for each in project.attributes_in([module], "fn") if seems(project, each.value, "", *_COMPONENTS)]
        # Code that replaces the function, or asks if it is async, has to go on seeing what the SDK does.
        for each in () if "is_async" in module.text or any(map(scopes.assigned, held)) else held:
            if not isinstance(tree.parent(tree.call_of(each) or each), cst.Await):
                yield Hit(each, "This would be a coroutine function", partial(_unwrap, each))
    for module in project.mentioning("_tool_manager") if project.paths_mentioning('["title"]') else ():
        for key in strings(module, "title"):
            item = tree.enclosing(key, cst.Subscript) if isinstance(tree.parent(key), cst.Index) else None
            is_schema = item and re.search("parameters|schema|prop", tree.code(item.value))
            if item and is_schema and not scopes.assigned(item) and ".parameters" in body_around(key):
                yield Hit(item, "A tool's schema has no titles now", remedy="Allow for a missing title.")


def _unwrap(held: cst.Attribute, editor: Editor) -> None:
    editor.wrap(held, "mcp_support.as_registered")


def _registrations(project: Project) -> Iterator[tuple[cst.Call, bool]]:
    for method in project.attributes("from_function"):
        made = [each for each in _MAKERS if project.refers_to(method.value, f"{_PACKAGE}.{each}")]
        if made and (call := tree.call_of(method)):
            yield call, made == ["tools.Tool"]
    for call in project.method_calls(f"{_PACKAGE}.tools.ToolManager", "add_tool"):
        yield call, True
    for call in project.method_calls(f"{_PACKAGE}.resources.ResourceManager", "add_template"):
        yield call, False
    for call in project.calls_to(*(f"{_PACKAGE}.{each}" for each in _MAKERS)):
        yield call, False


def _keep(call: cst.Call, given: cst.Arg, wrapper: str, is_unstructured: bool, editor: Editor) -> None:
    if wrapper:
        editor.wrap(given.value, f"mcp_support.{wrapper}")
    if wrapper and (flag := argument(call, "is_async")):
        editor.replace(flag.value, "True")
        for name in scopes.bindings(flag.value) if isinstance(flag.value, cst.Name) else ():
            line = tree.enclosing(name, cst.Assign)
            if line and last_name(line.value) == "False" and scopes.uses(name) == [flag.value]:
                editor.remove(line)
    if is_unstructured:
        editor.add_argument(call, "structured_output=False")
