"""Elicitation, sampling and roots, which a server can no longer send as requests."""

from collections.abc import Iterator

from codemods.outcome import Severity
from codemods.typescript.model import Hit, Model
from codemods.typescript.scopes import binding
from codemods.typescript.syntax import FUNCTIONS, Node, arguments, call_of, callee_name, outermost, statement

_MAX_HOPS = 2
_LEAVING = ("return_statement", "throw_statement", "continue_statement", "break_statement")
_KNOWS_THE_ERA = r"getNegotiatedProtocolVersion|[pP]rotocolEra|\bera\b|[iI]s(Legacy|Modern)|inputRequired"
_CAN_ASK = r"(?i)(capabilit|caps\b)[^&|]*elicit|(support|can|has)\w*elicit|elicit\w*(support|available)"
_AGREES = r"""action\s*:\s*["']accept|\b(ok|confirm|approve|accept|proceed)\w*\s*:\s*true"""
_YES = rf"""(?s)^[\s(]*(true|["']accept["']|\{{.*({_AGREES}).*\}})[\s)]*(as .*)?$"""
_SAYS_NO = r"""(?i)!==?\s*["']accept|["'](decline|cancel)|^\(\s*!|===?\s*false"""
_LOGS = r"(?i)^[\w. ]*(console|log)"
_REFUSAL_NAME = r"(?i)declin|cancel|denied|reject|abort|refus"


def check(model: Model) -> Iterator[Hit]:
    for name, kind in model.questions:
        function = name.enclosing(*FUNCTIONS) or name.source.root
        yield Hit(
            "MCP402", _severity(model, function), name, f"A client of 2026-07-28 cannot be sent this {kind} request"
        )
        if kind == "elicitation" and (call := call_of(name)) and not function.says(_KNOWS_THE_ERA):
            yield from _failing_open(model, call, _MAX_HOPS)
    for call in model.calls_to("UrlElicitationRequiredError"):
        severity = _severity(model, call.enclosing(*FUNCTIONS) or call)
        yield Hit("MCP402", severity, call, "2026-07-28 has no error that asks the user to visit a URL")
    for call in model.handlers("notifications/roots/list_changed"):
        yield Hit(
            "MCP701", model.unless_ported("warning"), callee_name(call), "A Modern client never announces new roots"
        )


def _severity(model: Model, function: Node) -> Severity:
    is_for_legacy_clients = model.serves_modern and function.says(f"{_KNOWS_THE_ERA}|getClientCapabilities")
    return "warning" if is_for_legacy_clients else "error"


def _failing_open(model: Model, call: Node, hops: int) -> Iterator[Hit]:
    for test in _skipping(call):
        message = "A client that does not declare elicitation is taken to agree, and a Modern one may seem not to"
        remedy = "Refuse when the client cannot be asked. `getClientCapabilities()` is undefined on Modern stdio."
        yield Hit("MCP401", "error", test, message, remedy)
    if guard := _guard(call):
        if _carries_on(guard):
            where = guard if guard.kind == "catch_clause" else callee_name(guard)
            yield Hit(
                "MCP401",
                "error",
                where,
                "Every client of 2026-07-28 is taken to agree: asking throws, and this carries on",
            )
    elif hops and (function := call.enclosing(*FUNCTIONS)):
        for caller in model.flow.callers(function):
            yield from _failing_open(model, caller, hops - 1)


def _within_function(node: Node) -> Iterator[Node]:
    for each in node.ancestors():
        if each.kind in FUNCTIONS:
            return
        yield each


def _guard(call: Node) -> Node | None:
    """The `catch` clause, or the call of `.catch`, that gets what a call throws."""
    for each in _within_function(call):
        if each.kind == "call_expression" and callee_name(each).text == "catch":
            return each
        if each.kind == "try_statement" and each["handler"] and each.children[0].contains(call):
            return each["handler"]
    return None


def _carries_on(guard: Node) -> bool:
    if guard.kind == "call_expression":
        body = next((each["body"] for each in arguments(guard)), None)
        name = outermost(guard).parent.text_of("name")
        if not body or _says_yes(body):
            return bool(body)
        return not any(body.inside("throw_statement")) and _silence_is_yes(name, statement(guard))
    body, attempt = guard.children[-1], guard.parent
    if _says_yes(body):
        return True
    if any(each.kind in _LEAVING for each in body.children) or any(body.inside("assignment_expression")):
        return False
    tried = attempt.children[0]
    for target in filter(None, (each["left"] for each in tried.inside("assignment_expression"))):
        start = (binding(target) or target).parent.text_of("value")
        if start == ("false" if target.says(_REFUSAL_NAME) else "true") or _silence_is_yes(target.text, attempt):
            return True
    return _only_stops_a_refusal(tried) and _is_followed(attempt)


def _skipping(call: Node) -> Iterator[Node]:
    """Tests of the client's capability that let the work go ahead unconfirmed."""
    for each in _within_function(call):
        if each.kind == "if_statement" and (test := each["condition"]) and (asking := each["consequence"]):
            is_gate = asking.contains(call) and test.says(_CAN_ASK) and not each["alternative"]
            if is_gate and _only_stops_a_refusal(asking) and _is_followed(each):
                yield test
        for earlier in each.children if each.kind == "statement_block" else ():
            test, then = earlier["condition"], earlier["consequence"]
            if (
                test
                and then
                and test.says(r"^\(\s*!")
                and test.says(_CAN_ASK)
                and not earlier.contains(call)
                and _says_yes(then)
            ):
                yield test


def _says_yes(body: Node) -> bool:
    results = [each for each in (body, *body.inside(*_LEAVING, "assignment_expression")) if each.children]
    said = [each.children[-1] for each in results if each.kind == "return_statement"]
    said += [each.children[-1] for each in results if each["right"] and not each.children[0].says(_REFUSAL_NAME)]
    return any(each.says(_YES) for each in (body, *said) if each.kind != "statement_block")


def _silence_is_yes(answer: str, after: Node) -> bool:
    """Whether the code that follows stops only for an answer that it has, and that says no."""
    name = answer if answer.isidentifier() else "(?!)"
    stops = rf"""\b{name}\?\.action\s*===?\s*["'](decline|cancel)|\({name}\s*&&\s*(!{name}\b|{name}\.action\s*!==?)"""
    return any(each.raw.start_byte > after.raw.start_byte and each.says(stops) for each in after.parent.children)


def _only_stops_a_refusal(block: Node) -> bool:
    """Whether a block leaves when the user says no, and does not itself hold the work that a yes allows."""
    tests = (each["condition"] for each in block.inside("if_statement") if any(each.inside(*_LEAVING)))
    refusals = [test for test in tests if test and test.says(_SAYS_NO)]
    later = [each for each in block.children if refusals and each.raw.start_byte > refusals[-1].raw.start_byte]
    works = (each.kind in _LEAVING or (any(each.inside("call_expression")) and not each.says(_LOGS)) for each in later)
    return bool(refusals) and not any(works)


def _is_followed(node: Node) -> bool:
    blocks = (each for each in (node, *_within_function(node)) if each.parent.kind == "statement_block")
    later = next(
        (line for each in blocks for line in each.parent.children if line.raw.start_byte >= each.raw.end_byte), None
    )
    return bool(
        later and later.kind != "throw_statement" and not later.says(r"^return\s*(false|null|undefined)?;?$|isError")
    )
