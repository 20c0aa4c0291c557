"""What a variable, an attribute or an item holds, and who else can reach it."""

import libcst as cst

from codemods.model import library
from codemods.model.classes import CONTEXT, REQUEST_CONTEXT, SERVER_SESSION, seems
from codemods.model.frames import Frame, Outcome, decorator_names
from codemods.model.library import Does, Shape
from codemods.model.ownership import FOREIGN, REQUEST, SCALAR, UNKNOWN, Owner, Value, either, holding
from codemods.model.sharing import is_reassigned, is_table, is_target, matches
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import last_name, string_value
from codemods.syntax.values import Defined, External, Instance, Local

_KEPT_KINDS = (*library.LOGGERS, "context", "pathlib", "re.")
_CONTEXTS = (*CONTEXT, *REQUEST_CONTEXT, SERVER_SESSION, "fastmcp.Context")


def variable(frame: Frame, name: cst.Name) -> Outcome:
    is_set = is_target(name)
    if name.value in ("None", "True", "False") or not (is_set or scopes.is_use(name)):
        return SCALAR, Does.NOTHING
    bindings = scopes.bindings(name) if scopes.is_use(name) else scopes.lookup(name.value, name)
    home: Frame | None = frame
    while home and not (bindings and _has(home, scopes.lookup(name.value, name)[0])):
        home = home.outer
    if home is None or isinstance(scopes.binder(bindings[0]), cst.ImportAlias):
        return (SCALAR, UNKNOWN.writing) if is_set else _shared(frame, name, name.value)
    value = either(_bound(home, each) for each in bindings)
    if home is not frame:
        return value.lent, Value(Shape.OBJECT).lent.writing if is_set else Does.NOTHING
    is_grown = isinstance(scopes.binder(name), cst.AugAssign) and Shape.SCALAR < value.shape < Shape.OBJECT
    return value, value.writing if is_grown else Does.NOTHING


def _has(frame: Frame, binding: cst.Name) -> bool:
    """Whether a variable is one of this function's."""
    scope = scopes.scope_of(binding)
    if frame.function is None or _declares_global(frame.function, binding.value):
        return False
    return scope is frame.function or (
        not isinstance(scope, cst.FunctionDef) and scopes.function_of(binding) is frame.function
    )


def _bound(frame: Frame, binding: cst.Name) -> Value:
    binder = scopes.binder(binding)
    if isinstance(binder, cst.Param):
        if seems(frame.project, binding, "^(ctx|context)$", *_CONTEXTS):
            return REQUEST
        is_lambdas = isinstance(scopes.scope_of(binding), cst.Lambda)
        value = frame.given.get(binding.value, Value(Shape.OBJECT, Owner.SEEN if is_lambdas else Owner.OWN))
        if binder.star:
            return value._replace(shape=Shape.HOLDER)
        return value.declared(binder.annotation)._replace(kind=value.kind or _value_type(frame, binding))
    if isinstance(binder, cst.For | cst.CompFor):
        walked = frame.walked(binder.iter)
        return walked if binder.target is binding else walked.element
    holder = tree.parent(binder) if isinstance(binder, cst.AssignTarget | cst.AsName) else binder
    if isinstance(holder, cst.Assign | cst.AnnAssign | cst.AugAssign | cst.NamedExpr) and holder.value:
        part = tree.parent(binding)
        parts, given = (getattr(each, "elements", ()) for each in (part and tree.parent(part), holder.value))
        if part in parts and len(parts) == len(given):
            return _filled(frame, binding, frame.value(given[parts.index(part)]))
        value = frame.value(holder.value)
        return _filled(frame, binding, value) if part is binder else value.element
    if match := isinstance(holder, cst.MatchAs | cst.MatchStar) and tree.enclosing(binding, cst.Match):
        return frame.value(match.subject).element
    return UNKNOWN if isinstance(holder, cst.WithItem) else Value(Shape.OBJECT)


def _filled(frame: Frame, binding: cst.Name, value: Value) -> Value:
    """A collection or object of the function's own, with what is put into it later."""
    if value.shape is Shape.SCALAR or value.owner is not Owner.OWN or frame.function is None:
        return value
    added = []
    for use in tree.names_in(frame.function.body, binding.value):
        access = tree.parent(use)
        if isinstance(access, cst.Attribute | cst.Subscript) and access.value is use:
            call = tree.call_of(access) if last_name(access) in library.MUTATORS else None
            added += [each.value for each in call.args] if call else [*filter(None, [scopes.assigned(access)])]
    filling = holding(map(frame.value, added))
    is_empty = tree.code(scopes.assigned(binding) or binding) in ("[]", "{}", "set()")
    shape = filling.shape if is_empty and added else max(value.shape, filling.shape)
    return value._replace(shape=shape, holds=max(value.holds, filling.holds))


def _value_type(frame: Frame, node: cst.CSTNode) -> str:
    classes = (each.cls for each in frame.project.values(node, anywhere=True) if isinstance(each, Instance))
    return next((each for each in classes if isinstance(each, str) and each in library.CARRIED_TYPES), "")


