"""ASGI middleware for an orchestrator's probes. They carry no credentials, so they learn no causes."""

from collections.abc import Awaitable

from shims.asgi import App, Receive, Scope, Send, respond_json, route_path
from shims.core import Shim

PATHS = ("/healthz", "/readyz")


class Probes:
    def __init__(self, app: App, shim: Shim) -> None:
        self._app = app
        self._shim = shim

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        path = route_path(scope)
        return self._answer(path, send) if path in PATHS else self._app(scope, receive, send)

    async def _answer(self, path: str, send: Send) -> None:
        if self._shim.draining:
            await respond_json(send, 503, {"status": "draining"})
        elif path == "/readyz" and not await self._shim.readiness.is_ready():
            await respond_json(send, 503, {"status": "unavailable"})
        else:
            await respond_json(send, 200, {"status": "ok"})
