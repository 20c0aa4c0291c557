"""The stdio front. Each message says which era it belongs to, so a probe fixes nothing."""

import asyncio
import logging

from shims.caller import ONLY_CALLER
from shims.core import Shim
from shims.front.direct import Direct
from shims.front.lines import ENDS_BYTES, Lines, Oversized
from shims.protocol import errors, jsonrpc, names
from shims.protocol.errors import ProtocolError
from shims.protocol.request import is_modern
from shims.sessions.legacy import LegacySession
from shims.upstream import Command, Message, RequestId, TransportError
from shims.upstream.messages import id_in
from shims.upstream.transport import encode

logger = logging.getLogger(__name__)


class StdioFront:
    is_listening = True
    can_start_over = False

    def __init__(self, shim: Shim) -> None:
        self.lines = Lines(shim.settings.limits, self._read)
        self.server_exit: asyncio.Future[TransportError] = asyncio.get_running_loop().create_future()
        """Resolved when a Legacy client's process ends. Its host knows what to do about a server that exits."""
        self._shim = shim
        self._requests: dict[RequestId, asyncio.Task[None]] = {}
        self._legacy: LegacySession | None = None
        self._direct: Direct | None = None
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

    def session_closed(self, crash: TransportError | None) -> None:
        self._legacy = None
        if crash and self._only_probed and not self.server_exit.done():
            self.server_exit.set_result(crash)

    async def finish(self) -> None:
        if self._requests:
            await asyncio.wait(self._requests.values(), timeout=1)
        if self._direct:
            await self._direct.close()
        await self.lines.flush()

    def _read(self, line: bytes | Oversized) -> None:
        limits = self._shim.settings.limits
        if isinstance(line, Oversized):
            return self._refuse(line.head, line.tail, jsonrpc.too_large(limits.max_message_bytes))
        try:
            values = jsonrpc.read_frame(line, limits.max_nesting) if not line.isspace() else []
        except ProtocolError as error:
            return self._refuse(line[:ENDS_BYTES], line[-ENDS_BYTES:], error)
        for value in values:
            try:
                self._dispatch(jsonrpc.checked(value))
            except ProtocolError as error:
                self.fail(jsonrpc.id_of(value), error)
        return None

    def _refuse(self, head: bytes, tail: bytes, error: ProtocolError) -> None:
        """Without its id, the client would go on waiting. The id of an answer is the server's, and names no request."""
        self.fail(id_in(head, tail) if b'"method"' in head + tail else None, error)

    def _dispatch(self, message: Message) -> None:
        method = message.get("method")
        if self._direct:
            self._direct.send(message)
        elif not jsonrpc.is_request(message):
            cancelled = jsonrpc.id_of(message.get("params"), "requestId") if method == names.CANCELLED else None
            if cancelled is not None and cancelled in self._requests:
                self._requests.pop(cancelled).cancel()
            elif self._legacy and not is_modern(message):
                self._legacy.send(message, ONLY_CALLER)
        elif is_modern(message) or not (self._legacy or method in ("initialize", "ping")):
            if message["id"] in self._requests:
                raise ProtocolError(errors.INVALID_REQUEST, "Invalid request: this id belongs to a request in progress")
            self._only_probed &= method == "server/discover"
            self._requests[message["id"]] = asyncio.create_task(self._serve(message))
        elif self._legacy:
            self._legacy.send(message, ONLY_CALLER)
        elif method == "ping":
            self.deliver(jsonrpc.response(message["id"], {}))
        else:
            self._start_legacy(message)

    def _start_legacy(self, initialize: Message) -> None:
        self._legacy = self._shim.legacy_session(self, ONLY_CALLER)
        self._shim.seats.occupants.add(self._legacy)
        self._legacy.send(initialize, ONLY_CALLER)

    async def _serve(self, message: Message) -> None:
        request_id = message["id"]
        outcome = await self._shim.serve_modern(message, ONLY_CALLER, self.deliver)
        if self._requests.get(request_id) is not asyncio.current_task():
            return
        del self._requests[request_id]
        launcher = self._shim.launcher
        if not isinstance(outcome, ProtocolError):
            self.deliver(jsonrpc.response(request_id, outcome))
        elif launcher.is_modern_only and isinstance(launcher.endpoint, Command):
            self._direct = self._direct or Direct(launcher.endpoint, self.deliver)
            self._direct.send(message)
        else:
            self.deliver(outcome.response(request_id))