def _shared(frame: Frame, node: cst.CSTNode, name: str) -> Outcome:
    """A variable of a module, a class or an enclosing function."""
    project, values = frame.project, frame.project.values(node, anywhere=True)
    outside = [each.name for each in values if isinstance(each, External)]
    if outside == ["os.environ"]:
        return Value(Shape.FLAT, Owner.SEEN), Does.NOTHING
    if values and all(isinstance(each, External | Local | Defined) for each in values):
        return Value(Shape.OBJECT, Owner.SEEN, Owner.LIVE), Does.NOTHING
    first = project.sources(node)[0]
    holder = tree.parent(first)
    is_made = first is not node and not scopes.binder(first) and tree.code(first) != "None"
    value = frame.enter(None).value(first) if is_made else UNKNOWN.declared(getattr(holder, "annotation", None))
    return held(frame, value, name, is_literal=bool(getattr(first, "elements", ())))


def held(frame: Frame, value: Value, name: str, *, is_literal: bool = False) -> Outcome:
    does = Does.READS if is_reassigned(frame.project, name) else Does.NOTHING
    if value == SCALAR:
        return SCALAR, does
    is_fixed = is_literal and value.shape <= Shape.PLAIN and is_table(frame.project, name, value.shape is Shape.FLAT)
    is_fixed = is_fixed or (bool(value.kind) and value.shape is Shape.OBJECT)
    return value._replace(owner=Owner.SEEN if is_fixed or does else Owner.LIVE, is_mixed=False), does


def member(frame: Frame, owner: cst.BaseExpression, name: str, node: cst.CSTNode) -> Outcome:
    project, holder = frame.project, frame.value(owner)
    if name.startswith("__") and name.endswith("__") and name not in ("__dict__", "__class__"):
        return SCALAR, Does.NOTHING
    if name == "lifespan_context":
        return UNKNOWN._replace(kind="lifespan"), Does.NOTHING
    if holder.kind == "context" or name == "request_context":
        return (SCALAR, Does.DRAWS) if name == "request_id" else (REQUEST, Does.NOTHING)
    owners = project.values(owner, anywhere=True)
    if owners and all(isinstance(each, External | Local | Defined) for each in owners):
        return _shared(frame, node, name)
    if holder == FOREIGN and name in library.PLAIN_FIELDS:
        return SCALAR, Does.NOTHING
    if holder.kind not in ("", "lifespan") or holder.shape is not Shape.OBJECT:
        is_scalar = name in library.SCALAR_MEMBERS or name in ("name", "stem", "suffix") or name.startswith("st_")
        return SCALAR if is_scalar else holder, Does.NOTHING
    classes = [cls for each in owners if isinstance(each, Instance) for cls in project.lineage(each.cls)]
    members = [each for cls in classes if isinstance(cls, cst.ClassDef) for each in scopes.members(cls, name)]
    if getters := [each for each in map(tree.parent, members) if isinstance(each, cst.FunctionDef)]:
        is_property = not decorator_names(getters[0]).isdisjoint(("property", "cached_property"))
        return frame.invoke(getters[0], None, holder) if is_property else (UNKNOWN, Does.NOTHING)
    if not owners and matches(project, rf"property\s+(?:async )?def {name}\(", name):
        return UNKNOWN, Does.ACTS
    fields = [each for each in members if not isinstance(scopes.binder(each), cst.AugAssign)]
    value = either(_field(frame, each, holder) for each in fields) if fields else holder.element
    if holder.owner is not Owner.LIVE:
        return value, Does.NOTHING
    if not members and not matches(project, rf"(?m)(?:self\.|^[ \t]+){name}[ \t]*[:=]", name):
        return UNKNOWN, Does.ACTS
    is_other = rf"(?m)(?:self\.|^[ \t]+){name}[ \t]*(?:=|:(?![ \t]*(?:bool|int|str|float)\b))"
    return held(frame, value if members or matches(project, is_other, name) else SCALAR, name)


def _field(frame: Frame, field: cst.CSTNode, holder: Value) -> Value:
    """What an object holds under one of the assignments in its class."""
    value, setter, declaration = holder.element, scopes.function_of(field), tree.parent(field)
    if assigned := scopes.assigned(field):
        cls = tree.enclosing(field, cst.ClassDef)
        made = frame.enter(setter if isinstance(field, cst.Attribute) else None).value(assigned)
        is_common = isinstance(field, cst.Name) and cls and not (cls.bases or cls.decorators)
        owner = Owner.LIVE if is_common else max(value.owner, made.owner)
        is_open = tree.code(assigned) == "None" or (isinstance(assigned, cst.Call) and isinstance(field, cst.Name))
        value = made if made == SCALAR and not is_open else Value(Shape.OBJECT if is_open else made.shape, owner)
        if value != SCALAR:
            kind = made.kind if made.kind.startswith(_KEPT_KINDS) else ""
            value = value._replace(holds=owner, kind=kind, is_mixed=holder.element.is_mixed and not is_common)
    return value.declared(declaration.annotation) if isinstance(declaration, cst.AnnAssign) else value


def item(frame: Frame, node: cst.Subscript) -> Outcome:
    holder, index = frame.value(node.value), node.slice[0].slice
    if isinstance(index, cst.Slice):
        return Value(holder.shape, Owner.OWN, holder.element.owner), holder.reading
    if holder.kind == "lifespan" and isinstance(index, cst.Index) and (key := key_of(index.value)):
        return held(frame, UNKNOWN, key)
    is_ours = holder.shape is Shape.OBJECT and matches(frame.project, r"def __getitem__\(")
    return holder.element, Does.ACTS if is_ours and not holder.kind else holder.reading


def key_of(node: cst.CSTNode) -> str:
    text = string_value(node) or ""
    return text if text.isidentifier() else ""


def _declares_global(function: cst.FunctionDef, name: str) -> bool:
    return any(item.name.value == name for each in tree.inside(function.body, cst.Global) for item in each.names)
