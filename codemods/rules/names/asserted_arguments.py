"""A test checks HTTP options among the arguments of a mocked server class.

`host`, `port`, `stateless_http` and the like are no longer arguments of the SDK's server. After `fix` the server still
gets them, but in another way, so a test that expects them in the call of a mock fails.

Compare with the call as `fix` has written it. On `mcp` the options are in `http=HttpOptions(...)`, and on `fastmcp` in
a call of `update_settings()`.
"""

from collections.abc import Iterator

import libcst as cst

from codemods.model.usage import body_around, calls_named
from codemods.rule import Hit, rule
from codemods.sdks.mcpserver import HTTP_OPTIONS
from codemods.syntax import scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.nodes import last_name, parameters, string_value
from codemods.syntax.project import Project

_CLASSES = (".FastMCP", ".PortedServer")


@rule("MCP124", "asserted-arguments", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    asserting = set(project.paths_mentioning("assert_called", "call_args")) if project.modules else set()
    for path in project.paths_mentioning(*(name + quote for name in _CLASSES for quote in "\"'")) if asserting else ():
        module = project.load(path) if path in asserting else None
        if module and (checks := sorted(_checks(module), key=tree.span)):
            message = "This file's tests expect HTTP options among the server's arguments, where they no longer are"
            yield Hit(checks[0], message, remedy="Compare with the call as it is after `fix`.")


def _checks(module: Module) -> Iterator[cst.CSTNode]:
    mocks = set(_mocks(module))
    for name in ("assert_called_once_with", "assert_called_with", "call_args"):
        for attribute in (each for each in module.attributes(name) if last_name(each.value) in mocks):
            if call := tree.call_of(attribute):
                yield from [attribute] * any(last_name(each.keyword) in HTTP_OPTIONS for each in call.args)
            else:
                body = body_around(attribute).replace("'", '"')
                yield from [attribute] * any(f'"{option}"' in body for option in HTTP_OPTIONS)


def _mocks(module: Module) -> Iterator[str]:
    """What the tests call their stand-in for the server's class."""
    for call in calls_named(module.tree, "patch"):
        if not call.args or not (string_value(call.args[0].value) or "").endswith(_CLASSES):
            continue
        match tree.parent(call):
            case cst.WithItem(asname=cst.AsName(name=name)):
                yield last_name(name)
            case cst.Decorator() as own if isinstance(test := tree.parent(own), cst.FunctionDef):
                below = test.decorators[test.decorators.index(own) + 1 :]
                position = sum("patch" in tree.code(each) for each in below)
                position += isinstance(scopes.scope_of(test), cst.ClassDef)
                yield from (each.name.value for each in parameters(test)[position : position + 1])
