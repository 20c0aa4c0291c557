"""The pytest fixtures behind a test's parameters."""

import libcst as cst

from codemods.syntax import scopes, tree
from codemods.syntax.nodes import is_decorated
from codemods.syntax.sources import Sources


def fixtures(sources: Sources, name: str, function: cst.FunctionDef) -> list[cst.FunctionDef]:
    """The pytest fixture that supplies a parameter of a test or of another fixture."""
    path = tree.module_of(function).path
    if not function.name.value.startswith("test") and not is_decorated(function, "fixture"):
        return []
    for module in filter(None, map(sources.load, [path, *(folder / "conftest.py" for folder in path.parents)])):
        defined = (tree.parent(each) for each in module.names(name))
        found = [each for each in defined if isinstance(each, cst.FunctionDef) and is_decorated(each, "fixture")]
        near = [each for each in found if scopes.scope_of(each) is scopes.scope_of(function)]
        if found:
            return near or found
    return []
