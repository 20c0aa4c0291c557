"""ASGI middleware that serves each request on the replica that holds its state."""

from collections.abc import Callable
from dataclasses import dataclass

from shims.asgi import ENDPOINT, App, Receive, Scope, Send, headers_of, respond, respond_json, route_path
from shims.caller import ONLY_CALLER, SCOPE_KEY, Caller
from shims.protocol import names
from shims.replicas.directory import Directory, minted_by
from shims.replicas.listening import ListenEverywhere
from shims.replicas.peers import ADDRESSEE, MISDIRECTED, Peers
from shims.replicas.relay import INTERNAL_ERROR, Relay, Traffic
from shims.replicas.request import Params, Request, handle_in, peek
from shims.settings import Settings

_INVALID_PARAMS = -32602


@dataclass(frozen=True)
class Route:
    app: App
    directory: Directory
    peers: Peers
    traffic: Traffic
    settings: Settings
    lose_memory: Callable[[Caller, str], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or route_path(scope).rstrip("/") != ENDPOINT:
            return await self.app(scope, receive, send)
        headers = headers_of(scope)
        addressee, draining = headers.get(ADDRESSEE), self.traffic.draining.is_set()
        if addressee and addressee != self.directory.name.encode():
            # This replica took over a dead one's address, or --advertise names the load balancer.
            return await respond(send, MISDIRECTED, b"", [(ADDRESSEE, b"another replica answers there")])
        caller = scope.get(SCOPE_KEY) or (ONLY_CALLER if self.settings.single_client else None)
        is_call = headers.get(b"mcp-method", b"").decode("latin-1") in names.CALLS
        rememberer = caller if is_call and self.settings.is_by_caller and not self.settings.stateless else None
        if addressee and not draining:
            await self._take_over(rememberer)
            return await self.app(scope, receive, send)
        request, replay = await peek(scope, receive, self.settings.limits.max_message_bytes)
        if request is None:
            return await self.app(scope, replay, send)
        # Legacy requests name no method in their headers, and the task ids in them are the server's own.
        session_id = "" if b"mcp-method" in headers else headers.get(b"mcp-session-id", b"").decode("latin-1")
        params = request.message.params or Params()
        relay = Relay(self.peers, self.traffic, request, receive, send)
        if holder := minted_by(session_id or params.request_state or params.task_id):
            if addressee or holder == self.directory.name:
                await self.app(scope, replay, send)
            elif not await relay.to(holder):
                await self._report_missing(request, holder, send, is_session=bool(session_id))
        elif self.settings.handles and not session_id and (holder := minted_by(handle_in(request))):
            if addressee or holder == self.directory.name:
                await self.app(scope, replay, send)
            elif not await relay.to(holder):
                if self.directory.connected:
                    # Here it is unknown, which is said in a way that a model can recover from.
                    await self.app(scope, replay, send)
                else:
                    await self._report_missing(request, holder, send, is_session=False)
        elif addressee:
            # The sender takes the caller over, so that a rolling restart refuses nothing.
            await respond(send, MISDIRECTED, b"", [(ADDRESSEE, b"it is shutting down")])
        elif draining:
            await self.app(scope, replay, send)
        elif caller and not self.settings.handles:
            if owner := await self._relay_to_owner(caller.key, relay):
                if rememberer:
                    self.directory.note_relayed_call(caller.key, owner)
            else:
                await self._take_over(rememberer)
                await self.app(scope, replay, send)
        elif request.message.method == "subscriptions/listen" and not session_id:
            await ListenEverywhere(self.directory, self.peers, request, send).run(self.app, replay)
        else:
            await self.app(scope, replay, send)
        return None

    async def _take_over(self, caller: Caller | None) -> None:
        if caller and await self.directory.memory_was_elsewhere(caller.key):
            self.lose_memory(caller, "the replica that held it has stopped or cannot be reached")

    async def _relay_to_owner(self, caller_key: str, relay: Relay) -> str | None:
        """The replica that served it. None if this one is the owner, or has just become it."""
        owner = await self.directory.owner_of(caller_key)
        # The second try is for a replica that was quicker to take the caller over from one that died.
        for _ in range(2):
            if owner == self.directory.name:
                break
            if await relay.to(owner):
                return owner
            owner = await self.directory.owner_of(caller_key, unreachable=owner)
        return None

    async def _report_missing(self, request: Request, holder: str, send: Send, *, is_session: bool) -> None:
        state = "session" if is_session else "task" if request.message.method.startswith("tasks/") else "call"
        if holder not in self.directory.peers and not self.directory.connected:
            cause = f"The replica that holds this {state} cannot be found while Redis is unavailable. Nothing was run."
            await respond_json(send, 503, request.error(INTERNAL_ERROR, cause), [(b"retry-after", b"1")])
        else:
            cause = f"The replica that held this {state} has stopped or cannot be reached. Nothing was run again."
            # A 404 tells a Legacy client to start a new session.
            await respond_json(send, 404 if is_session else 200, request.error(_INVALID_PARAMS, cause))
