"""What a call does and gives: of the project's own code, of a library, or of something unknown."""

import re

import libcst as cst

from codemods.model import library
from codemods.model.frames import Frame, Outcome, decorator_names, together
from codemods.model.library import Does, Shape
from codemods.model.ownership import EDITS_EITHER, FOREIGN, REQUEST, SCALAR, UNKNOWN, Owner, Value, either, holding
from codemods.model.sharing import matches
from codemods.model.variables import held, key_of, member
from codemods.syntax import scopes, tree
from codemods.syntax.nodes import argument, last_name, string_value
from codemods.syntax.values import External, Instance

RECORDERS = tuple(f"mcp_support.{name}" for name in ("once", "once_async", "once_as", "first_time", "unchanged"))
_CALLABLES = ("partial", "super", "type")
_PASSING = cst.Arg | cst.Element | cst.DictElement


def outcome_of(frame: Frame, call: cst.Call) -> Outcome:
    project, callee = frame.project, call.func
    if call in frame.questions:
        return Value(Shape.OBJECT, kind="mcp.types"), Does.NOTHING
    if project.refers_to(callee, *RECORDERS):
        return _recorded(frame, call), Does.NOTHING
    values = project.values(callee, anywhere=True)
    is_variable = isinstance(callee, cst.Name) and any(
        isinstance(scopes.binder(each), cst.Param) for each in scopes.bindings(callee)
    )
    defined = [] if is_variable else project.definitions(callee)
    if defined and len(defined) == len(values):
        outcomes = [_defined(frame, each, call) for each in defined]
        return either(value for value, _ in outcomes), together(does for _, does in outcomes)
    outside = [each.name for each in values if isinstance(each, External)]
    if len(outside) == len(values) == 1 and not is_variable and not outside[0].startswith("os.environ."):
        return _library(frame, outside[0], call)
    return _method(frame, callee, call) if isinstance(callee, cst.Attribute) else _unknown(frame, call)


def _recorded(frame: Frame, call: cst.Call) -> Value:
    if last_name(call.func) == "once_as":
        return Value(Shape.OBJECT, kind=next(iter(frame.project.qualified(call.args[0].value)), ""))
    return frame.value(call.args[0].value)._replace(owner=Owner.SEEN) if _pins(call) else SCALAR


def _unknown(frame: Frame, call: cst.Call) -> Outcome:
    """It may change what it is handed, which matters if that is used again, and may call what it is handed."""
    does = Does.ACTS | _called_back(frame, call.func) if isinstance(call.func, cst.Name) else Does.ACTS
    for given in (each.value for each in call.args if not each.star):
        does |= _called_back(frame, given)
        for name in (each for each in tree.inside(given, cst.Name) if isinstance(tree.parent(each), _PASSING)):
            value = frame.value(name)
            is_open = Shape.SCALAR < value.shape < Shape.OBJECT or frame.classes(name)
            is_needed = value.owner is Owner.GIVEN or (value.owner is Owner.OWN and later_uses(name, call))
            if is_open and is_needed and tree.enclosing(name, cst.Call) is call:
                does |= value.writing
    shape = library.PLAIN_RESULTS.get(last_name(call.func)) if isinstance(call.func, cst.Attribute) else None
    return FOREIGN if shape is None else Value(shape), does


def _called_back(frame: Frame, given: cst.CSTNode) -> Does:
    """What a lambda, a nested function or a bound method does to this function's own values."""
    does = Does.NOTHING
    for source in frame.project.sources(given):
        definition = tree.parent(source)
        if scopes.function_of(source) is not frame.function:
            continue
        if isinstance(source, cst.Lambda):
            does |= frame.does(source.body)
        elif isinstance(definition, cst.FunctionDef):
            does |= frame.invoke(definition, None)[1]
        elif isinstance(source, cst.Attribute) and source.attr.value in library.MUTATORS:
            does |= frame.value(source.value).writing
    return does


def _defined(frame: Frame, definition: cst.FunctionDef | cst.ClassDef | cst.Lambda, call: cst.Call) -> Outcome:
    if isinstance(definition, cst.Lambda):
        return _unknown(frame, call)
    if tree.module_of(definition).path in frame.project.support:
        name = definition.name.value
        if re.fullmatch(library.HARMLESS_SUPPORT, name):
            return REQUEST if re.match("current_|session_of", name) else Value(Shape.OBJECT), Does.NOTHING
        return UNKNOWN, Does.ACTS | EDITS_EITHER if name == "task_request" else Does.ACTS
    if isinstance(definition, cst.ClassDef):
        return construct(frame, definition, call)
    return frame.invoke(definition, call)


