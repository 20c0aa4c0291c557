"""Opening and closing connections to the server: a spare process, and backing off from one that keeps crashing."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from shims.protocol import capabilities
from shims.protocol.jsonrpc import member
from shims.settings import Settings
from shims.upstream import Command, Endpoint, Message, Receiver, RequestId, Transport, TransportError, Url

logger = logging.getLogger(__name__)

_FREE_CRASHES = 2
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 5
_FORGET_SECONDS = 60
_AT_ONCE_SECONDS = 10
_MAX_EARLY_MESSAGES = 100


class Launcher:
    def __init__(self, endpoint: Endpoint, settings: Settings, *, needs_callers_env: bool) -> None:
        self.endpoint = endpoint
        self.unusable: asyncio.Future[TransportError] = asyncio.get_running_loop().create_future()
        """Resolved if the command exits at once, without ever having answered."""
        self.has_answered = False
        self.hello: Message = {}
        """The latest result of `initialize`."""
        self.is_suspect = False
        """Something has gone wrong since the server last answered, so it may not start again."""
        self.cannot_start = False
        """The latest attempt failed."""
        self.is_modern_only = False
        """It refused `initialize` as only a Modern server would."""
        self.is_closing = False
        self.endings = 0
        """How many sessions have ended on a server whose tasks suffer from that."""
        self.needs_callers_env = needs_callers_env
        """The server runs on each caller's own credential, so that its failures say nothing about other callers."""
        self._settings = settings
        self._keep_spare = settings.stateless and settings.spare and not settings.single_client
        self._keep_spare &= isinstance(endpoint, Command) and not needs_callers_env
        self._spares: list[_Spare] = []
        self._first: Transport | None = None
        self._started = self._last_crash = time.monotonic()
        self._crashes = 0
        self._background: set[asyncio.Task[None]] = set()
        self._leaving: dict[asyncio.Task[None], tuple[Transport, str | None]] = {}
        self._trial: tuple[asyncio.Future[None], str] | None = None

    async def start(self, *, is_replica: bool) -> None:
        """Start the first process, so that a wrong command or URL shows now. Raises `TransportError`."""
        self._spares.append(first := _Spare(self))
        self._first = await first.connecting
        # What a process loads at its start goes stale while it waits, at once if other replicas take calls.
        if self.needs_callers_env or (is_replica and not self._settings.stateless):
            self._first, self.is_suspect = None, self.is_suspect or isinstance(self.endpoint, Command)
            self._discard_spares()
        elif self._keep_spare:
            self._spares.append(_Spare(self))
        elif not self._settings.single_client:
            asyncio.get_running_loop().call_later(_AT_ONCE_SECONDS, self._discard_spares)

    async def connect(self, receiver: Receiver, env: Mapping[str, str], lineage: str | None) -> Transport:
        """Earlier processes of the same lineage exit first: they may hold a lock, or have something to save."""
        await self._wait_for_earlier(lineage)
        if self._leaving and self._has_fragile_tasks:
            await asyncio.wait(self._leaving)
        while len(self._leaving) > self._settings.limits.max_sessions:
            await asyncio.wait(self._leaving, return_when=asyncio.FIRST_COMPLETED)
        while self._spares and not env:
            if transport := await self._spares.pop(0).hand_to(receiver):
                return transport
        if self._crashes > _FREE_CRASHES:
            backoff = min(_FIRST_BACKOFF_SECONDS * 2 ** min(self._crashes - _FREE_CRASHES - 1, 8), _MAX_BACKOFF_SECONDS)
            await asyncio.sleep(self._last_crash + backoff - time.monotonic())
        endpoint = self.endpoint
        if env and isinstance(endpoint, Command):
            endpoint = replace(endpoint, env={**endpoint.env, **env})
        try:
            return await endpoint.connect(receiver)
        except TransportError:
            self.is_suspect = self.cannot_start = True
            raise

    @asynccontextmanager
    async def alone_in(self, lineage: str) -> AsyncIterator[None]:
        """Around the life of a trial process, which the lineage's next one must wait for."""
        await self._wait_for_earlier(lineage)
        self._trial = trial = asyncio.get_running_loop().create_future(), lineage
        try:
            yield
        finally:
            self._trial = None
            trial[0].set_result(None)

    def retire(self, transport: Transport, lineage: str | None, *, has_memory: bool) -> None:
        """Close a connection in the background. A server that may have something to save gets time for that."""
        grace = self._settings.limits.drain_timeout if has_memory or self.is_closing else None
        self.endings += self._has_fragile_tasks
        task = self.in_background(transport.close(grace))
        self._leaving[task] = transport, lineage
        task.add_done_callback(self._leaving.pop)

    def hurry(self) -> None:
        for transport, _ in self._leaving.values():
            self.in_background(transport.close(0))

    def handshake_done(self, hello: Message) -> None:
        """The next spare waits until now, so that it does not slow the start that somebody is waiting for."""
        self.has_answered, self.hello = True, hello
        self.is_suspect = self.cannot_start = False
        if self._keep_spare and not self._spares and self._crashes <= _FREE_CRASHES:
            self._spares.append(_Spare(self))

    def call_done(self) -> None:
        self._crashes = 0

    def failed(self, *, at_start: bool = False) -> None:
        """A handshake or a request got no answer."""
        if not self.needs_callers_env:
            self.is_suspect = True
            self.cannot_start |= at_start

    def crashed(self, transport: Transport | None, error: TransportError) -> None:
        now = time.monotonic()
        self.failed()
        if not self.needs_callers_env:
            self._crashes = 1 if now - self._last_crash > _FORGET_SECONDS else self._crashes + 1
            self._last_crash = now
        at_once = now - self._started < _AT_ONCE_SECONDS and isinstance(self.endpoint, Command)
        if self.has_answered or not at_once or transport is not self._first:
            logger.warning("%s", error)
        elif not self.unusable.done():
            self.unusable.set_result(error)

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something short that `close` should wait for."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def close(self) -> None:
        self._keep_spare = False
        self._discard_spares()
        while self._background:
            await asyncio.wait(self._background)

    @property
    def _has_fragile_tasks(self) -> bool:
        """On HTTP, mcp 1.x starts no task in any session once one has ended, until another begins."""
        return isinstance(self.endpoint, Url) and capabilities.runs_tasks(member(self.hello, "capabilities"))

    async def _wait_for_earlier(self, lineage: str | None) -> None:
        if self._trial and self._trial[1] == lineage:
            await asyncio.wait([self._trial[0]])
        while earlier := [task for task, (_, whose) in self._leaving.items() if lineage and whose == lineage]:
            await asyncio.wait(earlier)

    def _discard_spares(self) -> None:
        while self._spares:
            self.in_background(self._spares.pop().close())


class _Spare:
    """A process that has had no message yet, because `initialize` is built from the request that takes it."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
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
            self._launcher.retire(self.connecting.result(), None, has_memory=False)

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
        else:
            self.connecting.add_done_callback(lambda connected: self._launcher.crashed(connected.result(), error))
