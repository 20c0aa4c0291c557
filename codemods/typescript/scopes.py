"""Which declaration a name means, within one file."""

from collections.abc import Iterator, Sequence

from codemods.typescript.syntax import FUNCTIONS, Node, parameters

_BLOCKS = ("program", "statement_block", "switch_case", "for_statement")
_DECLARED_IN = {
    "variable_declarator": "name",
    "import_specifier": "alias",
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
    "export_statement": "declaration",
}
_LISTS = (
    *("lexical_declaration", "variable_declaration", "object_pattern", "array_pattern", "rest_pattern"),
    *("import_statement", "import_clause", "named_imports", "namespace_import", "import_require_clause"),
)
_VARIABLES = ("identifier", "shorthand_property_identifier")


def binding(name: Node) -> Node | None:
    """The name in its declaration."""
    return next((found for scope in name.ancestors() if (found := declared(scope).get(name.text))), None)


def uses(declaration: Node) -> list[Node]:
    name = declaration.text
    scope = next((each for each in declaration.ancestors() if declared(each).get(name) == declaration), None)
    found = scope.spelled(name) if scope else ()
    return [each for each in found if each.kind in _VARIABLES and each != declaration and binding(each) == declaration]


def declared(scope: Node) -> dict[str, Node]:
    known, key = scope.source.scopes, scope.raw.id
    if key not in known:
        known[key] = {name.text: name for holder in _holders(scope) for name in _names(holder)}
    return known[key]


def _holders(scope: Node) -> Sequence[Node | None]:
    kind = scope.kind
    if kind in FUNCTIONS:
        return parameters(scope)
    if kind in _BLOCKS:
        return scope.children
    if kind == "for_in_statement" and scope["kind"]:
        return [scope["left"]]
    return [scope["parameter"]] if kind == "catch_clause" else []


def _names(node: Node | None) -> Iterator[Node]:
    if node is None:
        return
    if node.kind in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
        yield node
    elif node.kind in _LISTS:
        for child in node.children:
            yield from _names(child)
    elif node.kind in _DECLARED_IN or node.kind.endswith("_declaration"):
        yield from _names(node[_DECLARED_IN.get(node.kind, "name")] or node["name"])