def construct(frame: Frame, cls: cst.ClassDef, call: cst.Call | None) -> Outcome:
    """Making an object of one of the project's classes."""
    made = holding(frame.value(each.value) for each in (call.args if call else ()))._replace(shape=Shape.OBJECT)
    does = Does.NOTHING
    for each in frame.project.lineage(cls):
        if isinstance(each, str):
            does |= Does.NOTHING if re.fullmatch(library.PLAIN_BASES, each) else Does.ACTS
            continue
        if re.search(library.FACTORY, tree.code(each)):
            does |= Does.DRAWS
        for method in tree.inside(each, cst.FunctionDef):
            is_hook = any("validator" in name for name in decorator_names(method))
            if is_hook or re.fullmatch(r"__(new|init|post_init)__|model_post_init", method.name.value):
                does |= frame.called(method, call, made).summary()[1] & ~Does.EDITS_GIVEN
    return made, does


def _library(frame: Frame, name: str, call: cst.Call) -> Outcome:
    given = [frame.value(each.value) for each in call.args] or [Value(Shape.HOLDER)]
    if name == "typing.cast":
        return given[-1], Does.NOTHING
    if name == "getattr" and len(given) > 1:
        key = string_value(call.args[1].value) or ""
        is_named = key.isidentifier()
        return member(frame, call.args[0].value, key, call) if is_named else (given[0].element, given[0].reading)
    if name == "next":
        is_count = any(
            re.match(r"(itertools\.)?count\(", tree.code(each)) for each in frame.project.sources(call.args[0].value)
        )
        is_fresh = isinstance(call.args[0].value, cst.GeneratorExp)
        return SCALAR if is_count else given[0].element, Does.NOTHING if is_fresh else given[0].writing
    if name == "print":
        target = argument(call, "file")
        return SCALAR, Does.ACTS if target and last_name(target.value) != "stderr" else Does.NOTHING
    if re.search(r"\.get_(context|http_headers|http_request|access_token)$", name):
        return REQUEST, Does.NOTHING
    if (known := library.known_call(name)) is None:
        return _unknown(frame, call)
    does, shape = known
    if not re.match("isinstance|hasattr|callable|type|logg|loguru|structlog|inspect|functools", name):
        does |= together(_consumed(frame, each.value) for each in call.args)
    if shape is Shape.OBJECT:
        kind = {"uuid": "uuid.UUID", "pathlib": "pathlib.Path"}.get(name.partition(".")[0], name)
        kind = next((each for each in library.CARRIED_TYPES if f"{kind}.".startswith(f"{each}.")), kind)
        return Value(shape, holds=holding(given).holds, kind="" if name.endswith(_CALLABLES) else kind), does
    if shape is not None:
        return Value(shape), does
    parts = [each.value for each in call.args if not each.keyword]
    elements = either(map(frame.walked, parts)) if name != "map" else UNKNOWN
    if re.fullmatch(r"min|max|\w+\.choice", name):
        return either(map(frame.value, parts)) if len(parts) > 1 else elements, does
    if name.startswith(("copy.", "dataclasses.")):
        return given[0]._replace(owner=Owner.OWN, holds=Owner.OWN if "deep" in name else given[0].element.owner), does
    if name.startswith("collections.") or name == "frozenset":
        return holding([elements])._replace(shape=Shape.HOLDER), does
    if name == "dict":
        kept = (value if each.keyword else value.element for value, each in zip(given, call.args, strict=False))
        return holding(kept) if call.args else Value(Shape.HOLDER), does
    is_nested = name in ("enumerate", "zip", "itertools.product")
    return holding([holding([elements]) if is_nested else elements]) if call.args else Value(Shape.HOLDER), does


def _consumed(frame: Frame, passed: cst.BaseExpression) -> Does:
    """A library function looks into its arguments, and may call them."""
    if isinstance(passed, cst.Lambda):
        return frame.does(passed.body)
    is_named = isinstance(passed, cst.Name | cst.Attribute) and frame.value(passed).shape is Shape.OBJECT
    defined = frame.project.definitions(passed) if is_named else ()
    called = [each for each in defined if isinstance(each, cst.FunctionDef) and "property" not in decorator_names(each)]
    return frame.looked_at(passed) | together(frame.invoke(each, None)[1] for each in called)


