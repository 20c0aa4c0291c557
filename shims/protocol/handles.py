"""Sessions as explicit handles: where a request carries one, and how lists and results tell of them."""

import re
from typing import Any

import msgspec

from shims.protocol.errors import INVALID_PARAMS, ProtocolError
from shims.protocol.jsonrpc import member
from shims.upstream import Message

OPEN = "open_session"
CLOSE = "close_session"
ARGUMENT = "session"
META_KEY = "mcp-modernize/session"
"""Carries the handle on any request, also on those that have no arguments."""
URI_SCHEME = "mcp-session:"

INSTRUCTIONS = f"Call {OPEN} first, and pass the handle that it returns as `{ARGUMENT}` to every other tool."
TEMPLATE = {
    "name": "session-resource",
    "uriTemplate": f"{URI_SCHEME}{{{ARGUMENT}}}/{{+uri}}",
    "description": f"Any resource of this server, as the session with this handle from {OPEN} sees it.",
}

# A name of the server's that we use gets this prefix. So does one that already looks renamed, so that no two collide
# and the way back needs no list.
_PREFIX = "server_"
_OUR_TOOLS = re.compile(f"(?:{_PREFIX})*(?:{OPEN}|{CLOSE})")
_OUR_ARGUMENT = re.compile(f"(?:{_PREFIX})*{ARGUMENT}")
_HANDLE = {"type": "string", "description": f"The handle that {OPEN} returned."}
_FETCHED_DIRECTLY = ("http://", "https://", "data:", "ui://")
_MAX_SCHEMA_DEPTH = 4
_URI_KEY = re.compile(b'"uri')

_decode_one_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float | bool | None).decode


class UnknownHandle(ProtocolError):
    def __init__(self, cause: str = "", *, may_have_run: bool = False) -> None:
        cause = cause or f"The `{ARGUMENT}` handle is missing or unknown, or its session has ended."
        fate = "This call may have run." if may_have_run else "Nothing was run."
        super().__init__(INVALID_PARAMS, f"{cause} {fate} Call {OPEN} for a new handle, and start again.")


def own_tools(idle_seconds: float) -> list[Message]:
    holds_handle = {"type": "object", "properties": {ARGUMENT: _HANDLE}, "required": [ARGUMENT]}
    return [
        {
            "name": OPEN,
            "description": (
                f"Start a private session and get its handle, which every other tool takes as `{ARGUMENT}`. Use one "
                f"handle for a whole task: state is kept only within it. It expires after {idle_seconds:g} s unused."
            ),
            "inputSchema": {"type": "object", "properties": {}},
            "outputSchema": holds_handle,
            "annotations": {"destructiveHint": False, "openWorldHint": False},
        },
        {
            "name": CLOSE,
            "description": "End a session when its task is done, discarding its state.",
            "inputSchema": holds_handle,
            "annotations": {"idempotentHint": True, "openWorldHint": False},
        },
    ]


def take_apart(method: str, params: Message) -> tuple[str | None, Message]:
    """The handle in a request, and its parameters as the server knows them."""
    handle, params = member(params, "_meta").get(META_KEY), dict(params)
    if handle is not None:
        params["_meta"] = {key: value for key, value in params["_meta"].items() if key != META_KEY}
    if method in ("tools/call", "prompts/get"):
        handle = _take_argument(params) or handle
        if method == "tools/call":
            params["name"] = _for_server(params.get("name"), _OUR_TOOLS)
    elif method == "resources/read":
        handle = _take_uri(params) or handle
    elif method == "completion/complete":
        for key in ("ref", "context", "argument"):
            if type(params.get(key)) is dict:
                params[key] = dict(params[key])
        handle = _take_uri(member(params, "ref")) or handle
        if member(params, "ref").get("type") == "ref/prompt":
            handle = _take_argument(member(params, "context")) or handle
            if argument := member(params, "argument"):
                argument["name"] = _for_server(argument.get("name"), _OUR_ARGUMENT)
    return str(handle) if handle else None, params


def split_uri(uri: Any) -> tuple[str | None, Any]:
    if type(uri) is not str or not uri.startswith(URI_SCHEME):
        return None, uri
    handle, _, original = uri.removeprefix(URI_SCHEME).partition("/")
    return handle or "?", original


def scoped_uri(handle: str, uri: str) -> str:
    return f"{URI_SCHEME}{handle}/{uri}"


