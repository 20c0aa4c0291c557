"""What an expression or type is, through imports, aliases, fields and re-exports. A class stands for its instances."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from codemods.typescript.scopes import binding, declared, uses
from codemods.typescript.syntax import (
    CLASSES,
    FUNCTIONS,
    TRANSPARENT,
    Node,
    Source,
    call_taking,
    callee_name,
    parameters,
)

CONTEXT = "ServerContext"
CONTEXT_NAMES = re.compile(r"_?(extra|ctx|context)")
_SDK = re.compile(r"(npm:|jsr:|https://[^/]+/)?@modelcontextprotocol/")
_CANONICAL = {"RequestHandlerExtra": CONTEXT, "BaseContext": CONTEXT}
_MEMBERS = {("McpServer", "server"): "Server", (CONTEXT, "mcpReq"): CONTEXT}
_REGISTERS = re.compile(r"tool|prompt|resource|register(Tool|Prompt|Resource)|setRequestHandler")
_WRAPPING_TYPES = (
    "Promise",
    "Pick",
    "Omit",
    "Partial",
    "Readonly",
    "Required",
    "NonNullable",
    "ReturnType",
    "InstanceType",
)
_MAX_DEPTH = 60


class Other(Enum):
    FOREIGN = "from a package that is not the SDK"


@dataclass(frozen=True)
class Sdk:
    name: str
    """What the SDK exports it as. Empty for a module."""


Value = Sdk | Node | Source | Other | None
"""A `Node` is a class, function, type or literal of the project, a `Source` one of its modules, and None unknown."""


class Values:
    def __init__(self, imported: Callable[[Source, str], Source | Other | None]) -> None:
        self._imported = imported
        self._known: dict[Node, Value] = {}
        self._depth = 0

    def of(self, node: Node | None) -> Value:
        if node is None or self._depth > _MAX_DEPTH:
            return None
        if node not in self._known:
            self._known[node] = None
            self._depth += 1
            self._known[node] = self._evaluate(node)
            self._depth -= 1
        return self._known[node]

    def sdk_name(self, value: Value) -> str:
        """The SDK's name for a value, or for the class or type that it extends."""
        for _ in range(_MAX_DEPTH):
            value = self._base(value) if isinstance(value, Node) else value
        return value.name if isinstance(value, Sdk) else ""

    def owner(self, name: Node) -> Value:
        """What a property is read from, by a dot or by destructuring."""
        if name.parent.kind == "member_expression":
            return self.of(name.parent["object"])
        pattern = name.enclosing("object_pattern")
        return self._bound(pattern) if pattern else None

    def member(self, owner: Value, name: str, seen: tuple[Value, ...] = ()) -> Value:
        if isinstance(owner, Sdk):
            found = _MEMBERS.get((owner.name, name)) if owner.name else _CANONICAL.get(name, name)
            return Sdk(found) if found else None
        if owner in seen or len(seen) > _MAX_DEPTH:
            return None
        if isinstance(owner, Source):
            return self._exported(owner, name, (*seen, owner))
        if not isinstance(owner, Node):
            return None
        body = owner["body"] or owner
        for each in body.spelled(name):
            holder = each.parent
            is_direct = holder.parent == body and each in (holder["name"], holder["key"])
            is_parameter_field = holder["pattern"] == each and holder.says(r"^(private|public|protected|readonly)\b")
            if holder.text == f"this.{name}" and holder.parent["left"] == holder:
                value = self.of(holder.parent["right"])
            elif is_direct or is_parameter_field:
                value = holder if holder.kind == "method_definition" else self._declared_as(holder)
            else:
                value = self.of(each) if holder == body else None
            if value:
                return value
        return self.member(self._base(owner), name, (*seen, owner))

    def _evaluate(self, node: Node) -> Value:
        match node.kind:
            case (
                "identifier"
                | "type_identifier"
                | "shorthand_property_identifier"
                | "shorthand_property_identifier_pattern"
            ):
                return self._bound(found) if (found := binding(node)) else None
            case "this":
                return node.enclosing(*CLASSES)
            case "member_expression" | "nested_type_identifier" | "lookup_type":
                owner = self.of(node.children[0])
                is_of_package = owner is Other.FOREIGN and node.parent.kind != "member_expression"
                return owner if is_of_package else self.member(owner, node.children[-1].word)
            case "new_expression":
                return self.of(node["constructor"]) or (
                    Other.FOREIGN if node.says(r"^new (Weak)?(Map|Set)\b") else None
                )
            case "call_expression":
                return self._returned(node)
            case "generic_type" if node.text_of("name") in _WRAPPING_TYPES:
                return self.of(node.children[-1].children[0])
            case "binary_expression" if node.text_of("operator") not in ("??", "||"):
                return None
            case "binary_expression" | "union_type" | "intersection_type" | "type_annotation" | "type_query":
                return next(filter(None, map(self.of, node.children)), None)
            case "generic_type":
                return self.of(node["name"])
            case kind if kind in TRANSPARENT:
                return next(filter(None, map(self.of, node.children)), None)
            case "object" | "object_type" | "array" | "string" | "template_string" | "number":
                return node
        return node if node.kind in FUNCTIONS + CLASSES else None

    def _bound(self, name: Node) -> Value:
        """`name` is a name or a pattern, where it is declared."""
        holder = name.parent
        if source := (name.enclosing("import_require_clause", "import_statement") or name)["source"]:
            module = self._module(source)
            if holder.kind in ("namespace_import", "import_require_clause") or module is Other.FOREIGN:
                return module
            return self.member(module, holder.text_of("name") or "default")
        if holder.kind in ("object_pattern", "pair_pattern", "object_assignment_pattern"):
            owner = self.owner(name)
            return owner if owner is Other.FOREIGN else self.member(owner, holder.text_of("key") or name.text)
        if holder["name"] == name and holder.kind.endswith("_declaration"):
            return self.of(holder["value"]) if holder.kind == "type_alias_declaration" else holder
        if holder.kind != "arrow_function" and (value := self._declared_as(holder)):
            return value
        if holder.kind == "variable_declarator":
            assigned = (use.parent["right"] for use in uses(name) if use.parent["left"] == use)
            return next(filter(None, map(self.of, assigned)), None)
        return Sdk(CONTEXT) if self._is_context(name) else None

    def _declared_as(self, holder: Node) -> Value:
        given = self.of(holder["value"])
        return given if isinstance(given, Sdk) else self.of(holder["type"]) or given

    def _is_context(self, parameter: Node) -> bool:
        """The last parameter of a handler, unless that holds the caller's arguments or a template's variables."""
        function = parameter.enclosing(*FUNCTIONS)
        call = function and call_taking(function)
        if not function or not call or parameters(function)[-1:] != [parameter]:
            return False
        method = callee_name(call)
        if not _REGISTERS.fullmatch(method.text) or self.is_look_alike(method):
            return False
        before = 2 if "esource" in method.text and "Template" in call.text else 1
        return len(parameters(function)) > before or bool(CONTEXT_NAMES.fullmatch(parameter.text))

    def is_look_alike(self, method: Node) -> bool:
        """Whether a method is known to be the project's own, or another package's."""
        owner = self.owner(method)
        own = self.member(owner, method.text)
        return owner is Other.FOREIGN or (isinstance(own, Node) and own.kind in FUNCTIONS)

    def _returned(self, call: Node) -> Value:
        if call.text_of("function") in ("require", "import"):
            return self._module(call.children[-1].children[0]) if call.children[-1].children else None
        function = self.of(call["function"])
        if not isinstance(function, Node) or not (body := function["body"]):
            return None
        returned = [value for each in body.inside("return_statement") for value in each.children]
        return next(filter(None, map(self.of, [function["return_type"], body, *returned])), None)

    def _module(self, specifier: Node) -> Value:
        if _SDK.match(specifier.word):
            return Sdk("")
        return self._imported(specifier.source, specifier.word) if specifier.kind == "string" else None

    def _exported(self, module: Source, name: str, seen: tuple[Value, ...]) -> Value:
        for line in module.root.children:
            origin = line["source"] if line.kind == "export_statement" else None
            listed = (
                [*line.inside("export_specifier", "namespace_export")] if line.says(r"^export\s+(type\s*)?[{*]") else []
            )
            for each in listed:
                if each.children[-1].word == name:
                    other = origin and self._module(origin)
                    if each.kind == "namespace_export" or other is Other.FOREIGN:
                        return other
                    return self.member(other, each.text_of("name"), seen) if origin else self.of(each["name"])
            if name == "default" and line.says(r"^export\s+default\b"):
                return self.of(line["value"]) or line["declaration"]
            if line.says(rf"^(module\.)?exports(\.{re.escape(name)})?\s*=") and line.children:
                value = self.of(line.children[0]["right"])
                if found := self.member(value, name, seen) if line.says(r"^\S*exports\s*=") else value:
                    return found
        if own := declared(module.root).get(name):
            return self.of(own)
        stars = [
            self._module(origin)
            for line in module.root.children
            if line.says(r"^export\s*(type )?\*\s*from") and (origin := line["source"])
        ]
        # The SDK would answer to any name, so it is asked last.
        stars.sort(key=lambda each: isinstance(each, Sdk))
        return next(filter(None, (self.member(each, name, seen) for each in stars)), None)

    def _base(self, definition: Node) -> Value:
        for child in definition.children if definition.kind.endswith(("class", "_declaration")) else ():
            clause = child.children[0] if child.kind == "class_heritage" else child
            if clause.kind in ("extends_clause", "extends_type_clause"):
                return self.of(clause.children[0])
        return None
