"""Follows imports, assignments, annotations, calls and the SDK tables to tell what an expression can be."""

import builtins
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import libcst as cst

from codemods.surface.tables import canonical, era_of_name, is_sdk, surfaces_for
from codemods.syntax import scopes, tree
from codemods.syntax.annotations import annotated
from codemods.syntax.fixtures import fixtures
from codemods.syntax.nodes import argument, dotted, last_name, parameters, string_value
from codemods.syntax.scopes import import_source
from codemods.syntax.sources import Sources
from codemods.syntax.standard import standard_call, standard_method
from codemods.syntax.values import (
    UNKNOWN,
    Defined,
    External,
    Instance,
    Local,
    Method,
    Value,
    Values,
    as_class,
    container,
    elements,
    from_hint,
    one,
)

MAX_DEPTH = 80
_LITERALS = {
    cst.SimpleString: "str",
    cst.ConcatenatedString: "str",
    cst.FormattedString: "str",
    cst.Integer: "int",
    cst.Float: "float",
    cst.Comparison: "bool",
}
_UNANNOTATED = {(cls, "session"): [["mcp.ServerSession"]] for cls in ("Context", "RequestContext")}
"""Fields whose type the old SDK leaves out, or gives as a type variable."""
_SERVERS = (".FastMCP", ".MCPServer", ".lowlevel.server.Server")
_PYDANTIC_MAKERS = ("model_validate", "model_validate_json", "model_construct", "model_copy")


def union(groups: Iterable[Values]) -> Values:
    """Most have one group or none, and then no new set is made."""
    known = [*filter(None, groups)]
    return UNKNOWN.union(*known) if len(known) > 1 else known[0] if known else UNKNOWN


def has_twin(alias: cst.ImportAlias) -> bool:
    """Whether `try` and `except ImportError` choose between this import and one that only the new SDK has."""
    attempt = tree.enclosing(alias, cst.Try)
    if attempt is None or not is_sdk(scopes.imported(alias)):
        return False
    branch = next(each for each in tree.ancestors(alias) if tree.parent(each) is attempt)
    others = [each for each in tree.inside(attempt, cst.ImportAlias) if not tree.contains(branch, each)]
    return any(era_of_name(scopes.imported(each)) == "modern" for each in others)


def _returns_first_argument(function: cst.CSTNode) -> bool:
    if not isinstance(function, cst.FunctionDef):
        return False
    first = [each.name for each in parameters(function) if each.name.value not in ("self", "cls")][:1]
    returned = (each.value for each in scopes.directly_in(function, cst.Return))
    return any(isinstance(each, cst.Name) and not {*first}.isdisjoint(scopes.bindings(each)) for each in returned)


