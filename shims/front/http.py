"""The Streamable HTTP front, as an ASGI app."""

import asyncio
from typing import Any

from shims.asgi import ENDPOINT, Receive, Scope, Send, headers_of, respond, respond_json, route_path
from shims.caller import ONLY_CALLER, SCOPE_KEY, Caller
from shims.core import Shim
from shims.countdown import Countdown
from shims.front.legacy_http import SESSION_HEADER, LegacyClients
from shims.front.reply import WATCH_AFTER_SECONDS, Reply, respond_error
from shims.protocol import errors, jsonrpc
from shims.protocol.errors import ProtocolError
from shims.protocol.request import is_modern
from shims.upstream import Message


class HttpFront:
    def __init__(self, shim: Shim) -> None:
        self._shim = shim
        self._loop = asyncio.get_running_loop()
        self._limits = shim.settings.limits
        self._watch_after = Countdown(WATCH_AFTER_SECONDS)
        self._legacy = LegacyClients(shim, self._watch_after)
        self._unnamed = ONLY_CALLER if shim.settings.single_client else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != ENDPOINT and route_path(scope).rstrip("/") != ENDPOINT:
            return await respond_json(send, 404, {"error": f"The MCP endpoint is {ENDPOINT}"})
        headers, caller = headers_of(scope), scope.get(SCOPE_KEY) or self._unnamed
        request_id = None
        try:
            if scope["method"] != "POST":
                return await self._serve_bodiless(scope["method"], headers, caller, receive, send)
            if (messages := await self._read(headers, receive)) is None:
                return None
            message = messages[0]
            request_id = jsonrpc.id_of(message) if len(messages) == 1 else None
            is_plain = request_id is not None and "method" in jsonrpc.checked(message) and is_modern(message)
            if not is_plain and await self._served_as_legacy(messages, headers, caller, receive, send):
                return None
        except ProtocolError as error:
            return await respond_error(send, error, request_id)
        task = asyncio.current_task(self._loop)
        assert task
        reply = Reply(receive, send, self._limits.max_buffer_bytes, self._watch_after, task.cancel, caller)
        try:
            outcome = await self._shim.serve_modern(message, caller, reply.push, headers)
            if not isinstance(outcome, ProtocolError):
                outcome = {"jsonrpc": "2.0", "id": request_id, "result": outcome}
            await reply.finish(request_id, outcome)
        except asyncio.CancelledError:
            if not reply.is_gone or task.uncancel():
                raise
        finally:
            reply.close()

    async def _read(self, headers: dict[bytes, bytes], receive: Receive) -> list[Any] | None:
        """None if the client hung up."""
        limit, kind = self._limits.max_message_bytes, headers.get(b"content-type", b"")
        # A web page can post other types to any address without asking first.
        if kind != b"application/json" and kind.partition(b";")[0].strip().lower() != b"application/json":
            raise ProtocolError(errors.INVALID_REQUEST, "Content-Type must be application/json", status=415)
        if (length := headers.get(b"content-length", b"")).isdigit() and (len(length) > 18 or int(length) > limit):
            raise jsonrpc.too_large(limit)
        event = await receive()
        body = event.get("body", b"")
        if event.get("more_body"):
            body = bytearray(body)
            while event.get("more_body") and len(body) <= limit:
                event = await receive()
                body += event.get("body", b"")
        if len(body) > limit:
            raise jsonrpc.too_large(limit)
        return jsonrpc.read_frame(body, self._limits.max_nesting) if event["type"] == "http.request" else None

    async def _serve_bodiless(
        self, method: str, headers: dict[bytes, bytes], caller: Caller | None, receive: Receive, send: Send
    ) -> None:
        if method == "GET" and SESSION_HEADER in headers:
            await self._legacy.listen(headers, caller, receive, send)
        elif method == "DELETE" and SESSION_HEADER in headers:
            await self._legacy.delete(headers, caller, send)
        else:
            await respond(send, 405, b"", [(b"allow", b"POST")])

    async def _served_as_legacy(
        self, messages: list[Message], headers: dict[bytes, bytes], caller: Caller | None, receive: Receive, send: Send
    ) -> bool:
        """False for a single request outside any session, to which the Modern side says what it lacks."""
        message, *_ = map(jsonrpc.checked, messages)
        modern = any(map(is_modern, messages))
        if not modern and len(messages) == 1 and message.get("method") == "initialize" and "id" in message:
            await self._legacy.initialize(message, caller, receive, send)
        elif not modern and SESSION_HEADER in headers:
            await self._legacy.post(messages, headers, caller, receive, send)
        elif len(messages) > 1 or "method" not in message:
            raise ProtocolError(errors.INVALID_REQUEST, "Outside a Legacy session, a POST holds a single request")
        elif "id" not in message:
            await respond(send, 202, b"")
        else:
            return False
        return True
