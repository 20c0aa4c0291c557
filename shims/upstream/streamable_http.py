"""The Streamable HTTP transport, which falls back to HTTP+SSE when `initialize` is refused."""

import asyncio
import logging
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientResponse
from yarl import URL

from shims.upstream import http_sse, lost_sessions
from shims.upstream.http_client import HttpClient, checked_headers, media_type
from shims.upstream.messages import Unreadable, parse
from shims.upstream.network import Disconnected
from shims.upstream.sse import EventParser
from shims.upstream.transport import (
    Message,
    Receiver,
    Refused,
    RequestId,
    SessionLost,
    TransportError,
    encode,
)
from shims.upstream.unanswered import Unanswered

logger = logging.getLogger(__name__)

_EVENTS = "text/event-stream"
_POST = {"accept": f"application/json, {_EVENTS}", "content-type": "application/json"}
_GET = {"accept": _EVENTS}
_PING = encode({"jsonrpc": "2.0", "id": "mcp-modernize/ping", "method": "ping"})

_ACCEPT_SECONDS = 2
"""How long a notification that the server has not acknowledged holds up later messages."""
_OPEN_SECONDS = 0.5
"""How long the handshake waits for the GET stream. Some servers send no headers before their first event."""
_FALLBACK_SECONDS = 5
_CLOSE_SECONDS = 2
_RECONNECT_SECONDS = 0.1
_MAX_RECONNECT_SECONDS = 10
_ATTEMPTS = 5


@dataclass(slots=True)
class _Request:
    id: RequestId
    method: str
    answered: bool = False
    linger: asyncio.TimerHandle | None = None


