"""ASGI middleware for probes and scrapers. They carry no credentials, so they learn no causes."""

from collections.abc import Awaitable

from shims.asgi import App, Receive, Scope, Send, respond, respond_json, route_path
from shims.core import Shim
from shims.metrics import CONTENT_TYPE, Gauges

PROBES = ("/healthz", "/readyz")


class Monitoring:
    def __init__(self, app: App, shim: Shim, gauges: Gauges) -> None:
        self._app = app
        self._shim = shim
        self._gauges = gauges

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["method"] != "POST":
            if (path := route_path(scope)) in PROBES:
                return self._answer_probe(path, send)
            if path == "/metrics":
                return respond(
                    send, 200, self._shim.metrics.exposition(self._gauges), [(b"content-type", CONTENT_TYPE)]
                )
        return self._app(scope, receive, send)

    async def _answer_probe(self, path: str, send: Send) -> None:
        if self._shim.draining:
            await respond_json(send, 503, {"status": "draining"})
        elif path == "/readyz" and not await self._shim.readiness.is_ready():
            await respond_json(send, 503, {"status": "unavailable"})
        else:
            await respond_json(send, 200, {"status": "ok"})