def _method(frame: Frame, method: cst.Attribute, call: cst.Call) -> Outcome:
    """A method that is not the project's own, judged by the object that it is called on."""
    holder, name = frame.value(method.value), method.attr.value
    looks = holder.reading | together(_consumed(frame, each.value) for each in call.args)
    if name in library.LOG_LEVELS and holder.shape is Shape.OBJECT and _is_logger(frame, method.value, holder):
        return holder, Does.NOTHING
    if holder.kind == "context" or name in ("get_context", "current_context"):
        if name in library.HARMLESS_ON_CONTEXT or name in library.SCALAR_MEMBERS:
            return REQUEST, Does.NOTHING
        does = Does.ACTS | holder.writing if name == "set_state" else Does.ACTS
        return UNKNOWN, Does.READS if name == "get_state" else does
    if frame.project.is_instance(method.value, "contextvars.ContextVar"):
        return REQUEST if name == "get" else SCALAR, Does.NOTHING if name == "get" else EDITS_EITHER
    if holder.kind == "pathlib.Path" and name not in library.PATH_NAMES and name != "as_posix":
        if name == "stat":
            return Value(Shape.OBJECT, kind="os.stat"), Does.READS
        if name in ("glob", "rglob", "iterdir"):
            return Value(Shape.HOLDER, kind="paths"), Does.READS
        return (SCALAR, Does.READS) if name in library.PATH_READS else _unknown(frame, call)
    if holder.kind == "lifespan" and name == "get" and call.args and (key := key_of(call.args[0].value)):
        return held(frame, UNKNOWN, key)
    is_data = holder.kind not in ("", "lifespan") or holder.shape is not Shape.OBJECT
    is_ours = matches(frame.project, rf"def {name}\(\s*(?:self|cls)")
    if name in library.MODEL_METHODS and not is_ours:
        shape = Shape.OBJECT if name.endswith(("copy", "validate", "validate_json")) else Shape.PLAIN
        return SCALAR if name == "model_dump_json" else Value(shape), looks
    is_other = holder.owner > Owner.GIVEN or holder.is_mixed
    if is_other and holder.shape is Shape.PLAIN and name in library.AMBIGUOUS:
        return _unknown(frame, call)
    if not is_data and (is_other or is_ours or _is_foreign(frame, method.value)):
        return _unknown(frame, call)
    if name in library.MUTATORS:
        return holder.element if name in library.LOOKUPS else SCALAR, holder.writing | looks
    if name in library.LOOKUPS:
        return either([holder.element, *(frame.value(each.value) for each in call.args[1:])]), looks
    if name in library.VIEWS:
        inner = {"keys": SCALAR, "items": holding([holder.element])}.get(name, holder.element)
        return holding([inner]), looks
    if name in library.SPLITTERS or (name in library.SCALAR_MEMBERS and not holder.kind.startswith("datetime")):
        return Value(Shape.FLAT) if name in library.SPLITTERS else SCALAR, looks
    if holder.kind and is_data:
        return SCALAR if name in library.SCALAR_MEMBERS and name != "replace" else holder, looks
    return _unknown(frame, call)


def _is_logger(frame: Frame, node: cst.BaseExpression, value: Value) -> bool:
    """A name counts only where nothing that is known speaks against it."""
    if value.kind.startswith(library.LOGGERS) or not re.search("(^|_)log(ger)?$", last_name(node).lower()):
        return value.kind.startswith(library.LOGGERS)
    makers = (each.func for each in frame.project.sources(node) if isinstance(each, cst.Call))
    return all("log" in tree.code(each).lower() for each in makers)


def _is_foreign(frame: Frame, node: cst.CSTNode) -> bool:
    """Whether an object is known to be of a class from another package."""
    classes = (each.cls for each in frame.project.values(node, anywhere=True) if isinstance(each, Instance))
    return any(isinstance(cls, str) and "." in cls for each in classes for cls in frame.project.lineage(each))


def later_uses(name: cst.Name, after: cst.CSTNode) -> list[cst.Name]:
    """The uses of a variable that can run after a node of its function."""
    function = scopes.function_of(name)
    loops = [each for each in tree.ancestors(after) if isinstance(each, cst.For | cst.While)]
    start = tree.span(loops[-1]).start if loops else tree.span(after).end
    found = tree.names_in(function.body, name.value) if function else []
    return [each for each in found if each is not name and tree.span(each).start >= start]


def _pins(call: cst.Call) -> bool:
    return last_name(call.func).endswith("unchanged")
