"""Syntax trees. Nodes are found by searching the bytes, so a file with no word of interest is not parsed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import tree_sitter
import tree_sitter_typescript

FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
CLASSES = ("class", "class_declaration", "abstract_class_declaration")
TRANSPARENT = (
    "parenthesized_expression",
    "await_expression",
    "non_null_expression",
    "as_expression",
    "satisfies_expression",
)
"""Expressions whose value is that of their first child."""


@cache
def _parser(with_jsx: bool) -> tree_sitter.Parser:
    grammar = tree_sitter_typescript.language_tsx if with_jsx else tree_sitter_typescript.language_typescript
    return tree_sitter.Parser(tree_sitter.Language(grammar()))


class Source:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.data = text.encode()
        self.is_parsed = False
        self.scopes: dict[int, dict[str, Node]] = {}
        """The names that each scope declares, once asked for."""

    @cached_property
    def root(self) -> "Node":
        self.is_parsed = True
        # The grammar predates `export type *`.
        data = self.data.replace(b"export type *", b"export      *")
        return Node(self, _parser(self.path.suffix not in (".ts", ".mts", ".cts")).parse(data).root_node)

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.split(b"\n")

    def spelled(self, *words: str, start: int = 0, end: int | None = None) -> Iterator["Node"]:
        """The names, numbers and whole strings that read exactly so."""
        # The parser makes up an empty name where one is missing.
        for word in map(str.encode, filter(None, words)):
            at = self.data.find(word, start, end)
            while at >= 0:
                after = at + len(word)
                if not self.data[after : after + 1].isalnum() and not self.data[at - 1 : at].isalnum():
                    raw = self.root.raw.descendant_for_byte_range(at, after)
                    if raw and raw.byte_range == (at, after):
                        yield Node(self, raw.parent if raw.type == "string_fragment" and raw.parent else raw)
                at = self.data.find(word, after, end)

    def node_at(self, offset: int) -> "Node":
        return Node(self, self.root.raw.descendant_for_byte_range(offset, offset + 1) or self.root.raw)

    def position(self, point: tree_sitter.Point) -> tuple[int, int]:
        """Line and column, in characters from 1."""
        row, column = point
        return row + 1, len(self.lines[row][:column].decode(errors="replace")) + 1


@dataclass(frozen=True, slots=True)
class Node:
    source: Source
    raw: tree_sitter.Node

    @property
    def kind(self) -> str:
        return self.raw.type

    @property
    def text(self) -> str:
        return self.source.data[self.raw.start_byte : self.raw.end_byte].decode(errors="replace")

    @property
    def word(self) -> str:
        """A name, or a string without its quotes."""
        return self.text.strip("'\"`")

    @property
    def parent(self) -> "Node":
        """The root is its own."""
        return Node(self.source, self.raw.parent or self.raw)

    @property
    def children(self) -> list["Node"]:
        return [Node(self.source, child) for child in self.raw.named_children if child.type != "comment"]

    def __getitem__(self, field: str) -> "Node | None":
        child = self.raw.child_by_field_name(field)
        return Node(self.source, child) if child else None

    def text_of(self, field: str) -> str:
        return child.text if (child := self[field]) else ""

    def ancestors(self) -> Iterator["Node"]:
        raw = self.raw
        while parent := raw.parent:
            raw = parent
            yield Node(self.source, raw)

    def enclosing(self, *kinds: str) -> "Node | None":
        return next((each for each in self.ancestors() if each.kind in kinds), None)

    def contains(self, other: "Node") -> bool:
        return self.raw.start_byte <= other.raw.start_byte and other.raw.end_byte <= self.raw.end_byte

    def spelled(self, *words: str) -> Iterator["Node"]:
        return self.source.spelled(*words, start=self.raw.start_byte, end=self.raw.end_byte)

    def inside(self, *kinds: str) -> Iterator["Node"]:
        """In source order, and not within inner functions."""
        pending = self.children[::-1]
        while pending:
            node = pending.pop()
            if node.kind in kinds:
                yield node
            if node.kind not in FUNCTIONS:
                pending += node.children[::-1]

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text))


def statement(node: Node) -> Node:
    holders = ("program", "statement_block", "class_body", "switch_case", "switch_default")
    return next((each for each in (node, *node.ancestors()) if each.parent.kind in holders), node)


def outermost(node: Node) -> Node:
    """The node with the brackets, `await` and casts around it."""
    while node.parent.kind in TRANSPARENT:
        node = node.parent
    return node


def reference(name: Node) -> Node:
    """`a.b`, given its `b`. Any other name stands for itself."""
    return name.parent if name.parent["property"] == name else name


def call_of(name: Node) -> Node | None:
    """The call or `new` that has this name last in its callee."""
    callee = outermost(reference(name))
    return callee.parent if callee in (callee.parent["function"], callee.parent["constructor"]) else None


def call_taking(node: Node) -> Node | None:
    argument = outermost(node)
    return argument.parent.parent if argument.parent.kind == "arguments" else None


def arguments(call: Node) -> list[Node]:
    return given.children if (given := call["arguments"]) else []


def callee_name(call: Node) -> Node:
    callee = call["function"] or call["constructor"] or call
    return callee["property"] or callee


def parameters(function: Node) -> list[Node]:
    """Their names or patterns."""
    listed = function["parameters"] or function["parameter"]
    if not listed or listed.kind == "identifier":
        return [listed] if listed else []
    return [each["pattern"] or each for each in listed.children]


def function_name(function: Node) -> Node | None:
    return function["name"] or function.parent["name"] or function.parent["key"]
