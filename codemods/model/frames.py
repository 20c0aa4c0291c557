"""One run of a function: what it was given, and what its parts do when taken together."""

import re
from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_

import libcst as cst

from codemods.model import library
from codemods.model.library import Does, Shape
from codemods.model.ownership import FOREIGN, SCALAR, UNKNOWN, Owner, Value, either, holding
from codemods.model.sharing import matches
from codemods.syntax import scopes, tree
from codemods.syntax.comments import comments_above
from codemods.syntax.nodes import argument, decorator_name, last_name, parameters
from codemods.syntax.project import Project
from codemods.syntax.values import Instance

Outcome = tuple[Value, Does]
_REPEATABLE = re.compile(r"#\s*migrate:\s*repeatable\b")
_RUNNING = (cst.Call, cst.Attribute, cst.Subscript, cst.Name, cst.WithItem, cst.Await)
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


def together(effects: Iterable[Does]) -> Does:
    return reduce(or_, effects, Does.NOTHING)


class Frame:
    """A function's code, for one way of calling it. With no function, code that runs when a module is imported."""

    def __init__(
        self,
        project: Project,
        questions: frozenset[cst.CSTNode],
        evaluate: Callable[["Frame", cst.CSTNode], Outcome],
        function: cst.FunctionDef | None = None,
        given: tuple[tuple[str, Value], ...] = (),
        outer: "Frame | None" = None,
    ) -> None:
        self.project, self.questions, self.function = project, questions, function
        self.given, self.outer, self._evaluate = dict(given), outer, evaluate
        self._known: dict[cst.CSTNode, Outcome] = {}

    def enter(self, function: cst.FunctionDef | None, given: dict[str, Value] | None = None) -> "Frame":
        outer: Frame | None = self
        while outer and not (function and outer.function and scopes.function_of(function) is outer.function):
            outer = outer.outer
        key = self.questions, self._evaluate, function, tuple((given or {}).items()), outer
        return self.project.once(("frame", *key), lambda: Frame(self.project, *key))

    def called(self, function: cst.FunctionDef, call: cst.Call | None, receiver: Value | None = None) -> "Frame":
        """The frame that a call makes."""
        defaults = {each.name.value: each.default for each in parameters(function)}
        names = [*defaults]
        is_bound = isinstance(scopes.scope_of(function), cst.ClassDef) and "staticmethod" not in decorator_names(
            function
        )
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
        return self.enter(function, {name: value.lent for name, value in given.items()})

    def value(self, node: cst.CSTNode) -> Value:
        return self._outcome(node)[0]

    def itself(self, node: cst.CSTNode) -> Does:
        """What a node does, apart from its operands."""
        value, does = self._outcome(node)
        parent = tree.parent(node)
        if not isinstance(parent, _LOOKING) or value == SCALAR or scopes.binder(node) or _is_identity(parent):
            return does
        is_drained = isinstance(parent, cst.For | cst.CompFor) and value.shape is Shape.OBJECT and value.reading
        return does | self.looked_at(node) | (Does.ACTS if is_drained else Does.NOTHING)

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
            value = self.one_of([each.value for each in exits if each.value]).declared(function.returns)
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
            value, does = self._evaluate(self, node)
            holder = tree.parent(node)
            if isinstance(holder, cst.AnnAssign) and holder.value is node:
                value = value.declared(holder.annotation)
            self._known[node] = value, does
        return self._known[node]

    def one_of(self, nodes: list[cst.BaseExpression]) -> Value:
        """An empty collection says nothing about what the others hold."""
        found = either(map(self.value, [each for each in nodes if tree.code(each) not in ("[]", "{}")] or nodes))
        return Value(Shape.HOLDER) if found == SCALAR and any(self.value(each).shape for each in nodes) else found

    def walked(self, node: cst.BaseExpression) -> Value:
        """What iterating gives."""
        is_dict = {getattr(each, "cls", None) for each in self.project.values(node, anywhere=True)} == {"dict"}
        return SCALAR if is_dict else self.value(node).element

    def classes(self, node: cst.CSTNode) -> list[cst.ClassDef]:
        """The project's classes that an object may be of, with their bases."""
        value = self.value(node)
        values = self.project.values(node, anywhere=True) if value.shape is Shape.OBJECT and not value.kind else ()
        lineages = (self.project.lineage(each.cls) for each in values if isinstance(each, Instance))
        return [each for lineage in lineages for each in lineage if isinstance(each, cst.ClassDef)]

    def looked_at(self, node: cst.CSTNode) -> Does:
        """What testing, formatting or walking a value does, special methods included."""
        methods = (each for cls in self.classes(node) for each in tree.inside(cls, cst.FunctionDef))
        special = (each for each in methods if re.fullmatch(library.SPECIAL_METHODS, each.name.value))
        return self.value(node).reading | together(self.invoke(each, None, self.value(node))[1] for each in special)

    def invoke(self, function: cst.FunctionDef, call: cst.Call | None, receiver: Value | None = None) -> Outcome:
        decorators = decorator_names(function)
        if decorators & library.CACHES:
            return UNKNOWN.declared(function.returns), Does.NOTHING
        value, does = self.called(function, call, receiver).summary()
        if is_repeatable(function):
            return value, Does.READS if does else does
        if decorators - library.PLAIN_DECORATORS or self._is_overridden(function):
            return FOREIGN.declared(function.returns), does | Does.ACTS | Does.WRAPPED
        if value.owner is Owner.GIVEN and not self.given:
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


def _is_identity(test: cst.CSTNode) -> bool:
    return isinstance(test, cst.Comparison) and isinstance(test.comparisons[0].operator, cst.Is | cst.IsNot)


def decorator_names(function: cst.FunctionDef) -> set[str]:
    return {last_name(decorator_name(each)) for each in function.decorators}
