"""Passing one request to another replica, and its response back."""

import asyncio
import logging
from dataclasses import dataclass, field
from typing import Any

from aiohttp import ClientResponse

from shims.asgi import Receive, Send, respond, respond_json
from shims.replicas.peers import Peers, as_event, whole_events
from shims.replicas.request import Request
from shims.upstream import Message, TransportError
from shims.upstream.http_client import media_type
from shims.upstream.network import Unreachable

logger = logging.getLogger(__name__)

INTERNAL_ERROR = -32603

_STOPPED = "The replica that was serving this request has stopped. The request may have run, and was not repeated."
_RELAYED_HEADERS = {
    b"allow",
    b"cache-control",
    b"content-type",
    b"mcp-session-id",
    b"retry-after",
    b"www-authenticate",
    b"x-accel-buffering",
}


@dataclass
class Traffic:
    """What all of a replica's relays share."""

    draining: asyncio.Event = field(default_factory=asyncio.Event)
    relayed: int = 0
    """Requests in progress on other replicas. Stopping this one would cancel them."""


class Relay:
    def __init__(self, peers: Peers, traffic: Traffic, request: Request, receive: Receive, send: Send) -> None:
        self._peers = peers
        self._traffic = traffic
        self._request = request
        self._receive = receive
        self._send = send
        self._streaming = False

    async def to(self, replica: str) -> bool:
        """False if the replica could not be reached. The request has then not run, and nothing has been answered."""
        relaying = asyncio.create_task(self._relay(replica))
        # A client cancels a call by hanging up, so the connection to the owner has to close with the client's.
        hung_up = asyncio.ensure_future(self._receive())
        waits: list[asyncio.Future[Any]] = [relaying, hung_up]
        if self._request.is_endless:
            waits.append(asyncio.create_task(self._traffic.draining.wait()))
        self._traffic.relayed += 1
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._traffic.relayed -= 1
            for wait in waits:
                wait.cancel()
        if relaying in done:
            return relaying.result()
        if hung_up not in done:
            await self._end_gracefully()
        return True

    async def _relay(self, replica: str) -> bool:
        try:
            async with self._peers.exchange(replica, self._request) as response:
                if media_type(response) == "text/event-stream":
                    await self._stream(response)
                else:
                    body = await response.read()
        except Unreachable as error:
            logger.warning("a replica cannot take a request", extra={"replica": replica, "cause": str(error)})
            return False
        except TransportError as error:
            logger.warning("a replica stopped in mid-request", extra={"replica": replica, "cause": str(error)})
            await self._finish(self._request.error(INTERNAL_ERROR, _STOPPED))
            return True
        if self._streaming:
            await self._send({"type": "http.response.body"})
        else:
            await respond(self._send, response.status, body, _relayed_headers(response))
        return True

    async def _stream(self, response: ClientResponse) -> None:
        self._streaming = True
        start = {"type": "http.response.start", "status": response.status, "headers": _relayed_headers(response)}
        await self._send(start)
        async for events in whole_events(response):
            await self._send({"type": "http.response.body", "body": events, "more_body": True})

    async def _end_gracefully(self) -> None:
        request_id = self._request.message.id
        result = {"resultType": "complete", "_meta": {"io.modelcontextprotocol/subscriptionId": request_id}}
        await self._finish({"jsonrpc": "2.0", "id": request_id, "result": result})

    async def _finish(self, response: Message) -> None:
        expected = self._request.expects_response
        if self._streaming:
            await self._send({"type": "http.response.body", "body": as_event(response) if expected else b""})
        elif expected:
            # Not a 5xx, which a load balancer may answer by sending the request again.
            await respond_json(self._send, 200, response)
        else:
            await respond(self._send, 502, b"")


def _relayed_headers(response: ClientResponse) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in response.raw_headers if name.lower() in _RELAYED_HEADERS]
