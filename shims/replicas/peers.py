"""Sending a client's request on to another replica."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote

from aiohttp import ClientResponse
from yarl import URL

from shims.replicas.directory import Directory
from shims.replicas.request import Request
from shims.upstream import Message
from shims.upstream.http_client import HttpClient
from shims.upstream.network import Disconnected, Unreachable
from shims.upstream.transport import encode

ADDRESSEE = b"mcp-shim-replica"
"""Names the replica that a forwarded request is for. It grants nothing: that replica checks credentials for itself."""
MISDIRECTED = 421
"""A replica declines a forwarded request with this status, and gives its reason in the same header."""

_CONNECT_SECONDS = 3
_HOP_HEADERS = {
    b"accept-encoding",
    b"connection",
    b"content-length",
    b"expect",
    b"keep-alive",
    b"te",
    b"transfer-encoding",
    b"upgrade",
}


class Peers:
    def __init__(self, directory: Directory, own_address: str) -> None:
        self._directory = directory
        self._client = HttpClient(own_address, use_proxy=False, connect_seconds=_CONNECT_SECONDS)

    @asynccontextmanager
    async def exchange(self, replica: str, request: Request) -> AsyncIterator[ClientResponse]:
        """Raises `Unreachable` if the request did not run, and another `TransportError` if it may have."""
        peer = await self._directory.find(replica)
        if not peer:
            raise Unreachable("it holds no lease")
        headers = {ADDRESSEE.decode(): replica}
        for name, value in request.scope["headers"]:
            if name not in _HOP_HEADERS:
                key, text = name.decode(), value.decode(errors="replace")
                headers[key] = f"{headers[key]}, {text}" if key in headers else text
        url = URL(peer.address.rstrip("/") + quote(request.scope["path"]))
        try:
            async with (
                _until(peer.gone),
                self._client.exchange(request.scope["method"], headers, request.body, url) as response,
            ):
                refusal = response.status == MISDIRECTED and response.headers.get(ADDRESSEE.decode())
                if not refusal:
                    yield response
        except Unreachable:
            raise Unreachable(f"it does not answer at {peer.address}") from None
        except TimeoutError:
            raise Disconnected("its lease ran out") from None
        if refusal:
            raise Unreachable(refusal)

    async def aclose(self) -> None:
        await self._client.close()


@asynccontextmanager
async def _until(gone: asyncio.Future[None]) -> AsyncIterator[None]:
    async with asyncio.timeout(None) as deadline:
        inside = True

        def expire(_: object) -> None:
            if inside:
                deadline.reschedule(0)

        gone.add_done_callback(expire)
        try:
            yield
        finally:
            inside = False
            gone.remove_done_callback(expire)


def as_event(message: Message) -> bytes:
    return b"event: message\ndata: %s\n\n" % encode(message)


async def whole_events(response: ClientResponse) -> AsyncIterator[bytes]:
    """A replica's event stream, cut only between events, so that another can be put after them."""
    partial = bytearray()
    async for chunk in response.content.iter_any():
        partial += chunk
        end = partial.rfind(b"\n\n", max(len(partial) - len(chunk) - 1, 0))
        if end >= 0:
            yield bytes(partial[: end + 2])
            del partial[: end + 2]
