"""A level stored by `logging/setLevel` would filter the logs of 2026-07-28 requests.

Those clients never call `logging/setLevel`; each request names its own `logLevel`. A threshold that the server keeps
for itself would stay at its default for them, or at whatever an older client last chose.

The handler stays for older clients. The fix reads the threshold through `log_threshold()`, which prefers the current
request's level.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.flow import receivers
from codemods.rule import Hit, rule
from codemods.sdks.adapters import model_of
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, parameters
from codemods.syntax.project import Project

_MESSAGE = "This level comes from `logging/setLevel`, and overrides the `logLevel` of a 2026-07-28 request"
_REMEDY = "Prefer the request's `io.modelcontextprotocol/logLevel`, which is in `ctx.meta`."
_MAX_HOPS = 3


class _Store(NamedTuple):
    target: cst.BaseExpression
    value: cst.BaseExpression
    level: str
    """The parameter that holds the level."""


@rule("MCP411", "stored-log-level", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for handler in (each.function for each in model_of(project).handlers if each.kind == "set_logging_level"):
        if not handler or not parameters(handler):
            continue
        for store in _stores(project, handler, parameters(handler)[-1].name, _MAX_HOPS):
            for read in _reads(project, store):
                fix = partial(_prefer_request, store, read) if _is_portable(store, read) else None
                yield Hit(read, _MESSAGE, fix, _REMEDY)
        for call in (each for each in tree.inside(handler, cst.Call) if last_name(each.func) == "setLevel"):
            message = "Clients of 2026-07-28 never call `logging/setLevel`, and cannot change this level"
            yield Hit(call, message, remedy="Take the logger's level from the configuration.", severity="warning")


def _stores(project: Project, function: cst.FunctionDef, level: cst.Name, hops: int) -> Iterator[_Store]:
    for use in scopes.uses(level):
        field = tree.parent(use)
        is_field = isinstance(field, cst.Attribute) and field.attr.value == "level"  # Of a native handler's params.
        statement = tree.enclosing(use, cst.Assign) or tree.enclosing(use, cst.AnnAssign)
        if statement and statement.value and tree.contains(statement.value, use):
            target = statement.targets[0].target if isinstance(statement, cst.Assign) else statement.target
            is_local = isinstance(target, cst.Name) and target in scopes.bindings_in(function, target.value)
            if not is_local:
                yield _Store(target, statement.value, "" if is_field else level.value)
            elif isinstance(target, cst.Name) and hops:
                later = _stores(project, function, target, hops - 1)
                yield from (each if statement.value is field else each._replace(level="") for each in later)
        for name in receivers(project, field if field and is_field else use) if hops else ():
            yield from _stores(project, scopes.function_of(name) or function, name, hops - 1)


def _reads(project: Project, store: _Store) -> Iterator[cst.BaseExpression]:
    target, setter = store.target, scopes.function_of(store.target)
    found: list[cst.BaseExpression]
    if isinstance(target, cst.Name):
        found = [*scopes.uses(target), *_through_module(project, target)]
    elif isinstance(target, cst.Attribute):
        owners = project.values(target.value, anywhere=True)
        classes = {getattr(each, "cls", each) for each in owners}
        found = [
            each
            for each in project.attributes(target.attr.value, anywhere=True)
            if (tree.code(each) == tree.code(target) and tree.module_of(each) is tree.module_of(target))
            or classes & {getattr(value, "cls", value) for value in project.values(each.value, anywhere=True)}
        ]
    else:
        spelling = tree.code(target).replace("'", '"')
        entries = tree.module_of(target).nodes(cst.Subscript)
        found = [each for each in entries if tree.code(each).replace("'", '"') == spelling]
    for each in found:
        function = scopes.function_of(each)
        is_test = project.layout.is_test(tree.module_of(each).path)
        if function and function is not setter and not scopes.binder(each) and not is_test:
            prefers_request = re.search(r"log_threshold\(|logLevel|LOG_LEVEL_META_KEY", tree.code(function))
            yield from () if prefers_request else [each]


def _through_module(project: Project, variable: cst.Name) -> Iterator[cst.Attribute]:
    home = tree.module_of(variable).path
    for each in project.attributes(variable.value, anywhere=True):
        if any(getattr(owner, "path", None) == home for owner in project.values(each.value, anywhere=True)):
            yield each


def _is_portable(store: _Store, read: cst.CSTNode) -> bool:
    """Whether the way in which the level is converted for storing can be written at the place where it is read."""
    names = [each for each in tree.inside(store.value, cst.Name) if scopes.is_use(each) and each.value != store.level]
    is_visible = all(scopes.lookup(each.value, each) == scopes.lookup(each.value, read) for each in names)
    return bool(store.level) and is_visible and "\n" not in tree.code(store.value)


def _prefer_request(store: _Store, read: cst.CSTNode, editor: Editor) -> None:
    value = tree.code(store.value)
    conversion = [] if value in (store.level, f"str({store.level})") else [f"lambda {store.level}: {value}"]
    editor.wrap(read, "mcp_support.log_threshold", *conversion)
