"""The project as rules see it. Scanned code is read, never imported or run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import libcst as cst

from codemods.surface.tables import ancestry, canonical, is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.annotations import annotated
from codemods.syntax.inference import Inference
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module
from codemods.syntax.nodes import string_value
from codemods.syntax.selection import is_imported, select_modules
from codemods.syntax.sources import Reference, Sources
from codemods.syntax.values import Defined, External, Instance, Local, Value, Values, as_class

_MAX_HOPS = 8


class Project(Sources):
    """SDK names may be given by any path that imports them, such as `mcp.server.Server`.

    A name in a generated support module is `mcp_support.Name`.
    """

    def __init__(self, files: Mapping[Path, bytes], parsed: dict[Path, Module] | None = None) -> None:
        super().__init__(files, {} if parsed is None else parsed)
        selected = select_modules(self)
        # SDK objects come from selected modules only, so questions about them need not parse the others.
        self._far = Inference(self, lambda path: True)
        self._near = Inference(self, selected.__contains__, self._far)

    def is_imported(self, module: Module) -> bool:
        """Whether a file other than a test imports a module, or something from it."""
        return self.once(module, lambda: is_imported(self, module))

    def values(self, node: cst.CSTNode, *, anywhere: bool = False) -> Values:
        """What an expression or binding can be. `anywhere` also parses imported modules that use no SDK."""
        return (self._far if anywhere else self._near).values(node)

    def described(self, annotation: cst.BaseExpression) -> Values:
        """The objects that an annotation, quoted or not, describes."""
        return annotated(self._near, annotation, annotation)

    def returned(self, function: cst.FunctionDef) -> Values:
        return self._near.returned(function)

    def qualified(self, node: cst.CSTNode) -> set[str]:
        """The canonical names of the outside modules, classes, functions or constants that an expression names."""
        values = self.values(node)
        names = {value.name for value in values if isinstance(value, External)}
        return names | {name for value in values if isinstance(value, Defined) if (name := self._label(value.node))}

    def _label(self, definition: cst.CSTNode) -> str:
        is_named = isinstance(definition, cst.FunctionDef | cst.ClassDef)
        if is_named and tree.module_of(definition).path in self.support:
            return f"{SUPPORT_MODULE}.{definition.name.value}"  # type: ignore[attr-defined]
        return ""

    def refers_to(self, node: cst.CSTNode, *names: str) -> bool:
        return not self.qualified(node).isdisjoint(map(canonical, names))

    def references(self, *names: str, anywhere: bool = False) -> Iterator[Reference]:
        """Each expression that names one of these, through any import, alias or re-export."""
        return iter(self.once(("references", names, anywhere), lambda: [*self._references(names, anywhere)]))

    def _references(self, names: tuple[str, ...], anywhere: bool) -> Iterator[Reference]:
        seen = set()
        for spelling in dict.fromkeys(name.rpartition(".")[2] for name in names):
            for reference in self.spelled(spelling, anywhere=anywhere):
                if reference not in seen and self.refers_to(reference, *names):
                    seen.add(reference)
                    yield reference

    def calls_to(self, *names: str) -> Iterator[cst.Call]:
        """Each call of one of these functions or classes."""
        return filter(None, map(tree.call_through_subscript, self.references(*names)))

    @remembered
    def derives_from(self, cls: str | cst.ClassDef, *names: str) -> bool:
        """Whether a class is one of these, or a subclass."""
        lineage = (ancestry(each) if isinstance(each, str) else {self._label(each)} for each in self._near.lineage(cls))
        return any(not each.isdisjoint(map(canonical, names)) for each in lineage)

    def lineage(self, cls: str | cst.ClassDef) -> list[str | cst.ClassDef]:
        """A class and its bases, as far as the first classes from outside the project."""
        return self._near.lineage(cls)

    def sdk_bases(self, cls: str | cst.ClassDef) -> list[str]:
        """The SDK class that a class is, or those that it directly or through the project's classes derives from."""
        return [each for each in self.lineage(cls) if isinstance(each, str) and is_sdk(each)]

    def subclasses(self, *names: str) -> list[cst.ClassDef]:
        """The project's classes that derive from one of these."""
        classes = (cls for module in self.modules for cls in module.nodes(cst.ClassDef))
        return [cls for cls in classes if cls.bases and self.derives_from(cls, *names)]

    def constructions(self, *names: str) -> list[cst.Call]:
        """Each call that makes an instance of one of these classes or of a subclass, a generated one included."""
        return [*self.once(("constructions", names), lambda: self._constructions(names))]

    def _constructions(self, names: tuple[str, ...]) -> list[cst.Call]:
        generated = (cls for path in self.support if (module := self.load(path)) for cls in module.nodes(cst.ClassDef))
        derived = [*self.subclasses(*names), *(cls for cls in generated if self.derives_from(cls, *names))]
        spellings = [*(name.rpartition(".")[2] for name in names), *(cls.name.value for cls in derived)]
        calls = (tree.call_through_subscript(each) for spelling in spellings for each in self.spelled(spelling))
        return [
            call
            for call in dict.fromkeys(filter(None, calls))
            if any(cls and self.derives_from(cls, *names) for cls in map(as_class, self.values(call.func)))
        ]

    def instances(self, node: cst.CSTNode, *names: str) -> list[Instance]:
        values = self.values(node)
        return [each for each in values if isinstance(each, Instance) and self.derives_from(each.cls, *names)]

    def is_instance(self, node: cst.CSTNode, *names: str) -> bool:
        """Whether an expression can be an instance of one of these classes."""
        return bool(self.instances(node, *names))

    def origins(self, node: cst.CSTNode, *names: str) -> list[cst.Call]:
        """The constructor calls, where known, that made the instances of these classes that an expression can be."""
        calls = {each.origin for each in self.instances(node, *names) if each.origin}
        return sorted(calls, key=lambda call: (tree.module_of(call).path, tree.span(call)))

    def method_calls(self, cls: str | tuple[str, ...], *methods: str, anywhere: bool = False) -> Iterator[cst.Call]:
        """Each `x.method(...)` where `x` can be an instance of the class, or of one of the classes."""
        classes = (cls,) if isinstance(cls, str) else cls
        for attribute in self.attributes(*methods, anywhere=anywhere):
            if (call := tree.call_of(attribute)) and self.is_instance(attribute.value, *classes):
                yield call

    def definitions(self, node: cst.CSTNode) -> list[cst.FunctionDef | cst.ClassDef | cst.Lambda]:
        """The project's functions and classes that an expression can name, in any module."""
        found = [value.node for value in self.values(node, anywhere=True) if isinstance(value, Defined)]
        return sorted(found, key=lambda each: (tree.module_of(each).path, tree.span(each)))

    def mentions(self, definition: cst.FunctionDef | cst.ClassDef, *, anywhere: bool = False) -> list[Reference]:
        """Each expression that names a function, method or class of the project."""
        module, inference = tree.module_of(definition), self._far if anywhere else self._near
        spelling, also = definition.name.value, None if anywhere or module in self.modules else module

        def index() -> dict[Value, list[Reference]]:
            found = defaultdict(list)
            for reference in self.spelled(spelling, also=also, anywhere=anywhere):
                for value in inference.values(reference):
                    found[value].append(reference)
            return found

        return [*self.once(("mentions", spelling, also, anywhere), index).get(Defined(definition), ())]

    def sources(self, node: cst.CSTNode, hops: int = _MAX_HOPS) -> list[cst.CSTNode]:
        """The expressions behind a variable or constant, through assignments and imports; else the node itself."""
        found = [each for target in self._targets(node) for each in self._behind(target, hops - 1)] if hops else []
        return found or [node]

    def _targets(self, node: cst.CSTNode) -> list[cst.CSTNode]:
        if isinstance(node, cst.Name):
            return [node] if scopes.binder(node) else [*scopes.bindings(node)]
        found: list[cst.CSTNode] = []
        for owner in self.values(node.value, anywhere=True) if isinstance(node, cst.Attribute) else ():
            assert isinstance(node, cst.Attribute)
            cls = owner.cls if isinstance(owner, Instance) else as_class(owner)
            if isinstance(owner, Local) and (module := self.load(owner.path)):
                found += scopes.bindings_in(module.tree, node.attr.value)
            elif isinstance(cls, cst.ClassDef):
                found += scopes.members(cls, node.attr.value)
        return found

    def _behind(self, target: cst.CSTNode, hops: int) -> list[cst.CSTNode]:
        if value := scopes.assigned(target):
            return self.sources(value, hops)
        if isinstance(alias := scopes.binder(target), cst.ImportAlias) and hops:
            source, _, name = scopes.imported(alias).rpartition(".")
            path = self.layout.find(tree.module_of(alias).path, source if source.strip(".") else f"{source}.")
            if path and (module := self.load(path)):
                return [
                    each for bound in scopes.bindings_in(module.tree, name) for each in self._behind(bound, hops - 1)
                ]
        return [target]

    def constant(self, node: cst.CSTNode) -> str | int | float | bool | None:
        """The one literal string, number or boolean that an expression stands for."""
        literals = set(map(_literal, self.sources(node)))
        return literals.pop() if len(literals) == 1 else None


def _literal(node: cst.CSTNode) -> str | int | float | bool | None:
    match node:
        case cst.Integer() | cst.Float():
            return node.evaluated_value
        case cst.UnaryOperation(operator=cst.Minus(), expression=cst.Integer() | cst.Float() as number):
            return -number.evaluated_value
        case cst.Name("True" | "False"):
            return node.value == "True"
    return string_value(node)
