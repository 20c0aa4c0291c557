"""The stdio front. Each message says which era it belongs to, so a probe fixes nothing."""

import asyncio
import codecs
import logging

from shims.core import ONLY_CALLER, Shim
from shims.front.lines import Lines
from shims.protocol import errors, jsonrpc, names
from shims.protocol.errors import ProtocolError
from shims.protocol.request import is_modern
from shims.sessions.legacy import LegacySession
from shims.sessions.session import Session
from shims.upstream import Message, RequestId
from shims.upstream.transport import encode

logger = logging.getLogger(__name__)

_HANDOVER_SECONDS = 3


class StdioFront:
    is_listening = True

    def __init__(self, shim: Shim) -> None:
        self.lines = Lines(shim.settings.limits, self._read)
        self._shim = shim
        self._requests: dict[RequestId, asyncio.Task[None]] = {}
        self._legacy: LegacySession | None = None
        self._only_probed = True
        self._dropping = False

    def deliver(self, message: Message, origin: RequestId | None = None) -> None:
        if "id" not in message and self.lines.is_backed_up:
            if not self._dropping:
                logger.warning("the client is not reading, so notifications are dropped (--max-buffer-bytes)")
            self._dropping = True
        else:
            self._dropping = False
            self.lines.write(encode(message) + b"\n")

    def fail(self, request_id: RequestId | None, error: ProtocolError) -> None:
        self.deliver(error.response(request_id))

    def session_closed(self) -> None:
        self._legacy = None

    async def finish(self) -> None:
        if self._requests:
            await asyncio.wait(self._requests.values(), timeout=1)
        await self.lines.flush()

    def _read(self, line: bytes | None) -> None:
        limits = self._shim.settings.limits
        if line is None:
            return self.fail(None, jsonrpc.too_large(limits.max_message_bytes))
        try:
            values = jsonrpc.read_frame(line.removeprefix(codecs.BOM_UTF8), limits.max_nesting) if line.strip() else []
        except ProtocolError as error:
            return self.fail(None, error)
        for value in values:
            try:
                self._dispatch(jsonrpc.checked(value))
            except ProtocolError as error:
                self.fail(jsonrpc.id_of(value), error)
        return None

    def _dispatch(self, message: Message) -> None:
        method = message.get("method")
        if not jsonrpc.is_request(message):
            cancelled = jsonrpc.id_of(message.get("params"), "requestId") if method == names.CANCELLED else None
            if cancelled is not None and cancelled in self._requests:
                self._requests.pop(cancelled).cancel()
            elif self._legacy and not is_modern(message):
                self._legacy.send(message)
        elif is_modern(message) or not (self._legacy or method in ("initialize", "ping")):
            if message["id"] in self._requests:
                raise ProtocolError(errors.INVALID_REQUEST, "Invalid request: this id belongs to a request in progress")
            self._only_probed &= method == "server/discover"
            self._requests[message["id"]] = asyncio.create_task(self._serve(message))
        elif self._legacy:
            self._legacy.send(message)
        elif method == "ping":
            self.deliver(jsonrpc.response(message["id"], {}))
        else:
            self._start_legacy(message)

    def _start_legacy(self, initialize: Message) -> None:
        self._legacy = self._shim.legacy_session(self, ONLY_CALLER)
        self._shim.seats.occupants.add(self._legacy)
        self._legacy.before_connecting = self._end_probe
        self._legacy.send(initialize)

    async def _end_probe(self) -> None:
        """A client that probed and fell back needs one process. Two could fight over a port or a lock file."""
        if self._requests and self._only_probed:
            await asyncio.wait(self._requests.values(), timeout=_HANDOVER_SECONDS)
        for session in list(self._shim.seats.occupants):
            if isinstance(session, Session) and self._only_probed and session.idle_since is not None:
                session.close()
                if session.link.transport:
                    await session.link.transport.close()

    async def _serve(self, message: Message) -> None:
        request_id = message["id"]
        outcome = await self._shim.serve_modern(message, ONLY_CALLER, self.deliver)
        if self._requests.get(request_id) is asyncio.current_task():
            del self._requests[request_id]
            self.deliver(
                outcome.response(request_id)
                if isinstance(outcome, ProtocolError)
                else jsonrpc.response(request_id, outcome)
            )
