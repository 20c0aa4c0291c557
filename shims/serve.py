"""Running a front as the whole process, until a signal or the end of input."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Coroutine
from contextlib import nullcontext
from typing import Any

from shims.app import ShimApp
from shims.core import Shim
from shims.countdown import Countdown
from shims.settings import Settings
from shims.upstream import Command, Endpoint

logger = logging.getLogger(__name__)

_EXIT_AT_ONCE_SECONDS = 1
_COLLECT_AFTER_OBJECTS = 20_000
"""At Python's own threshold, a burst of requests spends a tenth of its time in collections that find nothing."""
_KEEP_ALIVE_SECONDS = 75
"""Longer than load balancers keep an idle connection, so that none sends a call on one that is closing."""


def run(serving: Coroutine[Any, Any, None]) -> None:
    """Raises `TransportError` if the server cannot be started, or exits without ever answering."""
    gc.set_threshold(_COLLECT_AFTER_OBJECTS)
    if sys.platform == "win32":
        asyncio.run(serving)
    else:
        import uvloop

        uvloop.run(serving)


async def serve_stdio(endpoint: Endpoint, settings: Settings) -> None:
    from shims.front.stdio import StdioFront

    shim, stop = Shim(endpoint, settings), _Stop()
    async with shim.running(closes_idle_sessions=settings.handles):
        front = StdioFront(shim)
        await _first(shim.launcher.unusable, stop.asked.wait(), front.lines.input_ended.wait(), front.server_exit)
        await _first(shim.drain(), stop.insisted.wait())
        is_untried = isinstance(endpoint, Command) and not shim.launcher.has_answered
        if is_untried and not stop.asked.is_set() and not front.server_exit.done():
            await asyncio.wait([shim.launcher.unusable], timeout=_EXIT_AT_ONCE_SECONDS)
        stop.close_sessions(shim)
        await front.finish()
    for failure in (shim.launcher.unusable, front.server_exit):
        if failure.done():
            raise failure.result()


async def serve_http(app: ShimApp, listener: socket.socket) -> None:
    stop = _Stop()
    async with app.serving() as shim:
        # Imported while the server starts.
        import uvicorn

        from shims.front.connection import Connection

        class KeptAlive(Connection):
            idle = Countdown(_KEEP_ALIVE_SECONDS)

        class Server(uvicorn.Server):
            capture_signals = staticmethod(nullcontext)  # type: ignore[assignment]

        config = uvicorn.Config(
            app.chain,
            http=KeptAlive,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=2,
        )
        server = Server(config)
        logging.getLogger("uvicorn.error").addFilter(_is_not_about_a_closed_stream)
        serving = asyncio.create_task(server.serve([listener]))
        host, port = listener.getsockname()[:2]
        logger.info("serving %s at http://%s:%d/mcp", app.upstream, f"[{host}]" if ":" in host else host, port)
        await _first(shim.launcher.unusable, stop.asked.wait(), serving)
        if stop.asked.is_set():
            logger.info("draining", extra=shim.gauges())
        await _first(app.drain(shim), stop.insisted.wait())
        stop.close_sessions(shim)
        server.should_exit = True
        await serving
    if shim.launcher.unusable.done():
        raise shim.launcher.unusable.result()


class _Stop:
    """The first signal drains, and a second stops waiting."""

    def __init__(self) -> None:
        self.asked, self.insisted = asyncio.Event(), asyncio.Event()
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            if sys.platform == "win32":
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._signalled))
            else:
                loop.add_signal_handler(number, self._signalled)

    def close_sessions(self, shim: Shim) -> None:
        shim.close_sessions()
        self._hurrying = asyncio.create_task(self._hurry(shim))

    async def _hurry(self, shim: Shim) -> None:
        await self.insisted.wait()
        shim.launcher.hurry()

    def _signalled(self) -> None:
        (self.insisted if self.asked.is_set() else self.asked).set()


async def _first(*waits: asyncio.Future[Any] | Coroutine[Any, Any, Any]) -> None:
    """Coroutines that lose are cancelled. Futures belong to others, and are left."""
    futures = [asyncio.ensure_future(wait) for wait in waits]
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
    for future, wait in zip(futures, waits, strict=True):
        if future is not wait:
            future.cancel()


def _is_not_about_a_closed_stream(record: logging.LogRecord) -> bool:
    """Returning early is how ASGI closes the connection of a client that does not read."""
    return "without completing response" not in str(record.msg)
