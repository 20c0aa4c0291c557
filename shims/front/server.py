"""Serving the ASGI app on HTTP/1.1, with llhttp's parser.

uvicorn spends as much on a short request as all of the shim's own work does: a task, a timer and an event for each, and
two writes. Here a connection has one task, and a response with a length goes out in one write.
"""

import asyncio
import logging
import socket
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import cast
from urllib.parse import unquote

import httptools

from shims.asgi import App, Event, Scope

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 15
_IDLE_SWEEPS = 5
"""Longer than load balancers keep an idle connection, so that none sends a call on one that is closing."""
_MAX_HEAD_BYTES = 64 * 1024
_MAX_KNOWN_HEADS = 8
_MAX_KNOWN_HEAD_BYTES = 4096
_NO_HEAD = (b"", b"", b"")
_MAX_UNREAD_BYTES = 256 * 1024
_JOIN_BYTES = 64 * 1024
_CLOSING_SECONDS = 2
_STATUS_LINES = {int(status): f"HTTP/1.1 {int(status)} {status.phrase}\r\n".encode() for status in HTTPStatus}
_DISCONNECT: Event = {"type": "http.disconnect"}


@asynccontextmanager
async def listening(app: App, listener: socket.socket) -> AsyncIterator[None]:
    """On leaving, responses in progress get a moment to end."""
    connections: set[Connection] = set()
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(app, connections), sock=listener, backlog=socket.SOMAXCONN
    )
    sweeper = asyncio.create_task(_close_idle(connections))
    try:
        yield
    finally:
        server.close()
        sweeper.cancel()
        closed = [connection.closed for connection in connections]
        for connection in list(connections):
            connection.close_when_idle()
        if closed:
            await asyncio.wait(closed, timeout=_CLOSING_SECONDS)
        for connection in list(connections):
            connection.transport.abort()


async def _close_idle(connections: set["Connection"]) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        for connection in list(connections):
            connection.sweep()


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, app: App, connections: set["Connection"]) -> None:
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self.is_lost = False
        self.writable: asyncio.Future[None] | None = None
        self._app = app
        self._connections = connections
        self._parser = httptools.HttpRequestParser(self)
        self._target = b""
        self._headers: list[tuple[bytes, bytes]] = []
        self._reading: _Exchange | None = None
        self._queue: deque[_Exchange] = deque()
        self._arrival: asyncio.Future[None] | None = None
        self._is_between_requests = True
        self._known_heads: dict[bytes, tuple[Scope, int]] = {}
        self._head_bytes = 0
        self._idle_sweeps = 0
        self._unsent = 0
        self._is_paused = False
        self._declined_upgrade = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        self._serving = self._loop.create_task(self._serve())

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_lost = True
        self._connections.discard(self)
        self.closed.set_result(None)
        self.resume_writing()
        self.wake()
        # The parser holds this object's methods, and the collector cannot see that.
        del self._parser

    def data_received(self, data: bytes) -> None:
        head, _, body = data.partition(b"\r\n\r\n") if self._is_between_requests and not self._queue else _NO_HEAD
        if (known := self._known_heads.get(head)) and known[1] == len(body):
            exchange = _Exchange(self, known[0], True, True)
            exchange.chunks, exchange.is_complete = [body], True
            self._queue.append(exchange)
            return self.wake()
        self._head_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            head, self._declined_upgrade = self._declined_upgrade, b""
            self._parser = httptools.HttpRequestParser(self)
            return self.data_received(head + data[upgrade.args[0] :]) if head else self._reject(400)
        except httptools.HttpParserError:
            return self._reject(400)
        if self._head_bytes > _MAX_HEAD_BYTES:
            return self._reject(431)
        if head and body and self._is_between_requests and len(self._queue) == 1:
            self._remember(head, body, self._queue[0])
        if len(self._queue) > 1 or (self._reading and self._reading.unread > _MAX_UNREAD_BYTES):
            self._is_paused = True
            self.transport.pause_reading()
        return self.wake()

    def pause_writing(self) -> None:
        self.writable = self._loop.create_future()

    def resume_writing(self) -> None:
        if self.writable:
            self.writable.set_result(None)
            self.writable = None

    def on_message_begin(self) -> None:
        self._is_between_requests = False

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.lower(), value.rstrip(b" \t")))

    def on_headers_complete(self) -> None:
        parser, target = self._parser, self._target
        self._head_bytes = 0
        if parser.should_upgrade():
            return self._decline_upgrade()
        path = "/mcp" if target == b"/mcp" else unquote((httptools.parse_url(target).path or b"/").decode())
        scope = {"type": "http", "method": parser.get_method().decode(), "path": path, "headers": self._headers}
        self._headers = []
        self._reading = _Exchange(self, scope, parser.get_http_version() == "1.1", parser.should_keep_alive())
        return self._queue.append(self._reading)

    def on_body(self, chunk: bytes) -> None:
        self._head_bytes = self._idle_sweeps = 0
        if (exchange := self._reading) and not exchange.is_answered:
            exchange.chunks.append(chunk)
            exchange.unread += len(chunk)

    def on_message_complete(self) -> None:
        if self._reading:
            self._reading.is_complete = True
        self._is_between_requests = True
        # Trailers are dropped, and must not become the next request's headers.
        self._reading, self._target, self._headers, self._head_bytes = None, b"", [], 0

    def wake(self) -> None:
        if arrival := self._arrival:
            self._arrival = None
            if not arrival.done():
                arrival.set_result(None)

    def news(self) -> asyncio.Future[None]:
        """Resolved when more has arrived, or the connection is lost."""
        if self._is_paused and len(self._queue) < 2 and not self.is_lost:
            self._is_paused = False
            self.transport.resume_reading()
        if self._arrival:
            self.wake()
        self._arrival = self._loop.create_future()
        return self._arrival

    def sweep(self) -> None:
        """A request that stops arriving half-way counts as idle, and so does a response that is not being read."""
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        is_at_work = before != self._unsent if self._unsent else self._queue and self._queue[0].is_complete
        self._idle_sweeps = 0 if is_at_work else self._idle_sweeps + 1
        if self._idle_sweeps > _IDLE_SWEEPS:
            self.transport.abort()

    def close_when_idle(self) -> None:
        if self._queue:
            self._queue[0].keeps_alive = False
        else:
            self.transport.close()

    async def _serve(self) -> None:
        while not self.is_lost:
            if not self._queue:
                await self.news()
                continue
            exchange = self._queue[0]
            try:
                await self._app(exchange.scope, exchange.receive, exchange.send)
            except Exception:
                logger.exception("a request failed inside the shim")
                if not exchange.is_started and not self.is_lost:
                    self.transport.write(_bare_response(500))
            # Returning early is how an app closes the connection of a client that does not read.
            if not exchange.is_answered:
                return self.transport.abort() if self.writable else self.transport.close()
            if not exchange.keeps_alive:
                return self.transport.close()
            self._queue.popleft()
            self._idle_sweeps = 0
        return None

    def _remember(self, head: bytes, body: bytes, exchange: "_Exchange") -> None:
        """A client repeats its heads byte for byte. One that led a plain, whole request need not be parsed again."""
        if exchange.keeps_alive and exchange.chunks == [body] and len(head) < _MAX_KNOWN_HEAD_BYTES:
            if len(self._known_heads) >= _MAX_KNOWN_HEADS:
                self._known_heads.clear()
            self._known_heads[head] = exchange.scope, len(body)

    def _decline_upgrade(self) -> None:
        """The parser takes the offer as accepted, so it reads the head again without. Java's client offers HTTP/2."""
        kept = [b"%s: %s\r\n" % header for header in self._headers if header[0] != b"upgrade"]
        if len(kept) < len(self._headers):
            self._declined_upgrade = b"%s %s HTTP/1.1\r\n%s\r\n" % (
                self._parser.get_method(),
                self._target,
                b"".join(kept),
            )

    def _reject(self, status: int) -> None:
        if not self._queue or not self._queue[0].is_started:
            self.transport.write(_bare_response(status))
        self.transport.close()


