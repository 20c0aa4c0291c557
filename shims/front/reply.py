"""The response to one HTTP request: plain JSON if the first message is the last, and otherwise an event stream."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

from shims.asgi import JSON_TYPE, Headers, Receive, Send, respond_json
from shims.caller import Caller
from shims.countdown import Countdown
from shims.protocol.errors import ProtocolError
from shims.upstream import Message, RequestId
from shims.upstream.transport import encode

logger = logging.getLogger(__name__)

KEEP_ALIVE_SECONDS = 15
WATCH_AFTER_SECONDS = 0.04
_STALLED_SECONDS = 30
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


async def respond_error(send: Send, error: ProtocolError, request_id: RequestId | None = None) -> None:
    retry_after = "1" if error.status == 503 else error.retry_after
    headers = [(b"retry-after", retry_after.encode("latin-1", "replace"))] if retry_after else []
    if error.challenge:
        headers.append((b"www-authenticate", error.challenge.encode("latin-1", "replace")))
    await respond_json(send, error.status, error.response(request_id), headers)


class Reply:
    """The status line waits for the first message, because some errors have a status of their own.

    Most calls end within a moment, so the tasks that watch the connection and write the stream start only on demand.
    """

    headers: Headers = ()
    is_gone = False
    _buffered = 0
    _ended = False
    _is_watching = True
    _writer: asyncio.Task[None] | None = None
    _watcher: asyncio.Task[None] | None = None

    def __init__(
        self,
        receive: Receive,
        send: Send,
        max_buffer_bytes: int,
        watch_after: Countdown,
        hung_up: Callable[[], object],
        caller: Caller | None,
    ) -> None:
        self._receive = receive
        self._send = send
        self._max_buffer_bytes = max_buffer_bytes
        self._hung_up = hung_up
        self._expires = caller.expires if caller else None
        self._watch_after = watch_after
        watch_after.start(self._start_watching)

    @property
    def has_expired(self) -> bool:
        """Its token has. A call that was admitted still gets its result, and nothing else."""
        return self._expires is not None and time.time() >= self._expires

    def push(self, message: Message) -> None:
        if "method" in message and self.has_expired:
            return
        if self._buffered > self._max_buffer_bytes and not self.is_gone:
            logger.warning("a client is not reading, so its stream is closed (--max-buffer-bytes)")
            self._give_up()
        self._write(b"event: message\ndata: %s\n\n" % encode(message))

    def open(self) -> None:
        self._write(b":\n\n")

    async def finish(self, request_id: RequestId | None, outcome: Message | ProtocolError | None) -> None:
        """`outcome` is the last message, or None if there is none."""
        self._stop_watching()
        if self.is_gone:
            return
        if not self._writer and isinstance(outcome, ProtocolError):
            await respond_error(self._send, outcome, request_id)
        elif not self._writer and outcome:
            body = encode(outcome)
            headers = [JSON_TYPE, (b"content-length", b"%d" % len(body)), *self.headers]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            await self._send({"type": "http.response.body", "body": body})
        else:
            self._ended = True
            message = outcome.response(request_id) if isinstance(outcome, ProtocolError) else outcome
            self._write(b"event: message\ndata: %s\n\n" % encode(message) if message else b"")
            await self._wait_until_written()

    def _stop_watching(self) -> None:
        self._is_watching = False
        self._watch_after.stop(self._start_watching)
        if self._watcher:
            self._timer.cancel()
            self._watcher.cancel()

    def close(self) -> None:
        self.is_gone = True
        if self._is_watching:
            self._stop_watching()
        if self._writer:
            self._writer.cancel()

    def _write(self, event: bytes) -> None:
        if self.is_gone:
            return
        if not self._writer:
            self._events: deque[bytes] = deque()
            self._more = asyncio.Event()
            self._writer = asyncio.create_task(self._stream())
        self._events.append(event)
        self._buffered += len(event)
        self._more.set()

    async def _stream(self) -> None:
        await self._send({"type": "http.response.start", "status": 200, "headers": [*_STREAM_HEADERS, *self.headers]})
        while self._events or not self._ended:
            if self._events:
                event = self._events.popleft()
                await self._send({"type": "http.response.body", "body": event, "more_body": True})
                self._buffered -= len(event)
            else:
                self._more.clear()
                await self._more.wait()
        await self._send({"type": "http.response.body"})

    async def _wait_until_written(self) -> None:
        assert self._writer
        before = None
        while not self._writer.done() and before != self._buffered:
            before = self._buffered
            await asyncio.wait([self._writer], timeout=_STALLED_SECONDS)

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())
        self._timer = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, self._keep_alive)

    def _keep_alive(self) -> None:
        if not self._buffered:
            self.open()
        self._timer = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, self._keep_alive)

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._give_up()

    def _give_up(self) -> None:
        self.close()
        if self._writer:
            self._events.clear()
        self._hung_up()
