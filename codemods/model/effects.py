"""What running a piece of code does, and whose values it works on. What cannot be followed counts as an effect."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_

import libcst as cst

from codemods.model import library
from codemods.model.classes import CONTEXT, REQUEST_CONTEXT, SERVER_SESSION, seems
from codemods.model.library import Does, Shape
from codemods.model.ownership import (
    EDITS_EITHER,
    FOREIGN,
    REQUEST,
    SCALAR,
    UNKNOWN,
    Owner,
    Value,
    declared,
    either,
    holding,
    lent,
    reading,
    writing,
)
from codemods.model.sharing import is_reassigned, is_table, is_target, matches
from codemods.syntax import scopes, tree
from codemods.syntax.comments import comments_above
from codemods.syntax.nodes import argument, decorator_name, last_name, parameters, string_value
from codemods.syntax.project import Project
from codemods.syntax.values import Defined, External, Instance, Local

Outcome = tuple[Value, Does]

RECORDERS = tuple(f"mcp_support.{name}" for name in ("once", "once_async", "once_as", "first_time", "unchanged"))
SUPPRESS = "contextlib.suppress"
_LOGGERS = ("logging", "structlog")
_KEPT_KINDS = (*_LOGGERS, "context", "pathlib", "re.")
_CALLABLES = ("partial", "super", "type")
_CONTEXTS = (*CONTEXT, *REQUEST_CONTEXT, SERVER_SESSION, "fastmcp.Context")
_REPEATABLE = re.compile(r"#\s*migrate:\s*repeatable\b")
_RUNNING = (cst.Call, cst.Attribute, cst.Subscript, cst.Name, cst.WithItem, cst.Await)
_COMPREHENSIONS = cst.ListComp | cst.SetComp | cst.GeneratorExp
_PASSING = cst.Arg | cst.Element | cst.DictElement
_HOLDING = cst.Return | cst.Element | cst.DictElement | cst.IfExp | cst.BooleanOperation
_LOOKING = (
    *(cst.For, cst.CompFor, cst.FormattedStringExpression, cst.Comparison, cst.ComparisonTarget, cst.BinaryOperation),
    *(cst.UnaryOperation, cst.If, cst.While, cst.CompIf, cst.Match, cst.StarredElement, cst.StarredDictElement),
    *(cst.BooleanOperation, cst.IfExp, cst.Assert),
)


def is_repeatable(function: cst.FunctionDef) -> bool:
    """Whether `# migrate: repeatable` stands on a function's head, or directly above it."""
    module = tree.module_of(function)
    start = module.line_at(tree.span(function.decorators[0] if function.decorators else function.name).start).start
    head = module.text[start : module.line_at(tree.span(function.body.body[0]).start).start]
    return bool(_REPEATABLE.search(comments_above(module.text, start) + head))


def _all(effects: Iterable[Does]) -> Does:
    return reduce(or_, effects, Does.NOTHING)


