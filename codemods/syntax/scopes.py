"""Which assignment, import or definition a name refers to. Worked out per spelling, when first asked for.

A *binding* is the `Name` node that an assignment, import, parameter or definition gives a value to.
The busiest functions compare types, because `isinstance` is slow to say no about libcst's classes.
"""

from collections import defaultdict
from collections.abc import Iterator

import libcst as cst

from codemods.syntax import tree
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module, Span
from codemods.syntax.nodes import dotted, parameters

_COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)
_SCOPES = frozenset((cst.FunctionDef, cst.ClassDef, cst.Lambda, *_COMPREHENSIONS))
_UNPACKING = (cst.Tuple, cst.List, cst.Element, cst.StarredElement)
_BINDS: dict[type, str] = {
    **dict.fromkeys((cst.AssignTarget, cst.AnnAssign, cst.AugAssign, cst.For, cst.CompFor, cst.NamedExpr), "target"),
    **dict.fromkeys((cst.FunctionDef, cst.ClassDef, cst.Param, cst.AsName, cst.TypeAlias), "name"),
    **dict.fromkeys((cst.MatchAs, cst.MatchStar), "name"),
}


def scope_of(node: cst.CSTNode) -> cst.CSTNode:
    """The module, class, function, lambda or comprehension in which the node is evaluated."""
    parent = tree.parent(node)
    is_parameter = type(parent) is cst.Param and parent.name is node
    child = node
    for each in tree.ancestors(node):
        if type(each) in _SCOPES:
            if isinstance(each, _COMPREHENSIONS):
                is_walrus = isinstance(parent, cst.NamedExpr) and parent.target is node
                if not is_walrus and not tree.contains(each.for_in.iter, node):
                    return each
            elif is_parameter or child is getattr(each, "body", None):
                return each
        child = each
    return child


def function_of(node: cst.CSTNode) -> cst.FunctionDef | None:
    """The innermost `def` whose body runs the node."""
    scope = scope_of(node)
    while not isinstance(scope, cst.FunctionDef | cst.Module):
        scope = scope_of(scope)
    return scope if isinstance(scope, cst.FunctionDef) else None


def directly_in(function: cst.FunctionDef, kind: type[tree.N]) -> list[tree.N]:
    """The nodes of one type in a function's body, without those of the functions inside it."""
    return [each for each in tree.inside(function.body, kind) if function_of(each) is function]


def binder(target: cst.CSTNode) -> cst.CSTNode | None:
    """The node that assigns to a name or attribute, such as an `AssignTarget`, a `Param` or an `ImportAlias`."""
    child, parent = target, tree.parent(target)
    alias = parent
    while alias and type(alias) in (cst.Attribute, cst.AsName):
        alias = tree.parent(alias)
    if type(alias) is cst.ImportAlias:
        return alias if target is binding_of(alias) else None
    while parent and type(parent) in _UNPACKING:
        child, parent = parent, tree.parent(parent)
    field = _BINDS.get(type(parent))
    return parent if field and getattr(parent, field) is child else None


def is_use(name: cst.Name) -> bool:
    """Whether an identifier reads a variable, unlike a binding, a keyword or the name after a dot."""
    parent = tree.parent(name)
    if type(parent) is cst.Attribute and parent.attr is name:
        return False
    if type(parent) is cst.Arg:
        return parent.keyword is not name
    holder = next(each for each in tree.ancestors(name) if type(each) is not cst.Attribute)
    if type(parent) in (cst.MatchKeywordElement, cst.NameItem) or type(holder) in (cst.ImportFrom, cst.ImportAlias):
        return False
    return type(parent) is cst.AugAssign or binder(name) is None


@remembered
def _declarations(module: Module) -> dict[tuple[cst.CSTNode, str], cst.CSTNode | None]:
    """Each `global` and `nonlocal` statement, by its scope and a name in it."""
    return {(scope_of(each), each.name.value): tree.parent(each) for each in module.nodes(cst.NameItem)}


def _owner(binding: cst.Name) -> cst.CSTNode:
    """The scope that the variable belongs to."""
    module, scope = tree.module_of(binding), scope_of(binding)
    while (declaration := _declarations(module).get((scope, binding.value))) and scope is not module.tree:
        scope = module.tree if type(declaration) is cst.Global else scope_of(scope)
    return scope


@remembered
def _table(module: Module, spelling: str, within: Span | None) -> dict[cst.CSTNode, list[cst.Name]]:
    """The bindings of the scope with this extent. Without one, of the module and its classes, which have no folds."""
    for scope, name in () if within else _declarations(module):
        if name == spelling:
            module.bindable(spelling, tree.extent(scope))
    table: dict[cst.CSTNode, list[cst.Name]] = defaultdict(list)
    for each in filter(binder, module.bindable(spelling, within) if within else module.parsed.by_spelling[spelling]):
        table[_owner(each)].append(each)
    return table


def bindings_in(scope: cst.CSTNode, spelling: str) -> list[cst.Name]:
    """The bindings that belong to one module (its `tree`), class or function."""
    within = None if type(scope) in (cst.Module, cst.ClassDef) else tree.extent(scope)
    return _table(tree.module_of(scope), spelling, within).get(scope, [])


