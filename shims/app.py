"""The HTTP front with all its middleware, for `migrate shim --port` or for mounting in another service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from shims.asgi import App, Receive, Scope, Send, respond_json
from shims.core import Shim
from shims.deployment import Deployment
from shims.front.http import HttpFront
from shims.front.origins import OriginGuard
from shims.identity import Identity
from shims.settings import Settings
from shims.upstream import Command, Endpoint, TransportError, Url


class ShimApp:
    """An ASGI app that serves `/mcp`, `/healthz` and `/metrics`.

    Served on its own, it follows the server's lifespan. A mounted app gets no lifespan events, so the service must
    enter `running()` in its own.
    """

    def __init__(self, upstream: Endpoint, settings: Settings, deployment: Deployment) -> None:
        self._upstream = upstream
        self._settings = settings
        self._deployment = deployment
        self._app: App | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Starts the server, or raises `TransportError`. On leaving, drains calls and ends every session."""
        shim = Shim(self._upstream, self._settings, self._deployment)
        async with self.serving(shim):
            yield
            await shim.drain()

    @asynccontextmanager
    async def serving(self, shim: Shim) -> AsyncIterator[None]:
        async with shim.running():
            sweeper = asyncio.create_task(shim.seats.close_idle_sessions())
            self._app = OriginGuard(self._deployment.wrap(HttpFront(shim), shim.gauges), self._settings)
            try:
                yield
            finally:
                sweeper.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._app:
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await respond_json(send, 503, {"error": "The shim has not been started: enter running() in the lifespan"})
        elif scope["type"] == "lifespan":
            await self._follow_lifespan(receive, send)

    async def _follow_lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(self.running())
            except TransportError as error:
                return await send({"type": "lifespan.startup.failed", "message": str(error)})
            await send({"type": "lifespan.startup.complete"})
            await receive()
        return await send({"type": "lifespan.shutdown.complete"})


def create_app(upstream: Endpoint, settings: Settings | None = None, identity: Identity | None = None) -> ShimApp:
    """An ASGI app that makes a Legacy server Dual-era. `upstream` is a `Command` or a `Url`."""
    settings = settings or Settings()
    if isinstance(upstream, Command | Url):
        upstream = replace(upstream, max_message_bytes=settings.limits.max_message_bytes)
    return ShimApp(upstream, settings, Deployment(upstream, identity))