class Inference:
    def __init__(self, sources: Sources, may_enter: Callable[[Path], bool], wider: "Inference | None" = None) -> None:
        self._sources = sources
        self._may_enter, self._wider = may_enter, wider
        self._known: dict[object, Values] = {}
        self._depth = 0

    def _once(self, key: object, work: Callable[[], Values]) -> Values:
        """Remembers a result. A cycle sees the unfinished result as unknown."""
        if key not in self._known:
            if self._depth > MAX_DEPTH:
                return UNKNOWN
            self._known[key] = UNKNOWN
            self._depth += 1
            try:
                self._known[key] = work()
            finally:
                self._depth -= 1
        return self._known[key]

    def values(self, node: cst.CSTNode | None) -> Values:
        if node is None:
            return UNKNOWN
        if (known := self._known.get(id(node))) is not None:
            return known
        return self._once(id(node), lambda: union([self._evaluate(node), self._narrowed(node)]))

    def _evaluate(self, node: cst.CSTNode) -> Values:
        match node:
            case cst.Name():
                return self.bound(node) if scopes.binder(node) else self.variable(node.value, node)
            case cst.Attribute():
                return self.attribute(self.values(node.value), node.attr.value)
            case cst.Call():
                callees = self.values(node.func)
                return union(self._call(callee, node) for callee in callees) if callees else self._handed_back(node)
            case cst.Subscript():
                return self._subscript(node)
            case cst.Await():
                return self.values(node.expression)
            case cst.NamedExpr() | cst.Element() | cst.Arg():
                return self.values(node.value)
            case cst.StarredElement():
                return elements(self.values(node.value))
            case cst.IfExp():
                return self.values(node.body) | self.values(node.orelse)
            case cst.BooleanOperation() | cst.BinaryOperation():
                return self.values(node.left) | self.values(node.right)
            case cst.Tuple():
                return container("tuple", *map(self.values, node.elements))
            case cst.List() | cst.Set():
                return container("list", union(map(self.values, node.elements)))
            case cst.ListComp() | cst.SetComp() | cst.GeneratorExp():
                return container("list", self.values(node.elt))
            case cst.DictComp():
                return container("dict", UNKNOWN, self.values(node.value))
            case cst.Dict():
                held = (self.values(each.value) for each in node.elements if isinstance(each, cst.DictElement))
                return container("dict", UNKNOWN, union(held))
            case cst.Lambda():
                return one(Defined(node))
        return one(Instance(_LITERALS[type(node)])) if type(node) in _LITERALS else UNKNOWN

    def _handed_back(self, call: cst.Call) -> Values:
        """`app = tools.register(app)` gives the server back, from a module that need not import an SDK."""
        if not (self._wider and call.args and isinstance(call.args[0].value, cst.Name | cst.Call)):
            return UNKNOWN
        given = self.values(call.args[0].value)
        classes = (cls for each in given if isinstance(each, Instance) for cls in self.lineage(each.cls))
        if not any(isinstance(cls, str) and cls.endswith(_SERVERS) for cls in classes):
            return UNKNOWN
        functions = (each.node for each in self._wider.values(call.func) if isinstance(each, Defined))
        return given if any(map(_returns_first_argument, functions)) else UNKNOWN

    def _narrowed(self, node: cst.CSTNode) -> Values:
        """The classes that `isinstance` tests this same expression for, in the same function."""
        if not isinstance(node, cst.Name | cst.Attribute | cst.Subscript):
            return UNKNOWN
        tests = scopes.isinstance_tests(node)
        return union(annotated(self, test, test) for test in tests)

    def variable(self, spelling: str, at: cst.CSTNode) -> Values:
        is_use = isinstance(at, cst.Name) and at.value == spelling
        bindings = scopes.bindings(at) if is_use and isinstance(at, cst.Name) else scopes.lookup(spelling, at)
        if bindings:
            return union(map(self.bound, bindings))
        if hasattr(builtins, spelling):
            return UNKNOWN if spelling == "None" else one(External(spelling))
        return self._starred(tree.module_of(at).path, spelling)

    def _starred(self, path: Path, spelling: str) -> Values:
        module = self._sources.load(path)
        found = UNKNOWN
        for star in module.nodes(cst.ImportStar) if module else ():
            statement = tree.parent(star)
            assert isinstance(statement, cst.ImportFrom)
            name = f"{import_source(statement)}.{spelling}"
            if any(each.locate(name) for each in surfaces_for(name)):
                found |= one(External(canonical(name)))
            elif source := self._sources.layout.find(path, import_source(statement)):
                found |= self.attribute(one(Local(source)), spelling)
        return found

    def bound(self, target: cst.CSTNode) -> Values:
        """What a binding, or an attribute that is assigned to, receives."""
        return self._once(("bound", id(target)), lambda: union([self._bound(target), self._added(target)]))

    def _bound(self, target: cst.CSTNode) -> Values:
        parent = tree.parent(target)
        match parent:
            case cst.Element() | cst.StarredElement() if isinstance(group := tree.parent(parent), cst.Tuple | cst.List):
                whole = self.bound(group)
                if isinstance(parent, cst.StarredElement):
                    return container("list", elements(whole))
                return elements(whole, group.elements.index(parent))
            case cst.AnnAssign():
                return annotated(self, parent.annotation.annotation, parent) | self.values(parent.value)
            case cst.For() | cst.CompFor():
                return elements(self.values(parent.iter))
            case cst.FunctionDef() | cst.ClassDef():
                return one(Defined(parent))
            case cst.Param():
                return self._parameter(parent)
            case cst.AugAssign():
                return self.values(parent.value)
            case cst.MatchAs() if isinstance(parent.pattern, cst.MatchClass):
                return annotated(self, parent.pattern.cls, parent)
        binder = scopes.binder(target)
        if isinstance(binder, cst.ImportAlias):
            return UNKNOWN if has_twin(binder) else self._import(binder)
        holder = tree.parent(binder) if isinstance(binder, cst.AsName) else None
        if isinstance(holder, cst.WithItem):
            return self.entered(self.values(holder.item))
        if isinstance(holder, cst.ExceptHandler) and holder.type:
            return annotated(self, holder.type, holder.type)
        return self.values(scopes.assigned(target))

    def _added(self, target: cst.CSTNode) -> Values:
        """What is put into a list or dict that starts out empty."""
        start = scopes.assigned(target)
        if not isinstance(target, cst.Name) or not isinstance(start, cst.List | cst.Dict) or start.elements:
            return UNKNOWN
        found = UNKNOWN
        for use in scopes.uses(target):
            parent = tree.parent(use)
            if isinstance(parent, cst.Subscript) and (value := scopes.assigned(parent)):
                found |= container("dict", UNKNOWN, self.values(value))
            elif isinstance(parent, cst.Attribute) and (call := tree.call_of(parent)) and call.args:
                if parent.attr.value == "append":
                    found |= container("list", self.values(call.args[0]))
                elif parent.attr.value == "extend":
                    found |= self.values(call.args[0])
        return found

    def entered(self, values: Values) -> Values:
        """What `with` yields: the item of a generator, or else the object itself."""
        return union(
            elements(one(value)) if isinstance(value, Instance) and value.cls == "list" else one(value)
            for value in values
        )

    def _import(self, alias: cst.ImportAlias) -> Values:
        statement, importer = tree.parent(alias), tree.module_of(alias).path
        if isinstance(statement, cst.ImportFrom):
            source = self._module(importer, import_source(statement))
            if source == one(Local(importer)):  # `from . import x` in a package's own __init__.py
                child = self._sources.layout.child(importer.parent, dotted(alias.name))
                return one(Local(child)) if child else UNKNOWN
            return self.attribute(source, dotted(alias.name))
        name = dotted(alias.name)
        return self._module(importer, name if alias.asname else name.partition(".")[0])

    def _module(self, importer: Path, name: str) -> Values:
        if path := self._sources.layout.find(importer, name):
            return one(Local(path))
        return UNKNOWN if name.startswith(".") else one(External(name))

    def _parameter(self, parameter: cst.Param) -> Values:
        function = scopes.scope_of(parameter.name)
        declared = annotated(self, parameter.annotation.annotation, function) if parameter.annotation else UNKNOWN
        if parameter.star or not isinstance(function, cst.FunctionDef):
            return container("list", declared) if parameter.star == "*" else UNKNOWN
        position, owner = parameters(function).index(parameter), scopes.scope_of(function)
        decorators = {last_name(each.decorator) for each in function.decorators}
        if isinstance(owner, cst.ClassDef) and "staticmethod" not in decorators:
            if position == 0:
                return one(Defined(owner) if "classmethod" in decorators else Instance(owner))
            position -= 1
        if declared and not any(self.is_from_sdk(each) for each in declared):
            return declared
        passed = (argument(call, parameter.name.value, position) for call in self.callers(function))
        supplied = fixtures(self._sources, parameter.name.value, function)
        return union(
            [declared, self.values(parameter.default), *map(self.values, passed), *map(self._provided, supplied)]
        )

    def _provided(self, fixture: cst.FunctionDef) -> Values:
        values = self.returned(fixture)
        return elements(values) if scopes.directly_in(fixture, cst.Yield) else values

    def callers(self, function: cst.FunctionDef) -> Iterator[cst.Call]:
        owner = scopes.scope_of(function)
        named = owner if function.name.value == "__init__" and isinstance(owner, cst.ClassDef) else function
        for reference in self._sources.spelled(named.name.value, also=tree.module_of(function)):
            if (call := tree.call_of(reference)) and Defined(named) in self.values(reference):
                yield call

    def attribute(self, owners: Values, name: str) -> Values:
        return union(self._once((owner, name), partial(self._member, owner, name)) for owner in owners)

    def _member(self, owner: Value, name: str) -> Values:
        match owner:
            case External():
                return one(External(canonical(f"{owner.name}.{name}")))
            case Local():
                return self._module_member(owner.path, name)
            case Defined(cst.ClassDef() as cls):
                return self._instance_member(Instance(cls), name)
            case Instance():
                return self._instance_member(owner, name)
        return UNKNOWN

    def _module_member(self, path: Path, name: str) -> Values:
        is_package = path.name == "__init__.py" or path.suffix != ".py"
        child = is_package and self._sources.layout.child(path.parent if path.suffix == ".py" else path, name)
        found = UNKNOWN
        if path.suffix == ".py" and self._may_enter(path) and (module := self._sources.load(path)):
            bindings = scopes.bindings_in(module.tree, name)
            found = union(map(self.bound, bindings)) or self._starred(path, name)
        return found or (one(Local(child)) if child else UNKNOWN)

    def lineage(self, cls: str | cst.ClassDef) -> list[str | cst.ClassDef]:
        """A class and its bases, as far as the first classes from outside the project."""
        found = [cls]
        for each in found:
            bases = [base for base in each.bases if not base.keyword] if isinstance(each, cst.ClassDef) else []
            for base in bases:
                found += [cls for cls in map(as_class, self.values(base.value)) if cls and cls not in found]
        return found

    def is_from_sdk(self, value: Value) -> bool:
        """Whether a value is an SDK module, class or object, or derives from one."""
        cls = value.cls if isinstance(value, Instance) else as_class(value)
        return cls is not None and any(isinstance(each, str) and is_sdk(each) for each in self.lineage(cls))

    def _instance_member(self, owner: Instance, name: str) -> Values:
        lineage = self.lineage(owner.cls)
        for cls in lineage:
            if isinstance(cls, cst.ClassDef) and (targets := scopes.members(cls, name)):
                return union(self._read(value) for target in targets for value in self.bound(target))
        for cls in lineage:
            if isinstance(cls, str):
                for surface in surfaces_for(cls):
                    if surface.method(cls, name):
                        return one(Method(owner, cls, name))
                    if (hint := surface.field(cls, name)) is not None and name not in _PYDANTIC_MAKERS:
                        return from_hint(hint or _UNANNOTATED.get((cls.rpartition(".")[2], name), []), owner)
        outside = next((cls for cls in lineage if isinstance(cls, str)), None)
        return one(Method(owner, outside, name)) if outside else UNKNOWN

    def _read(self, member: Value) -> Values:
        is_property = (
            isinstance(member, Defined)
            and isinstance(member.node, cst.FunctionDef)
            and any(last_name(each.decorator).endswith("property") for each in member.node.decorators)
        )
        return self.returned(member.node) if is_property and isinstance(member, Defined) else one(member)

    def _subscript(self, node: cst.Subscript) -> Values:
        owners, part = self.values(node.value), node.slice[0].slice
        if not isinstance(part, cst.Index):
            return owners
        generic = frozenset(owner for owner in owners if isinstance(owner, External | Defined))
        index = part.value.evaluated_value if isinstance(part.value, cst.Integer) else None
        return generic | elements(owners, index, subscript=True)

    def _call(self, callee: Value, call: cst.Call) -> Values:
        match callee:
            case Defined(cst.ClassDef() as cls):
                return one(Instance(cls, origin=call))
            case Defined():
                return self.returned(callee.node)
            case Method() if callee.name in _PYDANTIC_MAKERS:
                return one(callee.owner)
            case Method() if is_sdk(callee.cls):
                signatures = (each.method(callee.cls, callee.name) for each in surfaces_for(callee.cls))
                signature = next(filter(None, signatures), None)
                return from_hint(signature.returns, callee.owner) if signature else UNKNOWN
            case Method():
                return standard_method(self, callee, call)
            case External() if is_sdk(callee.name):
                return self._sdk_call(callee.name, call)
            case External("super") if (cls_node := tree.enclosing(call, cst.ClassDef)) is not None:
                return frozenset(Instance(base) for base in self.lineage(cls_node)[1:])
            case External("getattr") if len(call.args) > 1 and (name := string_value(call.args[1].value)):
                return self.attribute(self.values(call.args[0]), name)
            case External():
                return standard_call(self, callee.name, call)
        return UNKNOWN

    def _sdk_call(self, name: str, call: cst.Call) -> Values:
        cls, _, member = name.rpartition(".")
        for surface in surfaces_for(name):
            if surface.locate(name) in surface.classes:
                return one(Instance(name, origin=call))
            if signature := surface.function(name) or surface.method(cls, member):
                return from_hint(signature.returns, Instance(cls, origin=call))
            if member in _PYDANTIC_MAKERS and surface.locate(cls) in surface.classes:
                return one(Instance(cls))
        return UNKNOWN

    def returned(self, function: cst.FunctionDef | cst.Lambda | cst.ClassDef) -> Values:
        if not isinstance(function, cst.FunctionDef):
            return self.values(function.body)
        return self._once(("returned", id(function)), lambda: self._returned(function))

    def _returned(self, function: cst.FunctionDef) -> Values:
        declared = annotated(self, function.returns.annotation, function) if function.returns else UNKNOWN
        if declared and not any(self.is_from_sdk(each) for each in declared):
            return declared
        if yields := scopes.directly_in(function, cst.Yield):
            return declared | container("list", union(self.values(each.value) for each in yields))
        return declared | union(self.values(each.value) for each in scopes.directly_in(function, cst.Return))
