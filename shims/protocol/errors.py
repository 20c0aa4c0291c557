"""JSON-RPC errors, each with the HTTP status that goes with it."""

from typing import Any

from shims.upstream import Message, RequestId

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022
URL_ELICITATION_REQUIRED = -32042

_STATUSES = {
    PARSE_ERROR: 400,
    INVALID_REQUEST: 400,
    METHOD_NOT_FOUND: 404,
    HEADER_MISMATCH: 400,
    MISSING_CAPABILITY: 400,
    UNSUPPORTED_VERSION: 400,
}


class ProtocolError(Exception):
    def __init__(
        self,
        code: int,
        message: str,
        data: Any = None,
        *,
        status: int | None = None,
        challenge: str | None = None,
        retry_after: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.data = data
        self.status = status or _STATUSES.get(code, 200)
        self.challenge = challenge
        """An upstream's `WWW-Authenticate`."""
        self.retry_after = retry_after

    def body(self) -> Message:
        return {"code": self.code, "message": str(self), **({} if self.data is None else {"data": self.data})}

    def response(self, request_id: RequestId | None) -> Message:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.body()}


def malformed(cause: str) -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, cause, status=400)


def no_such_method(method: str) -> ProtocolError:
    return ProtocolError(METHOD_NOT_FOUND, "Method not found", method)


def missing_capability(required: Message) -> ProtocolError:
    names = ", ".join(required.get("extensions", required))
    cause = f"This request needs a client capability that it does not declare: {names}"
    return ProtocolError(MISSING_CAPABILITY, cause, {"requiredCapabilities": required})


def unknown_caller() -> ProtocolError:
    cause = "A call needs the credential that says whose session it runs in. Nothing was run."
    return ProtocolError(INVALID_REQUEST, cause, status=401, challenge='Bearer realm="mcp"')


def session_not_found() -> ProtocolError:
    return ProtocolError(INVALID_REQUEST, "Session not found; start another with initialize", status=404)


def shutting_down() -> ProtocolError:
    return ProtocolError(INTERNAL_ERROR, "The shim is shutting down. Nothing was run.", status=503)


def at_limit(what: str, flag: str) -> ProtocolError:
    """For a request that has not run, so that a client or load balancer may send it again."""
    return ProtocolError(INTERNAL_ERROR, f"The shim is at its limit of {what} ({flag}). Nothing was run.", status=503)
