"""Legacy clients on Streamable HTTP: session ids, and which stream carries each of the server's messages."""

import asyncio
import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from shims.asgi import Receive, Send, respond
from shims.caller import Caller
from shims.core import Shim
from shims.countdown import Countdown
from shims.front.reply import Reply
from shims.protocol import errors, names
from shims.protocol.errors import ProtocolError
from shims.protocol.jsonrpc import id_of, is_request, member
from shims.sessions.legacy import cancelled_id
from shims.upstream import Message, RequestId, TransportError

SESSION_HEADER = b"mcp-session-id"

_MAX_UNDELIVERED = 256


@dataclass(eq=False)
class _Stream:
    """A POST that waits for responses, or the GET stream, which waits for none."""

    waiting: set[RequestId]
    progress_tokens: list[object]
    reply: Reply = field(init=False)
    last: asyncio.Future[Message | ProtocolError | None] = field(init=False)

    def end(self, outcome: Message | ProtocolError | None = None) -> None:
        if not self.last.done():
            self.last.set_result(outcome)


class _Client:
    can_start_over = True

    def __init__(self, clients: "LegacyClients", shim: Shim, caller: Caller | None) -> None:
        self.id = shim.id_prefix + secrets.token_urlsafe(32)
        self.session = shim.legacy_session(self, caller)
        self.posts: dict[RequestId, _Stream] = {}
        self.listener: _Stream | None = None
        self.undelivered: deque[Message] = deque(maxlen=_MAX_UNDELIVERED)
        self._clients = clients

    @property
    def is_listening(self) -> bool:
        return self.listener is not None or bool(self.posts)

    def deliver(self, message: Message, origin: RequestId | None) -> None:
        if "method" not in message:
            self.settle(id_of(message), message)
        elif stream := self._stream_for(message, origin):
            stream.reply.push(message)
        else:
            self.undelivered.append(message)

    def fail(self, request_id: RequestId, error: ProtocolError) -> None:
        self.settle(request_id, error)

    def session_closed(self, crash: TransportError | None) -> None:
        self._clients.by_id.pop(self.id, None)
        for stream in filter(None, [*self.posts.values(), self.listener]):
            stream.end()

    def settle(self, request_id: RequestId | None, outcome: Message | ProtocolError | None) -> None:
        if request_id is None or not (stream := self.posts.pop(request_id, None)):
            return
        stream.waiting.discard(request_id)
        if not stream.waiting:
            stream.end(outcome)
        elif outcome:
            stream.reply.push(outcome.response(request_id) if isinstance(outcome, ProtocolError) else outcome)

    def _stream_for(self, message: Message, origin: RequestId | None) -> _Stream | None:
        """All the streams are one client's, so any will do. Clients that never open the GET stream still hear."""
        posts = {request_id: post for request_id, post in self.posts.items() if not post.reply.has_expired}
        if origin is not None and origin in posts:
            return posts[origin]
        if message["method"] in names.LIST_CHANGES or message["method"] == names.RESOURCE_UPDATED:
            return self.listener or next(iter(posts.values()), None)
        token = member(message, "params").get("progressToken")
        tagged = (post for post in posts.values() if token is not None and token in post.progress_tokens)
        return next(tagged, None) or next(reversed(posts.values()), self.listener)


