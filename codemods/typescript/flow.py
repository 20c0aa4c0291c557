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
        elif (
            parent.kind in _CARRYING
            or (parent.kind == "ternary_expression" and parent["condition"] != node)
            or (parent.kind == "binary_expression" and parent.text_of("operator") in ("??", "||", "+"))
        ):
            yield parent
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
        function = self._values.of(call["function"])
        if callee_name(call).text == "String":
            yield call
        elif isinstance(function, Node) and function.kind in FUNCTIONS:
            index = arguments(call).index(argument)
            yield from (each for each in parameters(function)[index : index + 1] if each.kind == "identifier")