class _Exchange:
    is_complete = is_started = is_answered = False
    unread = 0
    _is_read = _is_chunked = _was_continued = False

    def __init__(self, connection: Connection, scope: Scope, may_chunk: bool, keeps_alive: bool) -> None:
        self.scope = scope
        self.keeps_alive = keeps_alive and may_chunk
        self.chunks: list[bytes] = []
        self._connection = connection
        self._may_chunk = may_chunk
        self._head = b""

    async def receive(self) -> Event:
        connection = self._connection
        while not connection.is_lost and not self.is_answered:
            if self.chunks or (self.is_complete and not self._is_read):
                body, self._is_read = b"".join(self.chunks), self.is_complete
                self.chunks, self.unread = [], 0
                return {"type": "http.request", "body": body, "more_body": not self.is_complete}
            if not self.is_started and self._awaits_continue():
                self._was_continued = True
                connection.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            await connection.news()
        return _DISCONNECT

    async def send(self, event: Event) -> None:
        connection = self._connection
        if not self.is_started:
            return self._start(event["status"], event["headers"])
        if connection.writable:
            await asyncio.shield(connection.writable)
        body, is_last = event.get("body", b""), not event.get("more_body")
        head, self._head, self.is_answered = self._head, b"", is_last
        if connection.transport.is_closing():
            return None
        if self.scope["method"] == "HEAD":
            connection.transport.write(head)
        elif self._is_chunked:
            parts = [head, b"%x\r\n" % len(body), body, b"\r\n"] if body else [head]
            connection.transport.writelines([*parts, b"0\r\n\r\n"] if is_last else parts)
        elif len(body) < _JOIN_BYTES:
            connection.transport.write(head + body)
        else:
            connection.transport.writelines((head, body))
        return None

    def _start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        head, has_length = _head(status, *headers)
        if not has_length and self._may_chunk:
            self._is_chunked = True
            head += b"transfer-encoding: chunked\r\n"
        if not self.is_complete and self._awaits_continue():
            # Its body will not come, and the next request would be taken for it.
            self.keeps_alive = False
        self._head, self.is_started = head + (b"\r\n" if self.keeps_alive else b"connection: close\r\n\r\n"), True

    def _awaits_continue(self) -> bool:
        if self.is_complete or self._was_continued:
            return False
        return any(name == b"expect" and value.lower() == b"100-continue" for name, value in self.scope["headers"])


@lru_cache(maxsize=1024)
def _head(status: int, *headers: tuple[bytes, bytes]) -> tuple[bytes, bool]:
    """With whether it gives a length."""
    lines = b"".join(b"%s: %s\r\n" % header for header in headers)
    if not lines.count(b"\n") == lines.count(b"\r") == len(headers):
        raise ValueError("a response header holds a line break")
    return (_STATUS_LINES.get(status) or b"HTTP/1.1 %d \r\n" % status) + lines, b"content-length" in dict(headers)


def _bare_response(status: int) -> bytes:
    return _STATUS_LINES[status] + b"content-length: 0\r\nconnection: close\r\n\r\n"