class LegacyClients:
    def __init__(self, shim: Shim, watch_after: Countdown) -> None:
        self.by_id: dict[str, _Client] = {}
        self._shim = shim
        self._watch_after = watch_after

    async def initialize(self, message: Message, caller: Caller | None, receive: Receive, send: Send) -> None:
        if self._shim.draining:
            raise errors.shutting_down()
        client = _Client(self, self._shim, caller)
        await self._shim.seats.take(client.session)
        self.by_id[client.id] = client
        outcome = None
        try:
            outcome = await self._exchange(client, [message], {}, caller, receive, send)
        finally:
            if not isinstance(outcome, dict) or "error" in outcome:
                client.session.close()

    async def post(
        self,
        messages: list[Message],
        headers: Mapping[bytes, bytes],
        caller: Caller | None,
        receive: Receive,
        send: Send,
    ) -> None:
        client = self._find(headers, caller)
        if request_ids := [message["id"] for message in messages if is_request(message)]:
            if self._shim.draining:
                raise errors.shutting_down()
            if len(set(request_ids)) < len(request_ids) or not client.posts.keys().isdisjoint(request_ids):
                raise ProtocolError(errors.INVALID_REQUEST, "Invalid request: this id belongs to a request in progress")
            await self._exchange(client, messages, headers, caller, receive, send)
        else:
            self._pass_on(client, messages, headers, caller)
            await respond(send, 202, b"")

    async def listen(self, headers: Mapping[bytes, bytes], caller: Caller | None, receive: Receive, send: Send) -> None:
        client = self._find(headers, caller)
        if client.listener:
            client.listener.end()
        stream = client.listener = self._open(client, [], caller, receive, send)
        stream.reply.open()
        while client.undelivered:
            stream.reply.push(client.undelivered.popleft())
        try:
            await asyncio.wait([stream.last], timeout=caller.seconds_left() if caller else None)
            await stream.reply.finish(None, None)
        finally:
            stream.reply.close()
            if client.listener is stream:
                client.listener = None

    async def delete(self, headers: Mapping[bytes, bytes], caller: Caller | None, send: Send) -> None:
        self._find(headers, caller).session.close()
        await respond(send, 200, b"")

    def _find(self, headers: Mapping[bytes, bytes], caller: Caller | None) -> _Client:
        client = self.by_id.get(headers[SESSION_HEADER].decode("latin-1"))
        if not client or client.session.owner != (caller.key if caller else None):
            raise errors.session_not_found()
        if caller and client.session.caller and caller.env != client.session.caller.env:
            client.session.close("its caller's credential changed")
            raise errors.session_not_found()
        version = headers.get(b"mcp-protocol-version", b"").decode("latin-1")
        if version and version not in (*names.LEGACY_VERSIONS, client.session.hello.get("protocolVersion")):
            raise ProtocolError(errors.INVALID_REQUEST, "This MCP-Protocol-Version is not one that has sessions")
        return client

    def _open(
        self, client: _Client, requests: list[Message], caller: Caller | None, receive: Receive, send: Send
    ) -> _Stream:
        tokens = [member(request, "params", "_meta").get("progressToken") for request in requests]
        stream = _Stream({request["id"] for request in requests}, tokens)
        stream.last = asyncio.get_running_loop().create_future()
        # In a Legacy revision, hanging up does not cancel a request.
        stream.reply = Reply(
            receive, send, self._shim.settings.limits.max_buffer_bytes, self._watch_after, stream.end, caller
        )
        stream.reply.headers = [(SESSION_HEADER, client.id.encode())]
        return stream

    async def _exchange(
        self,
        client: _Client,
        messages: list[Message],
        headers: Mapping[bytes, bytes],
        caller: Caller | None,
        receive: Receive,
        send: Send,
    ) -> Message | ProtocolError | None:
        requests = list(filter(is_request, messages))
        stream = self._open(client, requests, caller, receive, send)
        client.posts |= dict.fromkeys(stream.waiting, stream)
        while client.undelivered:
            stream.reply.push(client.undelivered.popleft())
        try:
            self._pass_on(client, messages, headers, caller)
            outcome = await stream.last
            await stream.reply.finish(requests[-1]["id"], outcome)
            return outcome
        finally:
            stream.reply.close()
            for request_id in stream.waiting:
                client.posts.pop(request_id, None)

    def _pass_on(
        self, client: _Client, messages: list[Message], headers: Mapping[bytes, bytes], caller: Caller | None
    ) -> None:
        for message in messages:
            client.session.send(message, caller, headers)
            if message.get("method") == names.CANCELLED:
                client.settle(cancelled_id(message), None)
