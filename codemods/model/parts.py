"""What an MCP server is made of, whichever SDK it is written on."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import libcst as cst

from codemods.syntax import tree
from codemods.syntax.nodes import argument

Flavour = Literal["low-level", "MCPServer", "fastmcp"]


class Server(NamedTuple):
    flavour: Flavour
    call: cst.Call
    """What makes it."""


@dataclass(frozen=True)
class Handler:
    """One place where a function is registered to answer requests."""

    flavour: Flavour
    kind: str
    """`tool`, `resource` or `prompt`; for the low-level server's other handlers, the name of their decorator."""
    method: cst.Attribute | cst.Name
    """`server.tool`, `server.call_tool`, `Tool.from_function`, or a free decorator such as `tool`."""
    call: cst.Call | None
    """What holds the options. None for a bare decorator."""
    server: cst.BaseExpression | None
    decorator: cst.Decorator | None
    passed: cst.BaseExpression | None
    """The function, where it is an argument."""
    function: cst.FunctionDef | None

    def option(self, keyword: str) -> cst.Arg | None:
        return argument(self.call, keyword) if self.call else None

    @property
    def use(self) -> cst.CSTNode:
        """The decorator, or the call that takes the function."""
        return self.decorator or (self.passed and tree.enclosing(self.passed, cst.Call)) or self.method

    @property
    def as_written(self) -> cst.FunctionDef | None:
        """The function, if it is decorated and no other decorator comes between it and the SDK."""
        is_innermost = self.function and self.decorator and self.function.decorators[-1] is self.decorator
        return self.function if is_innermost else None


class Question(NamedTuple):
    call: cst.Call
    kind: str
    """`elicitation`, `sampling` or `roots`."""