class StreamableHttpTransport:
    def __init__(self, url: str, headers: Mapping[str, str], max_message_bytes: int, receiver: Receiver) -> None:
        self._configured = checked_headers(headers)
        self._limit = max_message_bytes
        self._receiver = receiver
        self._unanswered = Unanswered(receiver)
        """Requests whose replies are due on the GET stream."""
        self._client = HttpClient(url, max_message_bytes)
        self._session: dict[str, str] = {}
        """The session id and the negotiated version, as headers."""
        self._credentials: dict[str, str] = {}
        """The latest message's own headers, for the GET and DELETE requests that belong to no message."""
        self._post_url: URL | None = None
        """Set once the server turns out to speak HTTP+SSE."""
        self._requests: dict[RequestId, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._accepted = asyncio.Event()
        """Set when the server has taken the latest notification or response."""
        self._accepted.set()
        self._waiting_bytes = 0
        self._lost: TransportError | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def holds_state(self) -> bool:
        return "mcp-session-id" in self._session or bool(self._post_url) or self._client.has_cookies

    def send(self, message: Message, headers: Mapping[str, str] | None = None) -> None:
        if self._closing:
            raise TransportError("the connection to the HTTP server is closed")
        if self._waiting_bytes > self._limit:
            raise TransportError("the HTTP server is not accepting messages")
        body = encode(message)
        extra = checked_headers(headers) if headers else {}
        if extra:
            self._credentials = {name: value for name, value in extra.items() if not name.startswith("mcp-")}
        turn = self._accepted
        if "method" in message and "id" in message:
            request = _Request(message["id"], message["method"])
            self._requests[request.id] = self._spawn(self._request(request, body, extra, turn))
        else:
            self._unanswered.sent(message)
            self._accepted = asyncio.Event()
            self._spawn(self._notify(message.get("method"), body, extra, turn, self._accepted))

    def abandon(self, request_id: RequestId) -> None:
        self._unanswered.forget(request_id)
        if task := self._requests.pop(request_id, None):
            task.cancel()

    async def close(self, grace: float | None = None) -> None:
        await asyncio.shield(self._end())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        # Requests in flight go first, so that each learns whether it was refused and can be sent again.
        if self._lost and not self._requests:
            self._report(self._lost)

    def _report(self, error: TransportError) -> None:
        if not self._closing:
            self._lost = error
            self._end()
            self._receiver.closed(error)

    def _headers(self, kind: Mapping[str, str], extra: Mapping[str, str]) -> dict[str, str]:
        return {**self._configured, **kind, **self._session, **(extra or self._credentials)}

    async def _wait_for(self, turn: asyncio.Event, size: int) -> None:
        self._waiting_bytes += size
        try:
            await turn.wait()
        finally:
            self._waiting_bytes -= size

    async def _notify(
        self, method: str | None, body: bytes, extra: Mapping[str, str], turn: asyncio.Event, accepted: asyncio.Event
    ) -> None:
        await self._wait_for(turn, len(body))
        if method == "notifications/initialized" and not self._post_url:
            # Servers ask for roots as soon as they are initialized, and drop the question if no stream is open.
            opened = asyncio.Event()
            self._spawn(self._listen(opened))
            with suppress(TimeoutError):
                await asyncio.wait_for(opened.wait(), _OPEN_SECONDS)
        impatience = asyncio.get_running_loop().call_later(_ACCEPT_SECONDS, accepted.set)
        try:
            await self._post(None, body, extra)
        except TransportError as error:
            logger.warning("could not deliver %s: %s", method or "an answer", error)
        finally:
            impatience.cancel()
            accepted.set()

    async def _request(self, request: _Request, body: bytes, extra: Mapping[str, str], turn: asyncio.Event) -> None:
        try:
            if not turn.is_set() or self._waiting_bytes:
                await self._wait_for(turn, len(body))
            try:
                await self._post(request, body, extra)
            except Refused as refusal:
                is_answer = refusal.body and refusal.body.get("id") == request.id
                if (
                    request.method != "initialize"
                    or refusal.status not in (400, 404, 405)
                    or self._post_url
                    or is_answer
                ):
                    raise
                await self._fall_back(refusal)
                await self._post(request, body, extra)
        except TransportError as error:
            self._unanswered.forget(request.id)
            if not self._closing and not request.answered:
                self._fail(request.id, error)
        finally:
            if request.linger:
                request.linger.cancel()
            if self._requests.get(request.id) is asyncio.current_task():
                del self._requests[request.id]

    def _fail(self, request_id: RequestId, error: TransportError) -> None:
        """The server's own error is a response, unless the status asks the client for credentials or patience."""
        if type(error) is Refused and error.body and error.status not in (401, 403, 429):
            self._receiver.received({"jsonrpc": "2.0", "id": request_id, "error": error.body["error"]}, request_id)
        else:
            self._receiver.failed(request_id, error)

    async def _post(self, request: _Request | None, body: bytes, extra: Mapping[str, str]) -> None:
        if request and self._post_url:
            self._unanswered.expect(request.id)
        elif request and request.method == "initialize":
            # A handshake that was refused may have left a session id, under which a second is refused too.
            self._session.clear()
        parser = None
        try:
            async with self._client.exchange("POST", self._headers(_POST, extra), body, self._post_url) as response:
                if not response.ok:
                    raise await self._classify(await self._client.refusal(response), request, extra)
                self._client.settle(response)
                if request and request.method == "initialize" and "mcp-session-id" in response.headers:
                    self._session["mcp-session-id"] = response.headers["mcp-session-id"]
                if request and not self._post_url and media_type(response) == _EVENTS:
                    parser = EventParser(self._limit)
                    await self._read_events(response, parser, request)
                else:
                    self._deliver(await self._client.read(response), request)
        except Disconnected:
            if not parser or not parser.last_event_id:
                raise
        # After a 202, as on HTTP+SSE, the response comes on the GET stream.
        if not request or request.answered or self._post_url or response.status == 202:
            return
        if not parser or not parser.last_event_id:
            kind = media_type(response) or "no content type"
            raise TransportError(f"the HTTP server ended its reply ({kind}) without a JSON-RPC response")
        await self._resume(request, parser)

    async def _classify(self, refusal: Refused, request: _Request | None, extra: Mapping[str, str]) -> Refused:
        if not (self._post_url or "mcp-session-id" in self._session):
            return refusal
        if lost_sessions.is_certain(refusal, request.id if request else None) or (
            request
            and lost_sessions.is_possible(refusal, with_callers_credentials=bool(self._credentials))
            and await self._refuses_ping_alike(refusal, extra)
        ):
            self._lost = SessionLost("the HTTP server no longer knows the session", refusal.status, None, refusal.body)
            return self._lost
        return refusal

    async def _refuses_ping_alike(self, refusal: Refused, extra: Mapping[str, str]) -> bool:
        with suppress(TimeoutError, TransportError):
            async with (
                asyncio.timeout(_ACCEPT_SECONDS),
                self._client.exchange("POST", self._headers(_POST, extra), _PING, self._post_url) as response,
            ):
                if response.status == refusal.status:
                    return _code(await self._client.refusal(response)) == _code(refusal)
        return False

    def _deliver(self, data: bytearray, request: _Request | None = None) -> None:
        try:
            messages = parse(data)
        except Unreadable as error:
            if request and error.is_response:
                raise
            logger.warning("%s", error)
            return self._unanswered.spoiled(error)
        for message in messages:
            if not request:
                self._unanswered.received(message)
            elif "method" not in message:
                if message.get("id") is None and "error" in message:
                    message["id"] = request.id
                if message.get("id") == request.id:
                    request.answered = True
                    if request.method == "initialize":
                        self._note_version(message)
            if not self._closing:
                self._receiver.received(message, request.id if request else None)
        return None

    def _note_version(self, response: Message) -> None:
        match response:
            case {"result": {"protocolVersion": str(version)}} if version.isascii() and version.isprintable():
                self._session["mcp-protocol-version"] = version

    async def _read_events(self, response: ClientResponse, parser: EventParser, request: _Request | None) -> None:
        while chunk := await response.content.readany():
            for event in parser.feed(chunk):
                if event.name == b"message":
                    self._deliver(event.data, request)
            if response.content.at_eof():
                return
            if request and request.answered and not request.linger:
                # Reading to the end keeps the connection for the next request, but a server need not end the stream.
                request.linger = asyncio.get_running_loop().call_later(_OPEN_SECONDS, response.close)

    async def _get(self, parser: EventParser, request: _Request | None, opened: asyncio.Event) -> None:
        headers = self._headers(_GET, {})
        if parser.last_event_id:
            headers["last-event-id"] = parser.last_event_id
        async with self._client.exchange("GET", headers) as response:
            if not response.ok:
                raise await self._client.refusal(response)
            if media_type(response) != _EVENTS:
                raise Refused("the HTTP server offers no event stream", 405)
            opened.set()
            parser.restart()
            await self._read_events(response, parser, request)

    async def _resume(self, request: _Request, parser: EventParser) -> None:
        failures = 0
        while not request.answered:
            await asyncio.sleep(_delay(parser, failures))
            opened = asyncio.Event()
            try:
                await self._get(parser, request, opened)
                failures = 0
            except (Disconnected, Refused) as error:
                failures = 0 if opened.is_set() else failures + 1
                if failures >= _ATTEMPTS or (isinstance(error, Refused) and not _is_temporary(error)):
                    # Never `SessionLost`: the request had started, and must not be sent again.
                    raise TransportError(f"the reply was cut off and could not be resumed: {error}") from None

    async def _listen(self, first_attempt: asyncio.Event) -> None:
        """Keep the GET stream open, for messages that belong to no request."""
        parser = EventParser(self._limit)
        clock = asyncio.get_running_loop().time
        opened, ever_opened, failures = first_attempt, False, 0
        while True:
            started, refusal = clock(), None
            try:
                await self._get(parser, None, opened)
            except Refused as error:
                refusal = error
            except TransportError as error:
                if not isinstance(error, Disconnected):
                    logger.warning("reopening the event stream: %s", error)
                    parser.last_event_id = None
            ever_opened |= opened.is_set()
            first_attempt.set()
            failures = 0 if opened.is_set() and clock() - started > 1 else failures + 1
            if refusal and not _is_temporary(refusal):
                # A 404 to the first GET only means that the server has no such route.
                if ever_opened and isinstance(await self._classify(refusal, None, {}), SessionLost):
                    return
                if refusal.status == 405 or (not ever_opened and (refusal.status == 404 or failures >= _ATTEMPTS)):
                    return
                parser.last_event_id = None
            await asyncio.sleep(_delay(parser, failures))
            opened = asyncio.Event()

    async def _fall_back(self, refusal: Refused) -> None:
        post_url: asyncio.Future[URL] = asyncio.get_running_loop().create_future()
        stream = self._spawn(self._follow_old_stream(post_url, refusal))
        try:
            self._post_url = await asyncio.wait_for(post_url, _FALLBACK_SECONDS)
        except TimeoutError:
            stream.cancel()
            raise refusal from None

    async def _follow_old_stream(self, post_url: asyncio.Future[URL], refusal: Refused) -> None:
        error: TransportError = Disconnected("the HTTP server closed its event stream")
        try:
            await http_sse.follow(
                self._client, EventParser(self._limit), self._headers(_GET, {}), self._deliver, post_url
            )
        except TransportError as caught:
            error = caught
        if post_url.done() and not post_url.cancelled():
            self._report(error)
        elif not post_url.done():
            no_such_transport = isinstance(error, Disconnected) or getattr(error, "status", 401) not in (401, 403)
            post_url.set_exception(refusal if no_such_transport else error)

    def _end(self) -> asyncio.Task[None]:
        if self._closing is None:
            self._closing = asyncio.create_task(self._stop())
        return self._closing

    async def _stop(self) -> None:
        try:
            with suppress(TimeoutError, TransportError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await self._accepted.wait()
                    if "mcp-session-id" in self._session and not self._lost:
                        async with self._client.exchange("DELETE", self._headers(_POST, {})):
                            pass
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self._client.close()


def _code(refusal: Refused) -> object:
    return refusal.body and refusal.body["error"].get("code")


def _is_temporary(refusal: Refused) -> bool:
    """409: the server has not yet noticed that the previous connection broke."""
    return refusal.status in (408, 409, 429) or refusal.status >= 500


def _delay(parser: EventParser, failures: int) -> float:
    backoff: float = min(_RECONNECT_SECONDS * 2 ** min(failures, 10), _MAX_RECONNECT_SECONDS)
    return max(parser.retry_seconds or 0, backoff)
