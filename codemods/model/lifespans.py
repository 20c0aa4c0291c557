"""Which parts of what a lifespan yields belong to one session, and which all callers can share."""

import re
from collections.abc import Iterator
from enum import IntEnum

import libcst as cst

from codemods.model.classes import HIGH_LEVEL, LOW_LEVEL, STANDALONE
from codemods.model.flow import carriers, given_to, is_passed_on, next_holders, readers
from codemods.model.library import MUTATORS, Shape, known_call
from codemods.model.sharing import is_target
from codemods.model.usage import product_mentioning
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name, parameters, string_value
from codemods.syntax.project import Project


class _Remembers(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


_OWN_BY_NATURE = re.compile(
    r":memory:|mode=memory|sqlite:///?[\"']|duckdb\.connect\(\)|Ephemeral|(?i:create temp)|\.new_(page|context)\("
    r"|TemporaryDirectory|TemporaryFile|mkdtemp|uuid4|token_(hex|urlsafe)|\b(count|cycle|Random)\(\d*\)"
)
_SHARED_BY_NATURE = re.compile(
    r"(?i)[\w.]*(connect|client|pool|engine|session|redis|path|logger|\br?lock|semaphore|executor|trace|meter)\w*\("
    r"|.*(token|api_?key|auth|ur[il]\b|host|dsn|://)",
    re.DOTALL,
)
"""Matches a call whose object leads out of the process, by its name or by what it is given."""
_SLOW_TO_MAKE = re.compile(r"(?i)load|pretrained|model|pipeline|transformer")
_CHANGE_ARGUMENT = ("heappush", "heappop", "insort", "next", "shuffle", "setattr")
_OPENS = re.compile(r"(?i)connect|client|pool|engine")
_FROM_THE_CALLER = re.compile(r"\.request\b|headers|access_token|\.elicit|client_params")
_SETS = re.compile(r"(set|use|switch|select|change)_\w+|log_?in|sign_?in|authenticate|authorize|chdir|cwd|goto")
_CHANGES = re.compile(r"(add|append|insert|push|put|set|write|remove|delete|drop|move|reset|update|step|fit)(_\w+)?")
_READS = re.compile(r"(get|is|has|list|find|search|match|query|count|to|as|keys|values|items|render|parse)(_\w+)?")


def kept_in_lifespan(project: Project) -> Iterator[tuple[cst.CSTNode, list[cst.CSTNode], bool]]:
    """Each read of the lifespan's value, its uses that meet a session's state, and whether that is certain."""
    reads = project.attributes_in(product_mentioning(project, ".lifespan_context"), "lifespan_context")
    parts = {
        read: dict(_part_of(each) for each in carriers(project, [read]) if not is_passed_on(project, each))
        for read in reads
        if not project.definitions(read)
    }
    servers = project.constructions(*HIGH_LEVEL, LOW_LEVEL, STANDALONE) if parts else []
    lifespans = [each for server in servers for each in _lifespans(project, server)]
    if lifespans and all(map(_yields_a_global, lifespans)):
        return
    names = {part: name for found in parts.values() for part, name in found.items()}
    weights = {
        part: max(_weights(project, part, [*_yielded(project, lifespans, name)]), default=_Remembers.NO)
        for part, name in names.items()
    }
    is_own = any(_OWN_BY_NATURE.search(tree.code(each)) for each in lifespans)
    most = _Remembers.YES if is_own else max(weights.values(), default=_Remembers.NO)
    changed = {"" if is_own else names[part] for part, weight in weights.items() if is_own or weight == most}
    for read, found in parts.items() if most else ():
        if uses := [part for part, name in found.items() if "" in changed or name in ("", *changed)]:
            yield read, sorted(uses, key=lambda part: -weights[part]), most is _Remembers.YES


def _weights(project: Project, holder: cst.CSTNode, made: list[cst.CSTNode], hops: int = 3) -> Iterator[_Remembers]:
    """For all that is done to an object or a part of it: here, under another name, or in a method of the project."""
    part = holder
    while isinstance(parent := tree.parent(part), cst.Attribute | cst.Subscript) and parent.value is part:
        part = parent
    if not isinstance(part, cst.Name) and is_target(part) and not (part is holder and _opens(project, part)):
        yield _Remembers.YES
    call = tree.call_of(part)
    if call and isinstance(part, cst.Attribute):
        methods = [each for each in _methods(project, part) if parameters(each)]
        for use in (use for each in methods if hops for use in readers(parameters(each)[0].name)):
            yield from _weights(project, use, [], hops - 1)
        if not methods:
            is_inner = bool(made) and holder not in (part, part.value)
            yield _weight(project, call, part, made or [*_makers(project, part.value)], is_inner=is_inner)
    elif given_to(part, *_CHANGE_ARGUMENT):
        yield _Remembers.YES
    is_same = part is holder or last_name(part) == "cursor"
    is_held = not call or last_name(part) in ("get", "cursor")
    for each in next_holders(project, call or part) if hops and is_held else ():
        yield from _weights(project, each, made if is_same else [], hops - 1)


def _weight(
    project: Project, call: cst.Call, method: cst.Attribute, made: list[cst.CSTNode], *, is_inner: bool
) -> _Remembers:
    """For a method that is not the project's, on an object that these expressions make, or on a part of that."""
    name, result, text = method.attr.value, tree.parent(call), tree.code(call)
    makers = [each for each in made if isinstance(each, cst.Call) and not project.definitions(each.func)]
    given = (source for maker in makers for each in maker.args for source in project.sources(each.value))
    if any(_OWN_BY_NATURE.search(tree.code(each)) for each in (*makers, *given)):
        return _Remembers.YES
    if _SETS.fullmatch(name) or (name == "post" and re.search("(?i)log_?in|sign_?in", text)):
        return _Remembers.YES
    objects = [each for each in makers if _is_object(project, each)]
    is_shared = not is_inner and any(_SHARED_BY_NATURE.match(tree.code(each)) for each in objects)
    if is_shared or isinstance(result, cst.Await):
        is_one_connection = any(last_name(each.func) == "connect" for each in makers)
        sql = project.sources(call.args[0].value) if call.args and name.startswith(("execute", "sql")) else []
        is_callers = any(isinstance(scopes.binder(each), cst.Param) for each in sql)
        if is_one_connection and (is_callers or re.search(r"""["'](?i:create temp|attach|use|set|begin)\b""", text)):
            return _Remembers.MAYBE
        if is_shared or is_inner or not makers:
            return _Remembers.NO
    if name in MUTATORS or name in ("set", "put_nowait"):
        return _Remembers.YES
    if is_inner or not makers or _READS.fullmatch(name):
        return _Remembers.NO
    if _CHANGES.fullmatch(name) or isinstance(result, cst.Expr):
        return _Remembers.YES
    is_known = all(known_call(name) for each in makers for name in project.qualified(each.func))
    is_slow = any(_SLOW_TO_MAKE.search(tree.code(each.func)) for each in makers)
    return _Remembers.NO if is_known or is_slow else _Remembers.MAYBE


def _is_object(project: Project, maker: cst.Call) -> bool:
    """As against a built-in collection, whatever that is filled from."""
    return all(known[1] is Shape.OBJECT for known in map(known_call, project.qualified(maker.func)) if known)


def _opens(project: Project, target: cst.CSTNode) -> bool:
    """A connection that is opened on first use, from nothing that the caller sent, is no session's."""
    value, function = scopes.assigned(target), scopes.function_of(target)
    if value is None or function is None or _FROM_THE_CALLER.search(tree.code(function)):
        return False
    made = _makers(project, value)
    is_opened = all(isinstance(each, cst.Call) and _OPENS.search(last_name(each.func)) for each in made)
    return is_opened and all(each.name.value in ("self", "ctx", "context") for each in parameters(function))


def _methods(project: Project, method: cst.Attribute) -> list[cst.FunctionDef]:
    """By its type, or else by its name."""
    found: list[cst.CSTNode] = [*project.definitions(method)]
    if not project.values(method.value, anywhere=True):
        modules = project.mentioning(f"def {method.attr.value}(")
        named = (tree.parent(name) for module in modules for name in module.names(method.attr.value))
        found = [each for each in named if each and isinstance(scopes.scope_of(each), cst.ClassDef)]
    return [each for each in found if isinstance(each, cst.FunctionDef)]


def _makers(project: Project, value: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for each in project.sources(value):
        item = tree.enclosing(each, cst.WithItem) if isinstance(scopes.binder(each), cst.AsName) else None
        made = item.item if item else each
        yield made.expression if isinstance(made, cst.Await) else made


def _yielded(project: Project, lifespans: list[cst.CSTNode], name: str) -> Iterator[cst.CSTNode]:
    """What makes the part with this name, or the whole."""
    values = (each.value for lifespan in lifespans for each in tree.inside(lifespan, cst.Yield) if each.value)
    for whole in (each for value in values for each in _makers(project, value)):
        found: list[cst.CSTNode] = [] if name else [whole]
        if isinstance(whole, cst.Dict):
            found += [e.value for e in whole.elements if isinstance(e, cst.DictElement) and string_value(e.key) == name]
        elif isinstance(whole, cst.Call):
            classes = [each for each in project.definitions(whole.func) if isinstance(each, cst.ClassDef)]
            fields = [last_name(each.target) for cls in classes for each in tree.inside(cls, cst.AnnAssign)]
            given = argument(whole, name, fields.index(name) if name in fields else None)
            members = (scopes.assigned(each) for cls in classes for each in scopes.members(cls, name))
            found += [given.value] if given else filter(None, members)
        yield from (each for part in found for each in _makers(project, part))


def _yields_a_global(lifespan: cst.CSTNode) -> bool:
    values = [each.value for each in tree.inside(lifespan, cst.Yield)]
    return bool(values) and all(isinstance(e, cst.Name) and not scopes.bindings_in(lifespan, e.value) for e in values)


def _part_of(state: cst.CSTNode) -> tuple[cst.CSTNode, str]:
    """`state.name` or `state["name"]` with that name; else the whole, with none."""
    match tree.parent(state):
        case cst.Attribute(attr=name) as part if not tree.call_of(part):
            return part, name.value
        case cst.Subscript(slice=[cst.SubscriptElement(cst.Index(key))]) as part if part.value is state:
            return part, string_value(key) or ""
    return state, ""


def _lifespans(project: Project, server: cst.Call) -> list[cst.CSTNode]:
    given = argument(server, "lifespan")
    names = tree.inside(given.value, cst.Name) if given else []
    found = (each for value in ([given.value, *names] if given else []) for each in project.definitions(value))
    return [each for each in found if tree.module_of(each).path not in project.support]
