"""Opening connections to the server: a spare process, and backing off from one that keeps crashing."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any

from shims.upstream import Command, Endpoint, Message, Receiver, RequestId, Transport, TransportError

logger = logging.getLogger(__name__)

_FREE_CRASHES = 2
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 5
_FORGET_SECONDS = 60
_AT_ONCE_SECONDS = 10
_MAX_EARLY_MESSAGES = 100


class Launcher:
    def __init__(self, endpoint: Endpoint, *, keep_spare: bool) -> None:
        self.endpoint = endpoint
        self.unusable: asyncio.Future[TransportError] = asyncio.get_running_loop().create_future()
        """Resolved if the command exits at once, without ever having answered."""
        self.has_answered = False
        self._keep_spare = keep_spare and isinstance(endpoint, Command)
        self._spares: list[_Spare] = []
        self._started = self._last_crash = time.monotonic()
        self._crashes = 0
        self._background: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        """Start the first process, so that a wrong command or URL shows now. Raises `TransportError`."""
        self._spares.append(_Spare(self, is_first=True))
        await self._spares[0].connecting
        if self._keep_spare:
            self._spares.append(_Spare(self))

    async def connect(self, receiver: Receiver) -> Transport:
        while self._spares:
            if transport := await self._spares.pop(0).hand_to(receiver):
                return transport
        if self._crashes > _FREE_CRASHES:
            backoff = min(_FIRST_BACKOFF_SECONDS * 2 ** min(self._crashes - _FREE_CRASHES - 1, 8), _MAX_BACKOFF_SECONDS)
            await asyncio.sleep(self._last_crash + backoff - time.monotonic())
        return await self.endpoint.connect(receiver)

    def handshake_done(self) -> None:
        """The next spare waits until now, so that it does not slow the start that somebody is waiting for."""
        self.has_answered = True
        if self._keep_spare and not self._spares and self._crashes <= _FREE_CRASHES:
            self._spares.append(_Spare(self))

    def call_done(self) -> None:
        self._crashes = 0

    def crashed(self, error: TransportError) -> None:
        now = time.monotonic()
        self._crashes = 1 if now - self._last_crash > _FORGET_SECONDS else self._crashes + 1
        self._last_crash = now
        at_once = now - self._started < _AT_ONCE_SECONDS and isinstance(self.endpoint, Command)
        if self.has_answered or not at_once:
            logger.warning("%s", error)
        elif not self.unusable.done():
            self.unusable.set_result(error)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something short that `close` should wait for."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def close(self) -> None:
        self._keep_spare = False
        while self._spares:
            self.in_background(self._spares.pop().close())
        while self._background:
            await asyncio.wait(self._background)


class _Spare:
    """A process that has had no message yet, because `initialize` is built from the request that takes it."""

    def __init__(self, launcher: Launcher, *, is_first: bool = False) -> None:
        self._launcher = launcher
        self._is_first = is_first
        self._receiver: Receiver | None = None
        self._early: list[Message] = []
        self._gone = False
        self.connecting = asyncio.create_task(launcher.endpoint.connect(self))

    async def hand_to(self, receiver: Receiver) -> Transport | None:
        try:
            transport = await asyncio.shield(self.connecting)
        except TransportError:
            return None
        except asyncio.CancelledError:
            self._launcher.in_background(self.close())
            raise
        if self._gone:
            return None
        self._receiver = receiver
        for message in self._early:
            asyncio.get_running_loop().call_soon(receiver.received, message, None)
        return transport

    async def close(self) -> None:
        await asyncio.wait([self.connecting])
        if not self.connecting.exception():
            await self.connecting.result().close()

    def received(self, message: Message, origin: RequestId | None) -> None:
        if self._receiver:
            self._receiver.received(message, origin)
        elif len(self._early) < _MAX_EARLY_MESSAGES:
            self._early.append(message)

    def failed(self, request_id: RequestId, error: TransportError) -> None:
        if self._receiver:
            self._receiver.failed(request_id, error)

    def closed(self, error: TransportError) -> None:
        self._gone = True
        if self._receiver:
            self._receiver.closed(error)
        elif self._is_first:
            self._launcher.crashed(error)
        else:
            logger.warning("a spare process ended: %s. If only one can run, pass --single-client.", error)
