"""Whether the source shows what the SDK is handed as a handler. Where it does not, a rule assumes the worst."""

import re

import libcst as cst

from codemods.model.classes import is_a
from codemods.model.parts import Handler
from codemods.model.usage import product_paths
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import decorator_name, is_decorated, last_name, string_value
from codemods.syntax.project import Project

_COPIES = re.compile(r"\bupdate_wrapper\(|\.__(?:doc|signature|annotations)__ *=[^=]")


def known_functions(project: Project, handler: Handler) -> list[cst.FunctionDef]:
    known = [handler.function] if handler.function or not handler.passed else project.definitions(handler.passed)
    return [each for each in known if isinstance(each, cst.FunctionDef)]


@remembered
def is_in_sight(project: Project, handler: Handler) -> bool:
    """Whether `known_functions` are all that get registered here, each with its own signature and docstring."""
    known = known_functions(project, handler)
    return bool(known) and is_closed(project, handler) and not any(_is_dressed_up(project, each) for each in known)


def is_closed(project: Project, handler: Handler) -> bool:
    """Inference finds some of the functions that a parameter or a table can hold, and never knows that it has all."""
    return not handler.passed or _names_only_functions(project, handler.passed)


def chosen_methods(project: Project, cls: str) -> list[cst.Name]:
    """The `getattr` in each `getattr(server, kind)`, which may be how a table of handlers is registered."""
    modules = (each for each in project.modules if not project.layout.is_test(each.path))
    calls = ((name, tree.call_of(name)) for module in modules for name in module.names("getattr"))
    chosen = ((name, call.args) for name, call in calls if call and len(call.args) == 2)
    return [name for name, (owner, key) in chosen if is_a(project, owner.value, cls) and not string_value(key.value)]


def starts_plain(project: Project, function: cst.FunctionDef) -> bool:
    """Whether a handler is synchronous. An `async def` is, behind a decorator whose wrapper is a plain `def`."""
    own = map(tree.code, _own_decorators(project, function))
    return not function.asynchronous or any("wraps(" in each and "async def" not in each for each in own)


def _own_decorators(project: Project, function: cst.FunctionDef) -> list[cst.CSTNode]:
    decorators = (each for used in function.decorators for each in project.definitions(decorator_name(used)))
    return [each for each in decorators if tree.module_of(each).path not in project.support]


def _is_dressed_up(project: Project, function: cst.FunctionDef) -> bool:
    outer, module = tree.enclosing(function, cst.FunctionDef), tree.module_of(function)
    if is_decorated(function, "wraps") or (outer and _COPIES.search(tree.code(outer))):
        return True
    return any(f"{function.name.value}.__{each}__" in module.text for each in ("signature", "annotations"))


def _names_only_functions(project: Project, passed: cst.CSTNode) -> bool:
    if isinstance(passed, cst.Call) and any("mcp_support." in each for each in project.qualified(passed.func)):
        passed = passed.args[0].value
    passed = passed.value if isinstance(passed, cst.Attribute) and passed.attr.value == "fn" else passed
    for source in project.sources(passed):
        match parent := tree.parent(source):
            case cst.FunctionDef():
                is_named = not _is_overridden(project, parent)
            case cst.For(iter=cst.List(elements) | cst.Tuple(elements)) if parent.target is source:
                is_named = all(_names_only_functions(project, each.value) for each in elements)
            case _:
                is_named = False
        if not is_named:
            return False
    return True


def _is_overridden(project: Project, method: cst.FunctionDef) -> bool:
    owner, name = scopes.scope_of(method), method.name.value
    if not isinstance(owner, cst.ClassDef):
        return False
    derives = re.compile(rf"class \w+\([^)]*\b{last_name(owner.name)}\b".encode()).search
    texts = [project.files[path] for path in product_paths(project, owner.name.value)]
    count = sum(project.files[path].count(f"def {name}(".encode()) for path in product_paths(project, f"def {name}("))
    return count > 1 and any(map(derives, texts))
