import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from mcp import MCPError, ServerSession, types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.request_state import RequestStateSecurity, authenticated_principal
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

Asker = TypeVar("Asker", bound=Callable[..., Awaitable[Any]])


def caller_of(request: Any) -> str | None:
    """Tokens without a subject may share a client, so each of them counts for itself."""
    return token.token if (token := get_access_token()) and not token.subject else authenticated_principal(request)


def state_security(audience: str | None = None) -> RequestStateSecurity:
    """Seals `requestState`. Instances that share MCP_REQUEST_STATE_KEY can take each other's retries."""
    key = os.environ.get("MCP_REQUEST_STATE_KEY") or os.urandom(32)
    return RequestStateSecurity(keys=[key], audience=audience, bind_principal=caller_of)


def modern_round(*arguments: Any) -> tuple[Any, Any] | None:
    """The request among a handler's arguments, if it cannot send a question, and what it brings back."""
    for each in arguments:
        with suppress(AttributeError, LookupError, ValueError):
            request = getattr(each, "request_context", each)
            if request.protocol_version in MODERN_PROTOCOL_VERSIONS and not request.session.can_send_request:
                has_params = hasattr(request, "params")
                return request, types.InputResponseRequestParams(**request.params) if has_params else each
    return None


def input_request(session: ServerSession, request: Any) -> Any:
    """A question for `inputRequests`. If the client cannot answer it, raises as an older client's refusal did."""
    question, kind = request.model_dump(by_alias=True, mode="json", exclude_none=True), request.method.split("/")[0]
    question.get("params", {}).pop("elicitationId", None)
    needed: Any = {kind: {request.params.mode: {}} if kind == "elicitation" else {}}
    if not session.check_client_capability(types.ClientCapabilities(**needed)):
        raise MCPError(types.METHOD_NOT_FOUND, f"{kind.title()} not supported", {"requiredCapabilities": needed})
    return question


class KeepsClientParams(ServerSession):
    @property
    def client_params(self) -> types.InitializeRequestParams:
        """A client need not name itself any more, and a handler that found None here would not ask it."""
        return super().client_params or types.InitializeRequestParams(
            protocol_version=self.protocol_version,
            capabilities=self.client_capabilities or types.ClientCapabilities(),
            client_info=types.Implementation(name="", version=""),
        )


class DropsUrlCompletion(ServerSession):
    async def send_elicit_complete(self, elicitation_id: str, related_request_id: Any = None) -> None:
        """2026-07-28 has no such notification."""
