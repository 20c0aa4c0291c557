"""Which assignment, import or definition a name refers to. Worked out per spelling, when first asked for."""

from collections import defaultdict

import libcst as cst

from codemods.project.module import Module
from codemods.project.syntax import Syntax, dotted

_COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)
_UNPACKING = (cst.Tuple, cst.List, cst.Element, cst.StarredElement)
_TARGETS = (cst.AssignTarget, cst.AnnAssign, cst.AugAssign, cst.For, cst.CompFor, cst.NamedExpr)
_NAMED = (cst.FunctionDef, cst.ClassDef, cst.Param, cst.AsName, cst.MatchAs, cst.MatchStar, cst.TypeAlias)


class Scopes(Syntax):
    """A *binding* is the `Name` node that an assignment, import, parameter or definition gives a value to."""

    def __init__(self) -> None:
        super().__init__()
        self._tables: dict[tuple[Module, str], dict[cst.CSTNode, list[cst.Name]]] = {}

    def scope_of(self, node: cst.CSTNode) -> cst.CSTNode:
        """The module, class, function, lambda or comprehension in which the node is evaluated."""
        parent = self.parent(node)
        is_parameter = isinstance(parent, cst.Param) and parent.name is node
        child = node
        for each in self.ancestors(node):
            if isinstance(each, cst.FunctionDef | cst.ClassDef | cst.Lambda):
                if is_parameter or child is each.body:
                    return each
            elif isinstance(each, _COMPREHENSIONS):
                is_walrus = isinstance(parent, cst.NamedExpr) and parent.target is node
                if not is_walrus and not self.contains(each.for_in.iter, node):
                    return each
            child = each
        return child

    def function_of(self, node: cst.CSTNode) -> cst.FunctionDef | None:
        """The innermost `def` whose body runs the node."""
        scope = self.scope_of(node)
        while not isinstance(scope, cst.FunctionDef | cst.Module):
            scope = self.scope_of(scope)
        return scope if isinstance(scope, cst.FunctionDef) else None

    def binder(self, target: cst.CSTNode) -> cst.CSTNode | None:
        """The node that assigns to a name or attribute, such as an `AssignTarget`, a `Param` or an `ImportAlias`."""
        child, parent = target, self.parent(target)
        if alias := self._import_alias(target):
            first = alias.asname.name if alias.asname else self.inside(alias, cst.Name)[0]
            return alias if target is first else None
        while isinstance(parent, _UNPACKING):
            child, parent = parent, self.parent(parent)
        if isinstance(parent, _TARGETS) and parent.target is child:
            return parent
        return parent if isinstance(parent, _NAMED) and parent.name is child else None

    def _import_alias(self, node: cst.CSTNode) -> cst.ImportAlias | None:
        holder = next((each for each in self.ancestors(node) if not isinstance(each, cst.Attribute | cst.AsName)), None)
        return holder if isinstance(holder, cst.ImportAlias) else None

    def is_use(self, name: cst.Name) -> bool:
        """Whether an identifier reads a variable, unlike a binding, a keyword or the name after a dot."""
        parent = self.parent(name)
        if isinstance(parent, cst.Attribute) and parent.attr is name:
            return False
        if isinstance(parent, cst.Arg) and parent.keyword is name:
            return False
        if isinstance(parent, cst.MatchKeywordElement | cst.NameItem):
            return False
        holder = next(each for each in self.ancestors(name) if not isinstance(each, cst.Attribute))
        if isinstance(holder, cst.ImportFrom | cst.ImportAlias):
            return False
        return isinstance(parent, cst.AugAssign) or self.binder(name) is None

    def _table(self, module: Module, spelling: str) -> dict[cst.CSTNode, list[cst.Name]]:
        if (module, spelling) not in self._tables:
            table: dict[cst.CSTNode, list[cst.Name]] = defaultdict(list)
            declared = {}
            for name in module.names(spelling):
                if isinstance(item := self.parent(name), cst.NameItem):
                    declared[self.scope_of(name)] = self.parent(item)
                elif self.binder(name):
                    scope = self.scope_of(name)
                    while scope in declared and scope is not module.tree:
                        scope = module.tree if isinstance(declared[scope], cst.Global) else self.scope_of(scope)
                    table[scope].append(name)
            self._tables[module, spelling] = table
        return self._tables[module, spelling]

    def bindings_in(self, scope: cst.CSTNode, spelling: str) -> list[cst.Name]:
        """The bindings that belong to one module (its `tree`), class or function."""
        return self._table(self.module_of(scope), spelling).get(scope, [])

    def lookup(self, spelling: str, at: cst.CSTNode) -> list[cst.Name]:
        """All bindings of the variable that this spelling means at a node."""
        table = self._table(self.module_of(at), spelling)
        scope = innermost = self.scope_of(at)
        while table:
            if scope in table and (scope is innermost or not isinstance(scope, cst.ClassDef)):
                return table[scope]
            if isinstance(scope, cst.Module):
                break
            scope = self.scope_of(scope)
        return []

    def bindings(self, name: cst.Name) -> list[cst.Name]:
        """The bindings whose value a use can see, leaving out those that are overwritten first or come later."""
        found = self.lookup(name.value, name)
        if len(found) < 2:
            return found
        function = self.function_of(name)
        if any(self.function_of(each) is not function for each in found if not self._is_parameter(each)):
            return found
        if any(self._is_parameter(each) and self.scope_of(each) is not function for each in found):
            return found
        here = self.statement(name)
        start = self.span(name).start
        earlier = [each for each in found if self.span(each).start < start and not self._is_being_set(each, name)]
        certain = [index for index, each in enumerate(earlier) if self._always_runs_before(each, here)]
        last = earlier[certain[-1]] if certain else None
        loops = [each for each in self.ancestors(name) if isinstance(each, cst.For | cst.While)]
        loops = [loop for loop in loops if not (last and self.contains(loop, last))]
        around = [each for each in found if each not in earlier and any(self.contains(loop, each) for loop in loops)]
        return earlier[certain[-1] if certain else 0 :] + around or found

    def _is_parameter(self, binding: cst.Name) -> bool:
        return isinstance(self.parent(binding), cst.Param)

    def _is_being_set(self, binding: cst.Name, use: cst.Name) -> bool:
        return isinstance(self.binder(binding), cst.AssignTarget | cst.AnnAssign | cst.AugAssign) and (
            self.statement(binding) is self.statement(use)
        )

    def _always_runs_before(self, binding: cst.Name, statement: cst.BaseStatement) -> bool:
        binder, own = self.binder(binding), self.statement(binding)
        if isinstance(binder, cst.For | cst.AsName):
            return own is not statement and self.contains(own, statement)
        block = self.parent(own)
        is_plain = isinstance(own, cst.SimpleStatementLine) and isinstance(binder, cst.AssignTarget | cst.ImportAlias)
        return is_plain and block is not None and self.contains(block, statement)

    def uses(self, binding: cst.Name) -> list[cst.Name]:
        """Where the variable is read in its own module."""
        names = self.module_of(binding).names(binding.value)
        return [name for name in names if self.is_use(name) and binding in self.lookup(name.value, name)]

    def assigned(self, target: cst.CSTNode) -> cst.BaseExpression | None:
        """The expression in `target = expression`."""
        parent = self.parent(target)
        holder = self.parent(parent) if isinstance(parent, cst.AssignTarget) else parent
        if isinstance(holder, cst.Assign | cst.AnnAssign | cst.NamedExpr) and self.binder(target) is parent:
            return holder.value
        return None

    def imported(self, alias: cst.ImportAlias) -> str:
        """What an alias imports as it is written, with the leading dots of a relative import."""
        statement = self.parent(alias)
        if not isinstance(statement, cst.ImportFrom):
            return dotted(alias.name)
        source = import_source(statement)
        return f"{source}{'' if source.endswith('.') else '.'}{dotted(alias.name)}"


def import_source(statement: cst.ImportFrom) -> str:
    return "." * len(statement.relative) + dotted(statement.module)


def local_name(alias: cst.ImportAlias) -> str:
    return dotted(alias.asname.name) if alias.asname else dotted(alias.name).partition(".")[0]
