"""What stands between the network and the endpoint: metrics, identity and replicas, in that order."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING

from shims.asgi import App
from shims.identity import Gate, Identity
from shims.metrics import Gauges, Metrics, ServeMetrics
from shims.upstream import Endpoint

if TYPE_CHECKING:
    from shims.replicas import Replica


class Deployment:
    def __init__(self, upstream: Endpoint, identity: Identity | None = None, replica: "Replica | None" = None) -> None:
        self._gate = Gate(identity, upstream) if identity and identity.guards else None
        self._replica = replica
        self.forwards_credentials = bool(identity and identity.forward_headers)
        self._metrics = Metrics()
        self.observe = self._metrics.observe
        self.id_prefix = replica.id_prefix if replica else ""
        """What every handle, task id and session id must start with."""

    def wrap(self, app: App, gauges: Gauges) -> App:
        if replica := self._replica:
            app = replica.route(app)
        if self._gate:
            app = self._gate.before(app)
        return ServeMetrics(app, self._metrics, lambda: {**gauges(), **(replica.gauges() if replica else {})})

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._replica.running() if self._replica else nullcontext()

    def drain(self) -> None:
        """End the streams that are relayed from other replicas and would never end by themselves."""
        if self._replica:
            self._replica.traffic.draining.set()

    @property
    def is_relaying(self) -> bool:
        return bool(self._replica and self._replica.traffic.relayed)
