import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from mcp import MCPError, RequestTimeoutError, ServerSession, types
from mcp.server import CallNext, HandlerResult, MCPServer, Server, ServerRequestContext
from mcp.server.connection import Connection
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.shared.dispatcher import CallOptions
from mcp.shared.subscriptions import LISTEN_STREAM_METHODS
from mcp.types.methods import INPUT_REQUIRED_METHODS
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemods.runtime.suspension import SuspendedHandler, SuspendedHandlers, Suspension, missing_capability

AskingServer = TypeVar("AskingServer", bound=MCPServer[Any] | Server[Any])


def suspend_on_questions(server: AskingServer) -> AskingServer:
    """Let the server's handlers await elicitation, sampling and roots on 2026-07-28.

    That revision has no server-to-client requests. The handler waits in this process while its
    question goes out as an `input_required` result, and the client's retry resumes it, so nothing
    runs twice. Earlier revisions are served as they were.
    """
    if not any(isinstance(layer, RequestStateBoundary) for layer in server.middleware):
        server.middleware.insert(0, RequestStateBoundary(RequestStateSecurity.ephemeral(), default_audience=None))
    # Directly inside the boundary, so that other middleware runs once for a call and not for each round.
    boundary = next(i for i, layer in enumerate(server.middleware) if isinstance(layer, RequestStateBoundary))
    server.middleware.insert(boundary + 1, QuestionMiddleware(server))
    return server


class QuestionMiddleware:
    def __init__(self, server: MCPServer[Any] | Server[Any]) -> None:
        self.server = server
        self.suspended = SuspendedHandlers[HandlerResult]()

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS or ctx.method not in INPUT_REQUIRED_METHODS:
            return await call_next(ctx)
        params = ctx.params or {}
        if self.suspended.owns(params.get("requestState")):
            call = cast(AskingCall, self.suspended.resume(params["requestState"], params.get("inputResponses")))
            call.ctx = ctx
        else:
            call = AskingCall(ctx, call_next)
        call.attached = True
        try:
            outcome = await self.suspended.advance(call)
        finally:
            call.attached = False
        if not isinstance(outcome, Suspension):
            return outcome
        identity = types.Implementation.model_validate(self.server, from_attributes=True)
        return {
            "resultType": "input_required",
            "inputRequests": outcome.input_requests,
            "requestState": outcome.request_state,
            "_meta": {types.SERVER_INFO_META_KEY: identity.model_dump(by_alias=True, mode="json", exclude_none=True)},
        }


class AskingCall(SuspendedHandler[HandlerResult]):
    """One call over all of its rounds, and the channel under the session that its handler sees."""

    can_send_request = True

    def __init__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> None:
        super().__init__(lambda: self._run(replace(ctx, session=AskingSession(self, ctx)), call_next))
        self.ctx = ctx  # the latest round's request, which carries the logs and the progress
        self.attached = False
        self.successor: Any = None  # the channel of a task that the call started
        self._unanswerable: MCPError | None = None

    async def _run(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        while True:
            try:
                result = await call_next(ctx)
            except MCPError as error:
                if error.code != types.URL_ELICITATION_REQUIRED:
                    raise self._cause_of(error) or error from None
                # 2026-07-28 has no such error. As with a Legacy client, the call starts over once the URLs are opened.
                visits = (self.send_raw_request("elicitation/create", url) for url in error.data["elicitations"])
                if {answer["action"] for answer in await asyncio.gather(*visits)} != {"accept"}:
                    raise MCPError(types.INVALID_REQUEST, error.message) from None
            else:
                if isinstance(result, dict) and result.get("isError") and (cause := self._cause_of(result)):
                    raise cause
                return result

    def _cause_of(self, failure: object) -> MCPError | None:
        """The missing capability, if that is what the handler failed with."""
        return self._unanswerable if self._unanswerable and self._unanswerable.message in str(failure) else None

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> dict[str, Any]:
        if self.successor:
            return cast(dict[str, Any], await self.successor.send_raw_request(method, params, opts))
        if method == "ping":  # gone from the protocol; the open request is the sign of life
            return {}
        if error := missing_capability(self.ctx.session.client_capabilities, method, params or {}):
            if method != "elicitation/create":
                self._unanswerable = error  # a handler may have a fallback for sampling or roots
                raise error
            self.abandon(error)
            await asyncio.sleep(0)  # takes the cancellation here, and not in the handler's cleanup
        try:
            return await asyncio.wait_for(self.questions.ask(method, params or {}), (opts or {}).get("timeout"))
        except TimeoutError:
            raise RequestTimeoutError(types.REQUEST_TIMEOUT, f"Request {method!r} timed out") from None

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None) -> None:
        fields = dict(params or {})
        notification: Any = types.Notification[Any, str](method=method, params=params)
        if method in LISTEN_STREAM_METHODS:
            await self.ctx.session.send_notification(notification)
        elif not self.attached or method == "notifications/elicitation/complete":
            return
        elif method == "notifications/progress":
            await self.progress(fields["progress"], fields.get("total"), fields.get("message"))
        elif method == "notifications/message":
            await self.ctx.session.send_log_message(fields["level"], fields.get("data"), fields.get("logger"))
        else:
            await self.ctx.session.send_notification(notification, self.ctx.request_id)

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if self.attached:
            await self.ctx.session.report_progress(progress, total, message)


class AskingSession(ServerSession):
    """The session of `ctx`, with what it sends going to `channel`."""

    def __init__(self, channel: Any, ctx: ServerRequestContext[Any, Any]) -> None:
        # clientInfo is optional now, and without it `client_params.capabilities` could not guard a question.
        client = ctx.session.client_params.client_info if ctx.session.client_params else {"name": "", "version": ""}
        capabilities = ctx.session.client_capabilities
        connection = Connection.from_envelope(ctx.protocol_version, client, capabilities, outbound=channel)
        # Every level passes here, because each round's request has a log level of its own.
        every_level: Any = {types.LOG_LEVEL_META_KEY: "debug"}
        super().__init__(channel, connection, request_meta=every_level)
        self.channel = channel