class Frame:
    """A function's code, for one way of calling it. With no function, code that runs when a module is imported."""

    def __init__(
        self,
        project: Project,
        questions: frozenset[cst.CSTNode],
        function: cst.FunctionDef | None = None,
        given: tuple[tuple[str, Value], ...] = (),
        outer: "Frame | None" = None,
    ) -> None:
        self.project, self.questions, self.function = project, questions, function
        self._given, self._outer = dict(given), outer
        self._known: dict[cst.CSTNode, Outcome] = {}

    def enter(self, function: cst.FunctionDef | None, given: dict[str, Value] | None = None) -> "Frame":
        outer: Frame | None = self
        while outer and not (function and outer.function and scopes.function_of(function) is outer.function):
            outer = outer._outer
        key = function, tuple((given or {}).items()), outer
        return self.project.once(("frame", self.questions, *key), lambda: Frame(self.project, self.questions, *key))

    def called(self, function: cst.FunctionDef, call: cst.Call | None, receiver: Value | None = None) -> "Frame":
        """The frame that a call makes."""
        defaults = {each.name.value: each.default for each in parameters(function)}
        names = [*defaults]
        is_bound = isinstance(scopes.scope_of(function), cst.ClassDef) and "staticmethod" not in _decorators(function)
        if is_bound and receiver is None:
            receiver = self.value(call.func.value) if call and isinstance(call.func, cst.Attribute) else UNKNOWN
        given = {names.pop(0): receiver} if is_bound and receiver and names else {}
        starred = [self.value(each.value).element for each in call.args if each.star] if call else [UNKNOWN]
        for position, name in enumerate(names):
            if passed := call and argument(call, name, position):
                given[name] = self.value(passed.value)
            elif starred:
                given[name] = either(starred)
            elif default := defaults[name]:
                given[name] = value if (value := self.enter(None).value(default)) == SCALAR else UNKNOWN
        for rest in (function.params.star_arg, function.params.star_kwarg):
            if isinstance(rest, cst.Param):
                given[rest.name.value] = holding(self.value(each.value) for each in (call.args if call else ()))
        return self.enter(function, {name: lent(value) for name, value in given.items()})

    def value(self, node: cst.CSTNode) -> Value:
        return self._outcome(node)[0]

    def itself(self, node: cst.CSTNode) -> Does:
        """What a node does, apart from its operands."""
        value, does = self._outcome(node)
        parent = tree.parent(node)
        if not isinstance(parent, _LOOKING) or value == SCALAR or scopes.binder(node) or _is_identity(parent):
            return does
        is_drained = isinstance(parent, cst.For | cst.CompFor) and value.shape is Shape.OBJECT and reading(value)
        return does | self._looked_at(node) | (Does.ACTS if is_drained else Does.NOTHING)

    def does(self, node: cst.CSTNode) -> Does:
        """What running all of a node does."""
        found = Does.NOTHING
        for each in (each for kind in _RUNNING for each in tree.inside(node, kind)):
            if self._runs(each, node):
                found |= self.itself(each)
        return found

    def cause(self, node: cst.CSTNode, depth: int = 8) -> cst.CSTNode:
        """The first thing that acts when a node runs, as far down in the project's functions as it lies."""
        parts = (each for kind in _RUNNING for each in tree.inside(node, kind) if self._runs(each, node))
        found = next((each for each in parts if self.itself(each) & Does.ACTS), node)
        for callee in self.project.definitions(found.func) if isinstance(found, cst.Call) and depth else ():
            if isinstance(callee, cst.FunctionDef) and isinstance(found, cst.Call):
                inner = self.called(callee, found).cause(callee.body, depth - 1)
                return found if inner is callee.body else inner
        return found

    def _runs(self, part: cst.CSTNode, whole: cst.CSTNode) -> bool:
        for each in () if part is whole else tree.ancestors(part):
            if isinstance(each, cst.FunctionDef | cst.Lambda | cst.Annotation | cst.Import | cst.ImportFrom):
                return False
            if each is whole:
                break
        return True

    def summary(self) -> Outcome:
        """What the function returns, and what its caller can notice."""
        function = self.function
        assert function
        if function not in self._known:
            self._known[function] = SCALAR, Does.NOTHING
            does = self.does(function.body) & ~Does.EDITS
            exits = scopes.directly_in(function, cst.Return)
            value = declared(self._one_of([each.value for each in exits if each.value]), function.returns)
            if scopes.directly_in(function, cst.Yield):
                value, does = UNKNOWN, does and does | Does.ACTS
            elif does & Does.STORES and any(map(self._names_a_collection, exits)):
                value = value._replace(owner=max(value.owner, Owner.SEEN))  # It may have kept what it returns.
            self._known[function] = value, does
        return self._known[function]

    def _names_a_collection(self, node: cst.CSTNode) -> bool:
        names = (each for each in tree.inside(node, cst.Name) if isinstance(tree.parent(each), _HOLDING))
        return any(Shape.SCALAR < self.value(each).shape < Shape.OBJECT for each in names)

    def _outcome(self, node: cst.CSTNode) -> Outcome:
        if node not in self._known:
            self._known[node] = SCALAR, Does.NOTHING
            value, does = self._evaluate(node)
            holder = tree.parent(node)
            if isinstance(holder, cst.AnnAssign) and holder.value is node:
                value = declared(value, holder.annotation)
            self._known[node] = value, does
        return self._known[node]

    def _evaluate(self, node: cst.CSTNode) -> Outcome:
        match node:
            case cst.Attribute() | cst.Subscript() if is_target(node):
                return SCALAR, writing(self.value(node.value))
            case cst.Name():
                return self._name(node)
            case cst.Attribute():
                return (SCALAR, Does.NOTHING) if tree.call_of(node) else self._member(node.value, node.attr.value, node)
            case cst.Subscript():
                return self._item(node)
            case cst.Call():
                return self._call(node)
            case cst.WithItem():
                is_inert = isinstance(node.item, cst.Call) and self.project.refers_to(node.item.func, SUPPRESS)
                return UNKNOWN, Does.NOTHING if is_inert else Does.ACTS
            case cst.Await():
                return self.value(node.expression), Does.NOTHING if isinstance(node.expression, cst.Call) else Does.ACTS
        return self._composed(node), Does.NOTHING

    def _composed(self, node: cst.CSTNode) -> Value:
        match node:
            case cst.NamedExpr() | cst.Element() | cst.DictElement():
                return self.value(node.value)
            case cst.StarredElement() | cst.StarredDictElement():
                return self.value(node.value).element
            case cst.IfExp():
                return self._one_of([node.body, node.orelse])
            case cst.BooleanOperation():
                return self._one_of([node.left, node.right])
            case cst.BinaryOperation():
                left, right = self.value(node.left), self.value(node.right)
                if left == SCALAR and not isinstance(node.operator, cst.Multiply):
                    return SCALAR
                both = either((left, right))
                return Value(both.shape, Owner.OWN, both.element.owner, left.kind)
            case cst.List() | cst.Tuple() | cst.Set() | cst.Dict():
                return holding(map(self.value, node.elements)) if node.elements else Value(Shape.HOLDER)
            case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() | cst.DictComp():
                return holding([self.value(node.elt if isinstance(node, _COMPREHENSIONS) else node.value)])
            case cst.Lambda() | cst.Yield():
                return Value(Shape.OBJECT)
        return SCALAR

    def _one_of(self, nodes: list[cst.BaseExpression]) -> Value:
        """An empty collection says nothing about what the others hold."""
        found = either(map(self.value, [each for each in nodes if tree.code(each) not in ("[]", "{}")] or nodes))
        return Value(Shape.HOLDER) if found == SCALAR and any(self.value(each).shape for each in nodes) else found

    def _name(self, name: cst.Name) -> Outcome:
        is_set = is_target(name)
        if name.value in ("None", "True", "False") or not (is_set or scopes.is_use(name)):
            return SCALAR, Does.NOTHING
        bindings = scopes.bindings(name) if scopes.is_use(name) else scopes.lookup(name.value, name)
        frame: Frame | None = self
        while frame and not (bindings and frame._has(scopes.lookup(name.value, name)[0])):
            frame = frame._outer
        if frame is None or isinstance(scopes.binder(bindings[0]), cst.ImportAlias):
            return (SCALAR, writing(UNKNOWN)) if is_set else self._shared(name, name.value)
        value = either(map(frame._bound, bindings))
        if frame is not self:
            return lent(value), writing(lent(Value(Shape.OBJECT))) if is_set else Does.NOTHING
        is_grown = isinstance(scopes.binder(name), cst.AugAssign) and Shape.SCALAR < value.shape < Shape.OBJECT
        return value, writing(value) if is_grown else Does.NOTHING

    def _has(self, binding: cst.Name) -> bool:
        """Whether a variable is one of this function's."""
        scope = scopes.scope_of(binding)
        if self.function is None or _declares_global(self.function, binding.value):
            return False
        return scope is self.function or (
            not isinstance(scope, cst.FunctionDef) and scopes.function_of(binding) is self.function
        )

    def _bound(self, binding: cst.Name) -> Value:
        binder = scopes.binder(binding)
        if isinstance(binder, cst.Param):
            if seems(self.project, binding, "^(ctx|context)$", *_CONTEXTS):
                return REQUEST
            is_lambdas = isinstance(scopes.scope_of(binding), cst.Lambda)
            value = self._given.get(binding.value, Value(Shape.OBJECT, Owner.SEEN if is_lambdas else Owner.OWN))
            if binder.star:
                return value._replace(shape=Shape.HOLDER)
            return declared(value, binder.annotation)._replace(kind=value.kind or self._value_type(binding))
        if isinstance(binder, cst.For | cst.CompFor):
            walked = self._walked(binder.iter)
            return walked if binder.target is binding else walked.element
        holder = tree.parent(binder) if isinstance(binder, cst.AssignTarget | cst.AsName) else binder
        if isinstance(holder, cst.Assign | cst.AnnAssign | cst.AugAssign | cst.NamedExpr) and holder.value:
            part = tree.parent(binding)
            parts, given = (getattr(each, "elements", ()) for each in (part and tree.parent(part), holder.value))
            if part in parts and len(parts) == len(given):
                return self._filled(binding, self.value(given[parts.index(part)]))
            value = self.value(holder.value)
            return self._filled(binding, value) if part is binder else value.element
        if match := isinstance(holder, cst.MatchAs | cst.MatchStar) and tree.enclosing(binding, cst.Match):
            return self.value(match.subject).element
        return UNKNOWN if isinstance(holder, cst.WithItem) else Value(Shape.OBJECT)

    def _filled(self, binding: cst.Name, value: Value) -> Value:
        """A collection or object of the function's own, with what is put into it later."""
        if value.shape is Shape.SCALAR or value.owner is not Owner.OWN or self.function is None:
            return value
        added = []
        for use in (each for each in tree.inside(self.function.body, cst.Name) if each.value == binding.value):
            access = tree.parent(use)
            if isinstance(access, cst.Attribute | cst.Subscript) and access.value is use:
                call = tree.call_of(access) if last_name(access) in library.MUTATORS else None
                added += [each.value for each in call.args] if call else [*filter(None, [scopes.assigned(access)])]
        filling = holding(map(self.value, added))
        is_empty = tree.code(scopes.assigned(binding) or binding) in ("[]", "{}", "set()")
        shape = filling.shape if is_empty and added else max(value.shape, filling.shape)
        return value._replace(shape=shape, holds=max(value.holds, filling.holds))

    def _value_type(self, node: cst.CSTNode) -> str:
        classes = (each.cls for each in self.project.values(node, anywhere=True) if isinstance(each, Instance))
        return next((each for each in classes if isinstance(each, str) and each in library.CARRIED_TYPES), "")

    def _shared(self, node: cst.CSTNode, name: str) -> Outcome:
        """A variable of a module, a class or an enclosing function."""
        project, values = self.project, self.project.values(node, anywhere=True)
        outside = [each.name for each in values if isinstance(each, External)]
        if outside == ["os.environ"]:
            return Value(Shape.FLAT, Owner.SEEN), Does.NOTHING
        if values and all(isinstance(each, External | Local | Defined) for each in values):
            return Value(Shape.OBJECT, Owner.SEEN, Owner.LIVE), Does.NOTHING
        first = project.sources(node)[0]
        holder = tree.parent(first)
        is_made = first is not node and not scopes.binder(first) and tree.code(first) != "None"
        value = self.enter(None).value(first) if is_made else declared(UNKNOWN, getattr(holder, "annotation", None))
        return self._held(value, name, is_literal=bool(getattr(first, "elements", ())))

    def _held(self, value: Value, name: str, *, is_literal: bool = False) -> Outcome:
        does = Does.READS if is_reassigned(self.project, name) else Does.NOTHING
        if value == SCALAR:
            return SCALAR, does
        is_fixed = is_literal and value.shape <= Shape.PLAIN and is_table(self.project, name, value.shape is Shape.FLAT)
        is_fixed = is_fixed or (bool(value.kind) and value.shape is Shape.OBJECT)
        return value._replace(owner=Owner.SEEN if is_fixed or does else Owner.LIVE, is_mixed=False), does

    def _member(self, owner: cst.BaseExpression, name: str, node: cst.CSTNode) -> Outcome:
        project, holder = self.project, self.value(owner)
        if name.startswith("__") and name.endswith("__") and name not in ("__dict__", "__class__"):
            return SCALAR, Does.NOTHING
        if name == "lifespan_context":
            return UNKNOWN._replace(kind="lifespan"), Does.NOTHING
        if holder.kind == "context" or name == "request_context":
            return (SCALAR, Does.DRAWS) if name == "request_id" else (REQUEST, Does.NOTHING)
        owners = project.values(owner, anywhere=True)
        if owners and all(isinstance(each, External | Local | Defined) for each in owners):
            return self._shared(node, name)
        if holder == FOREIGN and name in library.PLAIN_FIELDS:
            return SCALAR, Does.NOTHING
        if holder.kind not in ("", "lifespan") or holder.shape is not Shape.OBJECT:
            is_scalar = name in library.SCALAR_MEMBERS or name in ("name", "stem", "suffix") or name.startswith("st_")
            return SCALAR if is_scalar else holder, Does.NOTHING
        classes = [cls for each in owners if isinstance(each, Instance) for cls in project.lineage(each.cls)]
        members = [each for cls in classes if isinstance(cls, cst.ClassDef) for each in scopes.members(cls, name)]
        if getters := [each for each in map(tree.parent, members) if isinstance(each, cst.FunctionDef)]:
            is_property = not _decorators(getters[0]).isdisjoint(("property", "cached_property"))
            return self._invoke(getters[0], None, holder) if is_property else (UNKNOWN, Does.NOTHING)
        if not owners and matches(project, rf"property\s+(?:async )?def {name}\(", name):
            return UNKNOWN, Does.ACTS
        fields = [each for each in members if not isinstance(scopes.binder(each), cst.AugAssign)]
        value = either(self._field(each, holder) for each in fields) if fields else holder.element
        if holder.owner is not Owner.LIVE:
            return value, Does.NOTHING
        if not members and not matches(project, rf"(?m)(?:self\.|^[ \t]+){name}[ \t]*[:=]", name):
            return UNKNOWN, Does.ACTS
        is_other = rf"(?m)(?:self\.|^[ \t]+){name}[ \t]*(?:=|:(?![ \t]*(?:bool|int|str|float)\b))"
        return self._held(value if members or matches(project, is_other, name) else SCALAR, name)

    def _field(self, member: cst.CSTNode, holder: Value) -> Value:
        """What an object holds under one of the assignments in its class."""
        value, setter, declaration = holder.element, scopes.function_of(member), tree.parent(member)
        if assigned := scopes.assigned(member):
            cls = tree.enclosing(member, cst.ClassDef)
            made = self.enter(setter if isinstance(member, cst.Attribute) else None).value(assigned)
            is_common = isinstance(member, cst.Name) and cls and not (cls.bases or cls.decorators)
            owner = Owner.LIVE if is_common else max(value.owner, made.owner)
            is_open = tree.code(assigned) == "None" or (isinstance(assigned, cst.Call) and isinstance(member, cst.Name))
            value = made if made == SCALAR and not is_open else Value(Shape.OBJECT if is_open else made.shape, owner)
            if value != SCALAR:
                kind = made.kind if made.kind.startswith(_KEPT_KINDS) else ""
                value = value._replace(holds=owner, kind=kind, is_mixed=holder.element.is_mixed and not is_common)
        return declared(value, declaration.annotation) if isinstance(declaration, cst.AnnAssign) else value

    def _item(self, node: cst.Subscript) -> Outcome:
        holder, index = self.value(node.value), node.slice[0].slice
        if isinstance(index, cst.Slice):
            return Value(holder.shape, Owner.OWN, holder.element.owner), reading(holder)
        if holder.kind == "lifespan" and isinstance(index, cst.Index) and (key := _key(index.value)):
            return self._held(UNKNOWN, key)
        is_ours = holder.shape is Shape.OBJECT and matches(self.project, r"def __getitem__\(")
        return holder.element, Does.ACTS if is_ours and not holder.kind else reading(holder)

    def _call(self, call: cst.Call) -> Outcome:
        project, callee = self.project, call.func
        if call in self.questions:
            return Value(Shape.OBJECT, kind="mcp.types"), Does.NOTHING
        if project.refers_to(callee, *RECORDERS):
            return self._recorded(call), Does.NOTHING
        values = project.values(callee, anywhere=True)
        is_variable = isinstance(callee, cst.Name) and any(
            isinstance(scopes.binder(each), cst.Param) for each in scopes.bindings(callee)
        )
        defined = [] if is_variable else project.definitions(callee)
        if defined and len(defined) == len(values):
            outcomes = [self._defined(each, call) for each in defined]
            return either(value for value, _ in outcomes), _all(does for _, does in outcomes)
        outside = [each.name for each in values if isinstance(each, External)]
        if len(outside) == len(values) == 1 and not is_variable and not outside[0].startswith("os.environ."):
            return self._library(outside[0], call)
        return self._method(callee, call) if isinstance(callee, cst.Attribute) else self._unknown(call)

    def _recorded(self, call: cst.Call) -> Value:
        if last_name(call.func) == "once_as":
            return Value(Shape.OBJECT, kind=next(iter(self.project.qualified(call.args[0].value)), ""))
        return self.value(call.args[0].value)._replace(owner=Owner.SEEN) if _pins(call) else SCALAR

    def _unknown(self, call: cst.Call) -> Outcome:
        """It may change what it is handed, which matters if that is used again, and may call what it is handed."""
        does = Does.ACTS | self._called_back(call.func) if isinstance(call.func, cst.Name) else Does.ACTS
        for given in (each.value for each in call.args if not each.star):
            does |= self._called_back(given)
            for name in (each for each in tree.inside(given, cst.Name) if isinstance(tree.parent(each), _PASSING)):
                value = self.value(name)
                is_open = Shape.SCALAR < value.shape < Shape.OBJECT or self._classes(name)
                is_needed = value.owner is Owner.GIVEN or (value.owner is Owner.OWN and later_uses(name, call))
                if is_open and is_needed and tree.enclosing(name, cst.Call) is call:
                    does |= writing(value)
        shape = library.PLAIN_RESULTS.get(last_name(call.func)) if isinstance(call.func, cst.Attribute) else None
        return FOREIGN if shape is None else Value(shape), does

    def _called_back(self, given: cst.CSTNode) -> Does:
        """What a lambda, a nested function or a bound method does to this function's own values."""
        does = Does.NOTHING
        for source in self.project.sources(given):
            definition = tree.parent(source)
            if scopes.function_of(source) is not self.function:
                continue
            if isinstance(source, cst.Lambda):
                does |= self.does(source.body)
            elif isinstance(definition, cst.FunctionDef):
                does |= self._invoke(definition, None)[1]
            elif isinstance(source, cst.Attribute) and source.attr.value in library.MUTATORS:
                does |= writing(self.value(source.value))
        return does

    def _classes(self, node: cst.CSTNode) -> list[cst.ClassDef]:
        """The project's classes that an object may be of, with their bases."""
        value = self.value(node)
        values = self.project.values(node, anywhere=True) if value.shape is Shape.OBJECT and not value.kind else ()
        lineages = (self.project.lineage(each.cls) for each in values if isinstance(each, Instance))
        return [each for lineage in lineages for each in lineage if isinstance(each, cst.ClassDef)]

    def _looked_at(self, node: cst.CSTNode) -> Does:
        """What testing, formatting or walking a value does, special methods included."""
        methods = (each for cls in self._classes(node) for each in tree.inside(cls, cst.FunctionDef))
        special = (each for each in methods if re.fullmatch(library.SPECIAL_METHODS, each.name.value))
        return reading(self.value(node)) | _all(self._invoke(each, None, self.value(node))[1] for each in special)

    def _defined(self, definition: cst.FunctionDef | cst.ClassDef | cst.Lambda, call: cst.Call) -> Outcome:
        if isinstance(definition, cst.Lambda):
            return self._unknown(call)
        if tree.module_of(definition).path in self.project.support:
            name = definition.name.value
            if re.fullmatch(library.HARMLESS_SUPPORT, name):
                return REQUEST if re.match("current_|session_of", name) else Value(Shape.OBJECT), Does.NOTHING
            return UNKNOWN, Does.ACTS | EDITS_EITHER if name == "task_request" else Does.ACTS
        if isinstance(definition, cst.ClassDef):
            return self.construct(definition, call)
        return self._invoke(definition, call)

    def _invoke(self, function: cst.FunctionDef, call: cst.Call | None, receiver: Value | None = None) -> Outcome:
        decorators = _decorators(function)
        if decorators & library.CACHES:
            return declared(UNKNOWN, function.returns), Does.NOTHING
        value, does = self.called(function, call, receiver).summary()
        if is_repeatable(function):
            return value, Does.READS if does else does
        if decorators - library.PLAIN_DECORATORS or self._is_overridden(function):
            return declared(FOREIGN, function.returns), does | Does.ACTS | Does.WRAPPED
        if value.owner is Owner.GIVEN and not self._given:
            value = value._replace(owner=Owner.OWN)
        return value, does | Does.EDITS if does & Does.EDITS_GIVEN else does

    def _is_overridden(self, function: cst.FunctionDef) -> bool:
        cls = scopes.scope_of(function)
        if not isinstance(cls, cst.ClassDef) or function.name.value == "__init__":
            return False
        subclass = rf"(?s)class \w+\([^)]*\b{cls.name.value}\b.*def {function.name.value}\("
        return any("Protocol" in tree.code(each) for each in cls.bases) or matches(
            self.project, subclass, cls.name.value
        )

    def construct(self, cls: cst.ClassDef, call: cst.Call | None) -> Outcome:
        """Making an object of one of the project's classes."""
        made = holding(self.value(each.value) for each in (call.args if call else ()))._replace(shape=Shape.OBJECT)
        does = Does.NOTHING
        for each in self.project.lineage(cls):
            if isinstance(each, str):
                does |= Does.NOTHING if re.fullmatch(library.PLAIN_BASES, each) else Does.ACTS
                continue
            if re.search(library.FACTORY, tree.code(each)):
                does |= Does.DRAWS
            for method in tree.inside(each, cst.FunctionDef):
                is_hook = any("validator" in name for name in _decorators(method))
                if is_hook or re.fullmatch(r"__(new|init|post_init)__|model_post_init", method.name.value):
                    does |= self.called(method, call, made).summary()[1] & ~Does.EDITS_GIVEN
        return made, does

    def _library(self, name: str, call: cst.Call) -> Outcome:
        given = [self.value(each.value) for each in call.args] or [Value(Shape.HOLDER)]
        if name == "typing.cast":
            return given[-1], Does.NOTHING
        if name == "getattr" and len(given) > 1:
            key = string_value(call.args[1].value) or ""
            is_named = key.isidentifier()
            return self._member(call.args[0].value, key, call) if is_named else (given[0].element, reading(given[0]))
        if name == "next":
            is_count = any(
                re.match(r"(itertools\.)?count\(", tree.code(each)) for each in self.project.sources(call.args[0].value)
            )
            is_fresh = isinstance(call.args[0].value, cst.GeneratorExp)
            return SCALAR if is_count else given[0].element, Does.NOTHING if is_fresh else writing(given[0])
        if name == "print":
            target = argument(call, "file")
            return SCALAR, Does.ACTS if target and last_name(target.value) != "stderr" else Does.NOTHING
        if re.search(r"\.get_(context|http_headers|http_request|access_token)$", name):
            return REQUEST, Does.NOTHING
        if (known := library.known_call(name)) is None:
            return self._unknown(call)
        does, shape = known
        if not re.match("isinstance|hasattr|callable|type|logg|loguru|structlog|inspect|functools", name):
            does |= _all(self._consumed(each.value) for each in call.args)
        if shape is Shape.OBJECT:
            kind = {"uuid": "uuid.UUID", "pathlib": "pathlib.Path"}.get(name.partition(".")[0], name)
            kind = next((each for each in library.CARRIED_TYPES if f"{kind}.".startswith(f"{each}.")), kind)
            return Value(shape, holds=holding(given).holds, kind="" if name.endswith(_CALLABLES) else kind), does
        if shape is not None:
            return Value(shape), does
        parts = [each.value for each in call.args if not each.keyword]
        elements = either(map(self._walked, parts)) if name != "map" else UNKNOWN
        if re.fullmatch(r"min|max|\w+\.choice", name):
            return either(map(self.value, parts)) if len(parts) > 1 else elements, does
        if name.startswith(("copy.", "dataclasses.")):
            return given[0]._replace(
                owner=Owner.OWN, holds=Owner.OWN if "deep" in name else given[0].element.owner
            ), does
        if name.startswith("collections.") or name == "frozenset":
            return holding([elements])._replace(shape=Shape.HOLDER), does
        if name == "dict":
            held = (value if each.keyword else value.element for value, each in zip(given, call.args, strict=False))
            return holding(held) if call.args else Value(Shape.HOLDER), does
        is_nested = name in ("enumerate", "zip", "itertools.product")
        return holding([holding([elements]) if is_nested else elements]) if call.args else Value(Shape.HOLDER), does

    def _walked(self, node: cst.BaseExpression) -> Value:
        """What iterating gives."""
        is_dict = {getattr(each, "cls", None) for each in self.project.values(node, anywhere=True)} == {"dict"}
        return SCALAR if is_dict else self.value(node).element

    def _consumed(self, passed: cst.BaseExpression) -> Does:
        """A library function looks into its arguments, and may call them."""
        if isinstance(passed, cst.Lambda):
            return self.does(passed.body)
        is_named = isinstance(passed, cst.Name | cst.Attribute) and self.value(passed).shape is Shape.OBJECT
        defined = self.project.definitions(passed) if is_named else ()
        called = [each for each in defined if isinstance(each, cst.FunctionDef) and "property" not in _decorators(each)]
        return self._looked_at(passed) | _all(self._invoke(each, None)[1] for each in called)

    def _method(self, method: cst.Attribute, call: cst.Call) -> Outcome:
        """A method that is not the project's own, judged by the object that it is called on."""
        holder, name = self.value(method.value), method.attr.value
        looks = reading(holder) | _all(self._consumed(each.value) for each in call.args)
        if name in library.LOG_LEVELS and holder.shape is Shape.OBJECT and self._is_logger(method.value, holder):
            return holder, Does.NOTHING
        if holder.kind == "context" or name in ("get_context", "current_context"):
            if name in library.HARMLESS_ON_CONTEXT or name in library.SCALAR_MEMBERS:
                return REQUEST, Does.NOTHING
            does = Does.ACTS | writing(holder) if name == "set_state" else Does.ACTS
            return UNKNOWN, Does.READS if name == "get_state" else does
        if self.project.is_instance(method.value, "contextvars.ContextVar"):
            return REQUEST if name == "get" else SCALAR, Does.NOTHING if name == "get" else EDITS_EITHER
        if holder.kind == "pathlib.Path" and name not in library.PATH_NAMES and name != "as_posix":
            if name == "stat":
                return Value(Shape.OBJECT, kind="os.stat"), Does.READS
            if name in ("glob", "rglob", "iterdir"):
                return Value(Shape.HOLDER, kind="paths"), Does.READS
            return (SCALAR, Does.READS) if name in library.PATH_READS else self._unknown(call)
        if holder.kind == "lifespan" and name == "get" and call.args and (key := _key(call.args[0].value)):
            return self._held(UNKNOWN, key)
        is_data = holder.kind not in ("", "lifespan") or holder.shape is not Shape.OBJECT
        is_ours = matches(self.project, rf"def {name}\(\s*(?:self|cls)")
        if name in library.MODEL_METHODS and not is_ours:
            shape = Shape.OBJECT if name.endswith(("copy", "validate", "validate_json")) else Shape.PLAIN
            return SCALAR if name == "model_dump_json" else Value(shape), looks
        is_other = holder.owner > Owner.GIVEN or holder.is_mixed
        if is_other and holder.shape is Shape.PLAIN and name in library.AMBIGUOUS:
            return self._unknown(call)
        if not is_data and (is_other or is_ours or self._is_foreign(method.value)):
            return self._unknown(call)
        if name in library.MUTATORS:
            return holder.element if name in library.LOOKUPS else SCALAR, writing(holder) | looks
        if name in library.LOOKUPS:
            return either([holder.element, *(self.value(each.value) for each in call.args[1:])]), looks
        if name in library.VIEWS:
            inner = {"keys": SCALAR, "items": holding([holder.element])}.get(name, holder.element)
            return holding([inner]), looks
        if name in library.SPLITTERS or (name in library.SCALAR_MEMBERS and not holder.kind.startswith("datetime")):
            return Value(Shape.FLAT) if name in library.SPLITTERS else SCALAR, looks
        if holder.kind and is_data:
            return SCALAR if name in library.SCALAR_MEMBERS and name != "replace" else holder, looks
        return self._unknown(call)

    def _is_logger(self, node: cst.BaseExpression, value: Value) -> bool:
        """A name counts only where nothing that is known speaks against it."""
        if value.kind.startswith(_LOGGERS) or not re.search("(^|_)log(ger)?$", last_name(node).lower()):
            return value.kind.startswith(_LOGGERS)
        makers = (each.func for each in self.project.sources(node) if isinstance(each, cst.Call))
        return all("log" in tree.code(each).lower() for each in makers)

    def _is_foreign(self, node: cst.CSTNode) -> bool:
        """Whether an object is known to be of a class from another package."""
        classes = (each.cls for each in self.project.values(node, anywhere=True) if isinstance(each, Instance))
        return any(isinstance(cls, str) and "." in cls for each in classes for cls in self.project.lineage(each))


def later_uses(name: cst.Name, after: cst.CSTNode) -> list[cst.Name]:
    """The uses of a variable that can run after a node of its function."""
    function = scopes.function_of(name)
    loops = [each for each in tree.ancestors(after) if isinstance(each, cst.For | cst.While)]
    start = tree.span(loops[-1]).start if loops else tree.span(after).end
    found = tree.inside(function.body, cst.Name) if function else []
    return [each for each in found if each.value == name.value and each is not name and tree.span(each).start >= start]


def _is_identity(test: cst.CSTNode) -> bool:
    return isinstance(test, cst.Comparison) and isinstance(test.comparisons[0].operator, cst.Is | cst.IsNot)


def _key(node: cst.CSTNode) -> str:
    text = string_value(node) or ""
    return text if text.isidentifier() else ""


def _pins(call: cst.Call) -> bool:
    return last_name(call.func).endswith("unchanged")


def _decorators(function: cst.FunctionDef) -> set[str]:
    return {last_name(decorator_name(each)) for each in function.decorators}


def _declares_global(function: cst.FunctionDef, name: str) -> bool:
    return any(item.name.value == name for each in tree.inside(function.body, cst.Global) for item in each.names)
