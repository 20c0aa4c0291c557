"""Transports and browsers."""

from collections.abc import Iterator

from codemods.model.wire import REQUIRED_HEADERS
from codemods.typescript.model import Hit, Model
from codemods.typescript.syntax import Node, arguments, call_taking, callee_name

_ALLOWING = ("allowedHeaders", "allowHeaders", "Access-Control-Allow-Headers", "access-control-allow-headers")


def check(model: Model) -> Iterator[Hit]:
    severity = model.unless_ported("warning")
    for transport in model.sse_transports:
        yield Hit("MCP704", severity, callee_name(transport), "HTTP+SSE cannot carry 2026-07-28, and has left the SDK")
    for key in filter(None, (model.option(each, "eventStore") for each in model.http_transports)):
        yield Hit("MCP609", severity, key, "A Modern client does not resume a stream, so this store never serves it")
    serving = {each.source for each in (*model.http_transports, *model.modern_entries)}
    for key in model.spelled(*_ALLOWING):
        call = call_taking(key)
        listed = _listed(model, arguments(call)[-1] if call else key.parent["value"] or key).lower()
        missing = [name for name in REQUIRED_HEADERS if name.lower() not in listed]
        if listed and "*" not in listed and missing and ("mcp-" in listed or key.source in serving):
            message = f"Browsers will refuse to send {', '.join(missing)}"
            yield Hit("MCP451", "warning" if model.serves_modern else "error", key, message)


def _listed(model: Model, given: Node) -> str:
    """The headers of a string or a list, joined or not. `*` stands for any that cannot be known."""
    joined = given["function"] if given.kind == "call_expression" and callee_name(given).text == "join" else None
    value = model.values.of(joined["object"] if joined else given)
    if not isinstance(value, Node):
        return ""
    items = [model.values.of(each) for each in value.children] if value.kind == "array" else [value]
    return ",".join(each.word if isinstance(each, Node) and "${" not in each.text else "*" for each in items)
