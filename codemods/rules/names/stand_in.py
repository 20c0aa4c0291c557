"""A test's stand-in for an SDK object no longer fits the code under test.

A fake with a `clientInfo` attribute stops working once the code reads `client_info`, and a request context that a
fixture builds needs two more arguments. The fix moves both along with the code.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import libcst as cst

from codemods.editing.editor import Editor
from codemods.model.fields import renamed_fields
from codemods.rule import Hit, rule
from codemods.syntax import scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.nodes import argument, last_name, string_value
from codemods.syntax.project import Project

_RENAMED = {"get_context": "current_context"}
_MAKES_ATTRIBUTES = re.compile(r"type|\w*Mock|SimpleNamespace|configure_mock|namedtuple|object|patch|setattr")
_MAY_STUB = re.compile(rb"class |type\(|Mock|SimpleNamespace|namedtuple|patch")
_POSITIONAL = ("request_id", "meta", "session", "lifespan_context")
_REQUIRED = {"protocol_version": '"2025-11-25"', "method": '"tools/call"'}


@rule("MCP120", "stand-in", "error", "safe")
def check(project: Project) -> Iterator[Hit]:
    for call in project.calls_to("mcp.server.ServerRequestContext"):
        if not any(each.star for each in call.args) and not all(argument(call, name) for name in _REQUIRED):
            yield Hit(call, "A request context needs `protocol_version` and `method` now", partial(_complete, call))
    if not project.modules:
        return
    paths = [path for path in project.files if path.suffix == ".py"]
    tests = {path: project.files[path] for path in paths if project.layout.is_test(path)}
    product = b"\n".join(project.files[path] for path in paths if path not in tests) if tests else b""
    renamed = renamed_fields() | _RENAMED
    in_tests = b"\n".join(tests.values())
    for old in (each for each in renamed if each.encode() in in_tests):
        if not _uses(product, old) and _uses(product, renamed[old]):
            modules = _modules(project, tests, old)
            for name in (each for module in modules for each in _stubs(module, old)):
                message = f"This stands in for `{old}`, which the code now reads as `{renamed[old]}`"
                yield Hit(name, message, partial(_rename, modules, name, old, renamed[old]))


def _uses(code: bytes, name: str) -> bool:
    """As an attribute, and not as the key of a dict."""
    for each in re.finditer(rf"{name}\b".encode(), code):
        before = code[max(0, each.start() - 80) : each.start()]
        if before.endswith(b".") or re.search(rb"attr\([^()]*[\"']\Z", before):
            return True
    return False


def _modules(project: Project, tests: dict[Path, bytes], name: str) -> list[Module]:
    """The tests that have a name, if any of them may stub it."""
    having = [path for path, data in tests.items() if name.encode() in data]
    may_stub = any(_MAY_STUB.search(tests[path]) for path in having)
    return [each for path in having if may_stub and (each := project.load(path))]


def _stubs(module: Module, name: str) -> Iterator[cst.CSTNode]:
    """Where a test gives an object an attribute of this name."""
    for each in module.names(name):
        parent = tree.parent(each)
        if isinstance(parent, cst.Attribute) and parent.attr is each:
            above = tree.parent(parent)
            is_set_up = isinstance(above, cst.Attribute) and above.attr.value in ("return_value", "side_effect")
            yield from [each] if scopes.binder(parent) or is_set_up else []
        elif isinstance(parent, cst.Arg) and parent.keyword is each:
            yield from [each] if _makes_attributes(tree.parent(parent)) else []
        elif scopes.binder(each) and isinstance(scopes.scope_of(each), cst.ClassDef):
            yield each
    for text in module.holding(cst.SimpleString, name):
        holder = tree.parent(text)
        if isinstance(holder, cst.Element) or (isinstance(holder, cst.DictElement) and holder.key is text):
            passed = tree.parent(tree.parent(holder) or holder)
            call = tree.parent(passed) if isinstance(passed, cst.Arg) else None
            is_data = isinstance(passed, cst.Arg) and passed.keyword and "spec" not in passed.keyword.value
            is_data = is_data or (isinstance(call, cst.Call) and last_name(call.func) in ("object", "patch", "setattr"))
        else:
            call = tree.parent(holder) if isinstance(holder, cst.Arg) and not holder.keyword else None
            is_data = False
        if not is_data and _makes_attributes(call) and name in re.split("[. ,]", string_value(text) or ""):
            yield text


def _makes_attributes(call: cst.CSTNode | None) -> bool:
    return isinstance(call, cst.Call) and _MAKES_ATTRIBUTES.fullmatch(last_name(call.func)) is not None


def _rename(modules: list[Module], stub: cst.CSTNode, old: str, new: str, editor: Editor) -> None:
    """A fake class is built and read all over the tests, so its field is renamed in each place."""
    names = [each for module in modules for each in module.names(old)] if isinstance(stub, cst.Name) else []
    for each in (stub, *names):
        call = (
            tree.parent(parent) if isinstance(parent := tree.parent(each), cst.Arg) and parent.keyword is each else None
        )
        if not isinstance(call, cst.Call) or _makes_attributes(call) or editor.project.definitions(call.func):
            editor.replace(each, re.sub(rf"\b{old}\b", new, tree.code(each)))


def _complete(call: cst.Call, editor: Editor) -> None:
    for name, given in zip(_POSITIONAL, [each for each in call.args if not each.keyword], strict=False):
        span = tree.module_of(call).span(given.value, parentheses=True)
        editor.replace_span(call, span, f"{name}={editor.quote(span)}")
    if experimental := argument(call, "experimental"):
        editor.remove(experimental)
    for name in (each for each in _REQUIRED if not argument(call, each)):
        editor.add_argument(call, f"{name}={_REQUIRED[name]}")
