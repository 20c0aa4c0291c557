"""Where a value goes: through variables, into the project's functions and out of them."""

from collections.abc import Iterator, Sequence

from codemods.typescript.scopes import binding, uses
from codemods.typescript.syntax import (
    FUNCTIONS,
    TRANSPARENT,
    Node,
    Source,
    arguments,
    call_of,
    callee_name,
    function_name,
    parameters,
    reference,
)
from codemods.typescript.values import Values

_CARRYING = (*TRANSPARENT, "template_substitution", "template_string")
_MAX_REACH = 2000


class Flow:
    def __init__(self, sources: Sequence[Source], values: Values) -> None:
        self._sources = sources
        self._values = values

    def reached_by(self, *starts: Node) -> list[Node]:
        """The expressions that hold the value of one of these, or a text made from it."""
        reached, seen = list(starts), set(starts)
        for node in reached:
            following = [each for each in self._next(node) if each not in seen] if len(seen) < _MAX_REACH else []
            seen.update(following)
            reached += following
        return list(dict.fromkeys(reached))

    def callers(self, function: Node) -> list[Node]:
        name = function_name(function)
        names = (each for source in self._sources for each in source.spelled(name.text)) if name else ()
        return [call for each in names if (call := call_of(each)) and self._values.of(reference(each)) == function]

    def _next(self, node: Node) -> Iterator[Node]:
        parent = node.parent
        if "identifier" in node.kind and binding(node) == node:
            yield from uses(node)
        elif parent.kind in _CARRYING or parent.text_of("operator") in ("??", "||", "+") or _is_branch(node):
            yield parent
        elif node.kind == "shorthand_property_identifier":
            yield from self._destructured(parent, node.text)
        elif parent.kind == "pair" and parent["value"] == node:
            yield from self._destructured(parent.parent, parent.text_of("key"))
        elif parent.kind in ("variable_declarator", "assignment_expression") and node in (
            parent["value"],
            parent["right"],
        ):
            target = parent["name"] or parent["left"]
            if target and target.kind == "identifier" and (variable := binding(target)):
                yield variable
        elif parent.kind == "arguments":
            yield from self._received(node, parent.parent)
        elif parent.kind == "return_statement" or (parent.kind == "arrow_function" and parent["body"] == node):
            function = node.enclosing(*FUNCTIONS)
            yield from self.callers(function) if function else ()

    def _received(self, argument: Node, call: Node) -> Iterator[Node]:
        if callee_name(call).text == "String":
            yield call
        elif (parameter := self._parameter(argument)) and parameter.kind == "identifier":
            yield parameter

    def _destructured(self, literal: Node, key: str) -> Iterator[Node]:
        """From `f({ key })` into `function f({ key })`."""
        pattern = self._parameter(literal) if literal.parent.kind == "arguments" else None
        if pattern and pattern.kind == "object_pattern":
            yield from (each.parent["value"] or each for each in pattern.spelled(key))

    def _parameter(self, argument: Node) -> Node | None:
        call = argument.parent.parent
        function = self._values.of(call["function"])
        if isinstance(function, Node) and function.kind in FUNCTIONS and argument in arguments(call):
            return next(iter(parameters(function)[arguments(call).index(argument) :]), None)
        return None


def _is_branch(node: Node) -> bool:
    return node.parent.kind == "ternary_expression" and node.parent["condition"] != node