def scoped(result: Message, handle: str) -> Message:
    """A session's result, with the handle in each URI that a client would read through the server."""

    def scope(item: Any, key: str = "uri") -> Any:
        uri = _opened(member(item := _opened(item)).get(key))
        if type(uri) is not str or uri.startswith(_FETCHED_DIRECTLY):
            return item
        return {**item, key: scoped_uri(handle, uri)}

    def scope_block(block: Any) -> Any:
        kind = _opened(member(block := _opened(block)).get("type"))
        if kind == "resource":
            return {**block, "resource": scope(block.get("resource"))}
        return scope(block) if kind == "resource_link" else block

    def scope_message(message: Any) -> Any:
        has_content = "content" in member(message := _opened(message))
        return {**message, "content": scope_block(message["content"])} if has_content else message

    scopers: dict[str, Any] = {
        "content": scope_block,
        "contents": scope,
        "messages": scope_message,
        "resources": scope,
        "resourceTemplates": lambda template: scope(template, "uriTemplate"),
    }
    lists = {key: _opened(result[key]) for key in scopers.keys() & result.keys() if _may_hold_a_uri(result[key])}
    return result | {key: list(map(scopers[key], items)) for key, items in lists.items() if type(items) is list}


def tool_with_handle(tool: Message) -> Message:
    schema = tool["inputSchema"]
    with_handle = _schema_with_handle(schema, schema, _MAX_SCHEMA_DEPTH)
    with_handle["properties"] = {ARGUMENT: _HANDLE, **member(with_handle, "properties")}
    with_handle["required"] = [ARGUMENT, *_list(with_handle, "required")]
    return tool | {"name": _for_client(tool["name"], _OUR_TOOLS), "inputSchema": with_handle}


def prompt_with_handle(prompt: Any) -> Any:
    """People choose prompts, and seldom have a handle, so it is optional here."""
    if type(prompt) is not dict:
        return prompt
    theirs = [item for item in _list(prompt, "arguments") if type(item) is dict]
    arguments = [item | {"name": _for_client(item.get("name"), _OUR_ARGUMENT)} for item in theirs]
    ours = {"name": ARGUMENT, "description": f"A handle from {OPEN}, to use that session's state.", "required": False}
    return prompt | {"arguments": [*arguments, ours]}


def _schema_with_handle(schema: Any, root: Message, depth: int) -> Any:
    """Each subschema that describes the arguments as a whole must admit the handle, and use the new names."""
    if type(schema) is not dict or not depth:
        return schema
    schema = dict(schema)
    if type(reference := schema.get("$ref")) is str and reference.startswith("#/"):
        path = [part.replace("~1", "/").replace("~0", "~") for part in reference.split("/")[1:]]
        if target := member(root, *path):
            del schema["$ref"]
            schema["allOf"] = [target, *_list(schema, "allOf")]
    for keyword in {"allOf", "anyOf", "oneOf"} & schema.keys():
        schema[keyword] = [_schema_with_handle(branch, root, depth - 1) for branch in _list(schema, keyword)]
    for keyword in {"if", "then", "else", "not"} & schema.keys():
        schema[keyword] = _schema_with_handle(schema[keyword], root, depth - 1)
    if properties := member(schema, "properties"):
        schema["properties"] = {_for_client(name, _OUR_ARGUMENT): value for name, value in properties.items()}
    if "required" in schema:
        schema["required"] = [_for_client(name, _OUR_ARGUMENT) for name in _list(schema, "required")]
    if schema.get("additionalProperties", True) is not True or "unevaluatedProperties" in schema:
        schema["properties"] = {ARGUMENT: _HANDLE, **member(schema, "properties")}
    if "propertyNames" in schema:
        schema["propertyNames"] = {"anyOf": [{"const": ARGUMENT}, schema["propertyNames"]]}
    for keyword in ("minProperties", "maxProperties"):
        if type(schema.get(keyword)) is int:
            schema[keyword] += 1
    return schema


def _may_hold_a_uri(value: Any) -> bool:
    return type(value) is not msgspec.Raw or bool(_URI_KEY.search(memoryview(value)))


def _opened(value: Any) -> Any:
    """The parts of a large result arrive unparsed. One level is parsed at a time, so that the bulk stays so."""
    return _decode_one_level(value) if type(value) is msgspec.Raw else value


def _take_argument(holder: Message) -> Any:
    if not (arguments := member(holder, "arguments")):
        return None
    holder["arguments"] = {
        _for_server(key, _OUR_ARGUMENT): value for key, value in arguments.items() if key != ARGUMENT
    }
    return arguments.get(ARGUMENT)


def _take_uri(holder: Message) -> str | None:
    handle, uri = split_uri(holder.get("uri"))
    if handle:
        holder["uri"] = uri
    return handle


def _for_client(name: Any, ours: re.Pattern[str]) -> Any:
    return _PREFIX + name if type(name) is str and ours.fullmatch(name) else name


def _for_server(name: Any, ours: re.Pattern[str]) -> Any:
    return name.removeprefix(_PREFIX) if type(name) is str and ours.fullmatch(name) else name


def _list(holder: Message, key: str) -> list[Any]:
    return items if type(items := holder.get(key)) is list else []
