"""The HTTP front with all its middleware, for `migrate shim --port` or for mounting in another service."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from shims.asgi import App, Receive, Scope, Send, respond_json
from shims.core import Shim
from shims.front.http import HttpFront
from shims.front.monitoring import Monitoring
from shims.front.origins import OriginGuard
from shims.identity import Gate, Identity
from shims.settings import Settings
from shims.upstream import Command, Endpoint, TransportError, Url

if TYPE_CHECKING:
    from shims.replicas import Replica

_CHOOSE_A_MODE = """\
an HTTP request does not say who sent it, and a server may remember one caller's data. Say who the callers are:
  --single-client   one person or program; all requests meet one session
  --identity-header NAME, --jwt-issuer URL, --forward-header NAME or --header-env HEADER=VARIABLE
                    each caller is identified, and has a session of its own
  --handles         anyone; callers open sessions with a tool, and name them in each call
  --isolate call    anyone; each call gets a new session, and nothing carries over
  --stateless       anyone; the server keeps nothing and runs nothing between calls, so they may share it"""


class ShimApp:
    """An ASGI app that serves `/mcp`, `/healthz`, `/readyz` and `/metrics`.

    Served on its own, it follows the server's lifespan. A mounted app gets no lifespan events, so the service must
    enter `running()` in its own.
    """

    def __init__(
        self, upstream: Endpoint, settings: Settings, identity: Identity, replica: "Replica | None" = None
    ) -> None:
        """Raises `ValueError` for settings that cannot work."""
        self.upstream = upstream
        self._settings = settings
        self._identity = identity
        self._gate = Gate(identity, upstream) if identity.guards else None
        self._replica = replica
        self.chain: App = _not_started
        names_callers = (
            identity.jwt_issuer or identity.identity_header or identity.forward_headers or identity.header_env
        )
        if settings.is_by_caller and not settings.single_client and not names_callers:
            raise ValueError(_CHOOSE_A_MODE)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Starts the server, or raises `TransportError`. On leaving, drains calls and ends every session."""
        async with self.serving() as shim:
            yield
            await self.drain(shim)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Shim]:
        replica = self._replica
        shim = Shim(self.upstream, self._settings, self._identity, replica.id_prefix if replica else "")
        async with shim.running(closes_idle_sessions=True), replica.running() if replica else nullcontext():
            app: App = HttpFront(shim)
            if replica:
                app = replica.route(app, shim.lose_memory)
            if self._gate:
                app = self._gate.before(app)
            app = Monitoring(app, shim, lambda: shim.gauges() | (replica.gauges() if replica else {}))
            self.chain = OriginGuard(app, self._settings)
            yield shim

    async def drain(self, shim: Shim) -> None:
        if replica := self._replica:
            # Streams that are relayed from other replicas would never end by themselves.
            replica.traffic.draining.set()
        await shim.drain(lambda: bool(replica and replica.traffic.relayed))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self.chain(scope, receive, send)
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


async def _not_started(scope: Scope, receive: Receive, send: Send) -> None:
    await respond_json(send, 503, {"error": "The shim has not been started: enter running() in the lifespan"})


def create_app(upstream: Endpoint, settings: Settings | None = None, identity: Identity | None = None) -> ShimApp:
    """An ASGI app that makes a Legacy server Dual-era. `upstream` is a `Command` or a `Url`.

    Raises `ValueError` unless `settings` or `identity` says who the callers are.
    """
    settings = settings or Settings()
    if isinstance(upstream, Command | Url):
        upstream = replace(upstream, max_message_bytes=settings.limits.max_message_bytes)
    return ShimApp(upstream, settings, identity or Identity())
