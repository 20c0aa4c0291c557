"""What rests on a session or on its handshake."""

from collections.abc import Iterator

from codemods.typescript.model import HTTP_TRANSPORTS, Hit, Model
from codemods.typescript.syntax import FUNCTIONS, Node, arguments, call_of, call_taking, callee_name, parameters
from codemods.typescript.values import CONTEXT, CONTEXT_NAMES

_HEADERS = ("mcp-session-id", "Mcp-Session-Id", "MCP-Session-Id", "MCP-Session-ID", "Mcp-Session-ID")
_STORE = r"(?i)(store|sessions|cache|registry|manager|repo\w*)$"
_ACCESSOR = r"^(get|set|has|add|delete|remove|load|save|find|update)"
_KEYED = ("get", "set", "has", "delete", "add", "del", "put", "hget", "hset", "hGet", "hSet")


def check(model: Model) -> Iterator[Hit]:
    of_handlers, of_transports = _session_ids(model)
    stores = list(_keyed_by(model, of_handlers))
    for access in stores:
        yield Hit("MCP601", "error", access, "State is keyed by `sessionId`, which a Modern request does not have")
    tables: dict[object, Node] = {}
    for access in _keyed_by(model, of_transports):
        if access not in stores:
            tables.setdefault((access.enclosing(*FUNCTIONS), (access["function"] or access).text_of("object")), access)
    severity = model.unless_ported("warning")
    for access in tables.values():
        yield Hit(
            "MCP602", severity, access, "This is looked up by the HTTP session, which a Modern request does not have"
        )
    for transport in model.http_transports:
        if key := model.option(transport, "sessionIdGenerator"):
            yield Hit("MCP602", severity, key, "This transport keeps sessions, which 2026-07-28 does not have")
    hooks = [name for name in model.methods("oninitialized") if name.parent.parent["left"] == name.parent]
    for name in (*hooks, *map(callee_name, model.handlers("initialize", "notifications/initialized"))):
        yield Hit("MCP606", "warning", name, "This waits for the handshake, which Modern clients never make")
    for name in filter(call_of, model.methods("getClientCapabilities", "getClientVersion")):
        yield Hit("MCP607", "warning", name, f"`{name.text}()` is undefined for a Modern client on stdio")


def _session_ids(model: Model) -> tuple[list[Node], list[Node]]:
    """Those that a handler reads, and those that the code around a transport does."""
    of_handlers, of_transports = [], []
    around = ("transport", "query") if model.sse_transports else ("transport",)
    for name in model.spelled("sessionId"):
        is_dotted = name.parent["property"] == name
        if not (is_dotted or name.kind.endswith("_pattern") or name.parent.kind == "pair_pattern"):
            continue
        read = name.parent if is_dotted else name.parent["value"] or name
        owner = model.values.owner(name)
        holder = name.parent["object"] or (name.enclosing("object_pattern") or name).parent["value"]
        written = holder.text.rpartition(".")[2] if holder and owner is None else ""
        if model.values.sdk_name(owner) == CONTEXT or CONTEXT_NAMES.fullmatch(written):
            of_handlers.append(read)
        elif model.values.sdk_name(owner) in (*HTTP_TRANSPORTS, "SSEServerTransport") or written in around:
            of_transports.append(read)
    for header in model.spelled(*_HEADERS):
        for key in model.flow.reached_by(header):
            call = call_taking(key)
            read = key.parent if key.parent["index"] == key else call if call and len(arguments(call)) == 1 else key
            if read != key:
                (of_handlers if read.says(r"requestInfo|\.http\??\.req") else of_transports).append(read)
    for transport in model.http_transports:
        if hook := model.option(transport, "onsessioninitialized"):
            of_transports += parameters(hook.parent["value"] or hook.parent)[:1]
    return of_handlers, of_transports


def _keyed_by(model: Model, ids: list[Node]) -> Iterator[Node]:
    for key in model.flow.reached_by(*ids):
        call = call_taking(key)
        if key.parent["index"] == key or (key.parent.text_of("operator") == "in" and key.parent["left"] == key):
            yield key.parent
        elif key.parent.text_of("operator") in ("==", "===") and (search := call_taking(key.parent.parent)):
            yield from [search] if callee_name(search).text in ("find", "findIndex") else []
        elif call and key.parent.kind == "arguments" and arguments(call)[0] == key:
            name = callee_name(call)
            is_followed = isinstance(model.values.of(call["function"]), Node)
            is_store = name.says(_ACCESSOR) and name.parent.children[0].says(_STORE)
            if (name.text in _KEYED or is_store) and name.kind == "property_identifier" and not is_followed:
                yield call
