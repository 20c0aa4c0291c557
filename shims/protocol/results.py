"""Legacy results and errors, as Modern ones."""

from shims.protocol import errors, names
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import member
from shims.upstream import Message

LISTS = frozenset(("server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"))

_RESERVED_CODES = range(-32099, -32019)


def stamped(result: Message, server_info: Message, result_type: str = "complete") -> Message:
    meta = {}
    if "_meta" in result:
        meta = member(result, "_meta").copy()
        meta.pop(names.RELATED_TASK, None)
    if server_info:
        meta[names.SERVER_INFO] = server_info
    return {**result, "resultType": result_type, "_meta": meta}


def modern_error(error: Message, method: str, params: Message) -> ProtocolError:
    code, text, data = error.get("code"), str(error.get("message", "")), error.get("data")
    # mcp 1.x's FastMCP reports an unknown resource with code 0.
    unknown = code == 0 and method == "resources/read" and text.startswith("Unknown resource")
    if code == errors.RESOURCE_NOT_FOUND or unknown:
        code = errors.INVALID_PARAMS
    elif type(code) is not int or code in _RESERVED_CODES:
        # A Modern client would read one of the specification's meanings into it.
        code, data = errors.INTERNAL_ERROR, {"code": code, "data": data}
    if code == errors.INVALID_PARAMS and method == "resources/read" and (data is None or type(data) is dict):
        data = {"uri": params.get("uri"), **(data or {})}
    return ProtocolError(code, text, data, status=404 if code == errors.METHOD_NOT_FOUND else 200)


def outcome(response: Message) -> str:
    """In the words of the audit log."""
    return "error" if "error" in response else "tool_error" if has_failed(response) else "ok"


def has_failed(response: Message) -> bool:
    return "error" in response or member(response, "result").get("isError") is True
