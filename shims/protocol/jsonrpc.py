"""Reading what a client sends, and building messages."""

import codecs
from typing import Any

import msgspec

from shims.protocol import bulk
from shims.protocol.errors import INVALID_REQUEST, PARSE_ERROR, ProtocolError
from shims.upstream import Message, RequestId

_decode = msgspec.json.Decoder().decode


def read_frame(data: bytes | bytearray, max_nesting: int) -> list[Any]:
    """The values in a line or a body: one, or several for a 2025-03-26 batch. Each still needs `checked`."""
    if data.startswith(codecs.BOM_UTF8):
        data = data[len(codecs.BOM_UTF8) :]
    try:
        is_large = len(data) > bulk.LARGE_BYTES
        value = bulk.decode(data) if is_large else _decode(data)
        too_deep = len(data) > 2 * max_nesting and data.count(b"{") + data.count(b"[") > max_nesting
        if too_deep:
            too_deep = bulk.is_deeper_than(data, max_nesting) if is_large else deeper_than(value, max_nesting)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ProtocolError(PARSE_ERROR, f"Parse error: {error}") from None
    except bulk.TooHeavy:
        cause = "The message holds too many small values, other than inside an argument, to be read in bounded memory"
        raise ProtocolError(INVALID_REQUEST, cause, status=413) from None
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ProtocolError(INVALID_REQUEST, f"The message is nested deeper than {max_nesting} levels (--max-nesting)")
    return value if type(value) is list and value else [value]


def too_large(limit: int) -> ProtocolError:
    cause = f"The message is over the limit of {limit} bytes (--max-message-bytes)"
    return ProtocolError(INVALID_REQUEST, cause, status=413)


def checked(value: Any) -> Message:
    if type(value) is not dict or value.get("jsonrpc") != "2.0":
        cause = 'a message is an object with "jsonrpc": "2.0"'
    elif "method" not in value:
        if id_of(value) is not None and ("result" in value) != ("error" in value):
            return value
        cause = "a message has a method, or an id with either a result or an error"
    elif type(value["method"]) is not str:
        cause = "the method must be a string"
    elif type(value.get("id", 0)) not in (int, str):
        cause = "the id must be a string or an integer"
    elif type(params := value.get("params")) is not dict and params is not None:
        cause = "params must be an object"
    else:
        return value
    raise ProtocolError(INVALID_REQUEST, f"Invalid request: {cause}")


def id_of(value: Any, key: str = "id") -> RequestId | None:
    found = value.get(key) if type(value) is dict else None
    return found if type(found) is int or type(found) is str else None


def member(value: Any, *path: str) -> Message:
    """The object at a path, or an empty one. Either side may put anything anywhere."""
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is dict else {}


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def notification(method: str, params: Message | None = None) -> Message:
    return {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": params})}


def response(request_id: RequestId | None, result: Message) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def deeper_than(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        members = (item for parent in level for item in (parent.values() if type(parent) is dict else parent))
        level = [item for item in members if type(item) in (dict, list)] if type(level[0]) in (dict, list) else []
        if not level:
            return False
    return True
