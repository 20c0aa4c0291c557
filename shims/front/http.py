"""The Streamable HTTP front, as an ASGI app."""

import asyncio
import codecs
from collections.abc import Awaitable

from shims.asgi import ENDPOINT, Receive, Scope, Send, respond, respond_json, route_path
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
        self._limits = shim.settings.limits
        self._watch_after = Countdown(WATCH_AFTER_SECONDS)
        self._legacy = LegacyClients(shim, self._watch_after)
        self._unnamed = ONLY_CALLER if shim.settings.single_client else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, method = route_path(scope), scope["method"]
        if path.rstrip("/") != ENDPOINT:
            return await respond_json(send, 404, {"error": f"The MCP endpoint is {ENDPOINT}"})
        headers, caller = _headers(scope), scope.get(SCOPE_KEY) or self._unnamed
        request_id = None
        try:
            if method == "POST":
                if (values := await self._read(headers, receive)) is not None:
                    request_id = jsonrpc.id_of(values[0]) if len(values) == 1 else None
                    await self._post(list(map(jsonrpc.checked, values)), headers, caller, receive, send)
            elif method == "GET" and SESSION_HEADER in headers:
                await self._legacy.listen(headers, caller, receive, send)
            elif method == "DELETE" and SESSION_HEADER in headers:
                await self._legacy.delete(headers, caller, send)
            else:
                await respond(send, 405, b"", [(b"allow", b"POST")])
        except ProtocolError as error:
            await respond_error(send, error, request_id)
        return None

    async def _read(self, headers: dict[bytes, bytes], receive: Receive) -> list[object] | None:
        """None if the client hung up."""
        limit = self._limits.max_message_bytes
        # A web page can post other types to any address without asking first.
        if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
            raise ProtocolError(errors.INVALID_REQUEST, "Content-Type must be application/json", status=415)
        if (length := headers.get(b"content-length", b"")).isdigit() and (len(length) > 18 or int(length) > limit):
            raise jsonrpc.too_large(limit)
        chunks, size = [], 0
        while (event := await receive())["type"] == "http.request":
            chunks.append(event.get("body", b""))
            size += len(chunks[-1])
            if size > limit:
                raise jsonrpc.too_large(limit)
            if not event.get("more_body"):
                return jsonrpc.read_frame(b"".join(chunks).removeprefix(codecs.BOM_UTF8), self._limits.max_nesting)
        return None

    def _post(
        self, messages: list[Message], headers: dict[bytes, bytes], caller: Caller | None, receive: Receive, send: Send
    ) -> Awaitable[object]:
        message = messages[0]
        modern = any(map(is_modern, messages))
        if not modern and len(messages) == 1 and message.get("method") == "initialize" and "id" in message:
            return self._legacy.initialize(message, caller, receive, send)
        if not modern and SESSION_HEADER in headers:
            return self._legacy.post(messages, headers, caller, receive, send)
        if len(messages) > 1 or "method" not in message:
            raise ProtocolError(errors.INVALID_REQUEST, "Outside a Legacy session, a POST holds a single request")
        if "id" not in message:
            return respond(send, 202, b"")
        return self._serve_modern(message, headers, caller, receive, send)

    async def _serve_modern(
        self, message: Message, headers: dict[bytes, bytes], caller: Caller | None, receive: Receive, send: Send
    ) -> None:
        task = asyncio.current_task()
        assert task
        reply = Reply(receive, send, self._limits.max_buffer_bytes, self._watch_after, task.cancel, caller)
        try:
            outcome = await self._shim.serve_modern(message, caller, reply.push, headers)
            last = outcome if isinstance(outcome, ProtocolError) else jsonrpc.response(message["id"], outcome)
            await reply.finish(message["id"], last)
        except asyncio.CancelledError:
            if not reply.is_gone or task.uncancel():
                raise
        finally:
            reply.close()


def _headers(scope: Scope) -> dict[bytes, bytes]:
    """A repeated header is joined, so that it cannot match the body in one copy and steer a proxy in another."""
    headers = dict(scope["headers"])
    if len(headers) < len(scope["headers"]):
        headers = {}
        for name, value in scope["headers"]:
            headers[name] = b"%s, %s" % (headers[name], value) if name in headers else value
    return headers
