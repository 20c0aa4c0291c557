"""This shim, as one of a group."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from urllib.parse import urlsplit

from shims.asgi import App
from shims.caller import Caller
from shims.replicas.directory import Directory
from shims.replicas.peers import Peers
from shims.replicas.relay import Traffic
from shims.replicas.routing import Route
from shims.settings import Settings


class Replica:
    """Raises `ValueError` for a URL that cannot work. Nothing connects before `running`."""

    def __init__(self, redis_url: str, group: str, address: str, settings: Settings) -> None:
        if not _is_origin(address):
            raise ValueError("--advertise must be a scheme, host and port, such as http://10.0.0.5:8000")
        self._directory = Directory(redis_url, group, address)
        self._peers = Peers(self._directory, address)
        self._settings = settings
        self.traffic = Traffic()
        self.id_prefix = self._directory.id_prefix

    def route(self, app: App, lose_memory: Callable[[Caller, str], None]) -> App:
        return Route(app, self._directory, self._peers, self.traffic, self._settings, lose_memory)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._directory.joined(), aclosing(self._peers):
            yield

    def gauges(self) -> dict[str, int]:
        return {
            "replicas": len(self._directory.peers) + 1,
            "redis_connections": int(self._directory.connected),
            "relayed_requests": self.traffic.relayed,
        }


def _is_origin(address: str) -> bool:
    try:
        parts = urlsplit(address)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and address.rstrip("/") in (f"http://{parts.netloc}", f"https://{parts.netloc}")