def _visible_scopes(at: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """From the inside out. What a class binds is not seen from the scopes inside it."""
    yield (scope := scope_of(at))
    while type(scope) is not cst.Module:
        scope = scope_of(scope)
        yield from () if type(scope) is cst.ClassDef else [scope]


def lookup(spelling: str, at: cst.CSTNode) -> list[cst.Name]:
    """All bindings of the variable that this spelling means at a node."""
    return next(filter(None, (bindings_in(scope, spelling) for scope in _visible_scopes(at))), [])


def bindings(name: cst.Name) -> list[cst.Name]:
    """The bindings whose value a use can see, leaving out those that are overwritten first or come later."""
    found = lookup(name.value, name)
    if len(found) < 2:
        return found
    function = function_of(name)
    if any(function_of(each) is not function for each in found if not _is_parameter(each)):
        return found
    if any(_is_parameter(each) and scope_of(each) is not function for each in found):
        return found
    here = tree.statement(name)
    start = tree.span(name).start
    earlier = [each for each in found if tree.span(each).start < start and not _is_being_set(each, name)]
    certain = [index for index, each in enumerate(earlier) if _always_runs_before(each, here)]
    last = earlier[certain[-1]] if certain else None
    loops = [each for each in tree.ancestors(name) if isinstance(each, cst.For | cst.While)]
    loops = [loop for loop in loops if not (last and tree.contains(loop, last))]
    around = [each for each in found if each not in earlier and any(tree.contains(loop, each) for loop in loops)]
    return earlier[certain[-1] if certain else 0 :] + around or found


def _is_parameter(binding: cst.Name) -> bool:
    return isinstance(tree.parent(binding), cst.Param)


def _is_being_set(binding: cst.Name, use: cst.Name) -> bool:
    return isinstance(binder(binding), cst.AssignTarget | cst.AnnAssign | cst.AugAssign) and (
        tree.statement(binding) is tree.statement(use)
    )


def _always_runs_before(binding: cst.Name, statement: cst.BaseStatement) -> bool:
    setter, own = binder(binding), tree.statement(binding)
    if isinstance(setter, cst.For | cst.AsName):
        return own is not statement and tree.contains(own, statement)
    block = tree.parent(own)
    is_plain = isinstance(own, cst.SimpleStatementLine) and isinstance(setter, cst.AssignTarget | cst.ImportAlias)
    return is_plain and block is not None and tree.contains(block, statement)


def uses(binding: cst.Name) -> list[cst.Name]:
    """Where the variable is read in its own module."""
    return [*_uses(tree.module_of(binding), binding.value, _owner(binding))] if binder(binding) else []


@remembered
def _uses(module: Module, spelling: str, owner: cst.CSTNode) -> list[cst.Name]:
    def is_meant(name: cst.Name) -> bool:
        return (
            next((each for each in _visible_scopes(name) if each is owner or bindings_in(each, spelling)), None)
            is owner
        )

    return [each for each in module.readable(spelling, tree.extent(owner)) if is_use(each) and is_meant(each)]


def assigned(target: cst.CSTNode) -> cst.BaseExpression | None:
    """The expression in `target = expression`."""
    parent = tree.parent(target)
    holder = tree.parent(parent) if isinstance(parent, cst.AssignTarget) else parent
    if isinstance(holder, cst.Assign | cst.AnnAssign | cst.NamedExpr) and binder(target) is parent:
        return holder.value
    return None


def imported(alias: cst.ImportAlias) -> str:
    """What an alias imports as it is written, with the leading dots of a relative import."""
    statement = tree.parent(alias)
    if not isinstance(statement, cst.ImportFrom):
        return dotted(alias.name)
    source = import_source(statement)
    return f"{source}{'' if source.endswith('.') else '.'}{dotted(alias.name)}"


def members(cls: cst.ClassDef, name: str) -> list[cst.CSTNode]:
    """Where a class's own body binds a name, and where its methods assign to `self.name`."""
    found: list[cst.CSTNode] = [*bindings_in(cls, name)]
    for target in tree.module_of(cls).attributes(name, tree.extent(cls)):
        if isinstance(target.value, cst.Name) and binder(target):
            method = function_of(target)
            receivers = parameters(method)[:1] if method and tree.enclosing(method, cst.ClassDef) is cls else []
            if target.value.value in ("self", *(receiver.name.value for receiver in receivers)) and (
                tree.enclosing(target, cst.ClassDef) is cls
            ):
                found.append(target)
    return found


def isinstance_tests(subject: cst.CSTNode) -> list[cst.BaseExpression]:
    """The classes that an expression with the same text is tested against, in the same function."""
    table = _isinstance_tests(tree.module_of(subject), function_of(subject))
    return table.get(tree.code(subject), []) if table else []


@remembered
def _isinstance_tests(module: Module, function: cst.FunctionDef | None) -> dict[str, list[cst.BaseExpression]]:
    if function:
        names, patterns = tree.names_in(function, "isinstance"), tree.inside(function, cst.MatchClass)
    else:  # Only functions have folded statements.
        names, patterns = module.parsed.by_spelling["isinstance"], module.parsed.by_type[cst.MatchClass]
    table: dict[str, list[cst.BaseExpression]] = defaultdict(list)
    for call in filter(None, map(tree.call_of, names)):
        if len(call.args) == 2 and function_of(call) is function:
            table[tree.code(call.args[0].value)].append(call.args[1].value)
    for pattern in patterns:
        match = tree.enclosing(pattern, cst.Match) if isinstance(tree.parent(pattern), cst.MatchCase) else None
        if match and function_of(match) is function:
            table[tree.code(match.subject)].append(pattern.cls)
    return table


def import_source(statement: cst.ImportFrom) -> str:
    return "." * len(statement.relative) + dotted(statement.module)


def local_name(alias: cst.ImportAlias) -> str:
    return dotted(alias.asname.name) if alias.asname else dotted(alias.name).partition(".")[0]


def binding_of(alias: cst.ImportAlias) -> cst.Name:
    name: cst.CSTNode = alias.asname.name if alias.asname else alias.name
    while type(name) is cst.Attribute:
        name = name.value
    return cst.ensure_type(name, cst.Name)
