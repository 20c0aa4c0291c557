"""Subscriptions of callers that no replica owns, whose calls run on any replica and so change things on any."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from shims.asgi import App, Event, Receive, Send
from shims.protocol.names import ACKNOWLEDGED
from shims.replicas.directory import HEARTBEAT_SECONDS, Directory
from shims.replicas.peers import Peers, as_event
from shims.replicas.request import Request
from shims.upstream import Message, TransportError
from shims.upstream.messages import parse
from shims.upstream.sse import EventParser
from shims.upstream.transport import MAX_MESSAGE_BYTES

logger = logging.getLogger(__name__)

_ACKNOWLEDGE_SECONDS = 10


class ListenEverywhere:
    """Serves a `subscriptions/listen` here, sends a copy to each other replica, and merges the streams."""

    def __init__(self, directory: Directory, peers: Peers, request: Request, send: Send) -> None:
        self._directory = directory
        self._peers = peers
        self._request = request
        self._send = send
        self._followers: dict[str, asyncio.Task[None]] = {}
        self._agreed: dict[str, list[Any]] = {"taskIds": [], "resourceSubscriptions": []}
        """What other replicas agreed to report on. A task, or a handle's resource, is known to one alone."""
        self._accepted = False
        self._acknowledged = asyncio.Event()

    async def run(self, app: App, receive: Receive) -> None:
        watching = asyncio.create_task(self._follow_newcomers())
        try:
            await app(self._request.scope, receive, self._send_own)
        finally:
            watching.cancel()
            self._stop_following()

    async def _send_own(self, event: Event) -> None:
        if event["type"] == "http.response.start":
            self._accepted = event["status"] == 200
        elif not event.get("more_body"):
            self._accepted = False
            self._stop_following()
        elif self._accepted and not self._acknowledged.is_set() and (messages := _messages(event.get("body", b""))):
            # Once a client has the acknowledgement it may change something anywhere, and expects to hear of it.
            await self._directory.refresh()
            if answers := self._follow_all():
                await asyncio.wait(answers, timeout=_ACKNOWLEDGE_SECONDS)
            if messages[0].get("method") == ACKNOWLEDGED:
                honoured = messages[0]["params"]["notifications"]
                for key, items in self._agreed.items():
                    if items:
                        honoured[key] = list(dict.fromkeys([*honoured.get(key, ()), *items]))
            await self._send({**event, "body": b"".join(map(as_event, messages))})
            return self._acknowledged.set()
        return await self._send(event)

    async def _follow_newcomers(self) -> None:
        await self._acknowledged.wait()
        while self._accepted:
            self._follow_all()
            await asyncio.sleep(HEARTBEAT_SECONDS)

    def _follow_all(self) -> list[asyncio.Future[None]]:
        """For each replica that was not being followed, a future for its answer."""
        answers = []
        for replica in self._directory.peers.keys() - self._followers.keys():
            answers.append(asyncio.get_running_loop().create_future())
            self._followers[replica] = asyncio.create_task(self._follow(replica, answers[-1]))
        return answers

    def _stop_following(self) -> None:
        for follower in self._followers.values():
            follower.cancel()

    async def _follow(self, replica: str, answered: asyncio.Future[None]) -> None:
        parser = EventParser(MAX_MESSAGE_BYTES)
        try:
            async with self._peers.exchange(replica, self._request) as response:
                async for chunk in response.content.iter_any():
                    for event in parser.feed(chunk):
                        for message in parse(event.data):
                            await self._pass_on(message, answered)
                if not answered.done():
                    raise TransportError(f"it did not accept the subscription (HTTP {response.status})")
        except TransportError as error:
            logger.debug("not listening to a replica", extra={"replica": replica, "cause": str(error)})
        finally:
            del self._followers[replica]
            with suppress(asyncio.InvalidStateError):
                answered.set_result(None)

    async def _pass_on(self, message: Message, answered: asyncio.Future[None]) -> None:
        """A replica's final response is left out, because its end is not the subscription's."""
        if message.get("method") == ACKNOWLEDGED:
            if not self._acknowledged.is_set():
                for key, items in self._agreed.items():
                    items += message["params"]["notifications"].get(key, ())
            answered.set_result(None)
        elif "method" in message:
            await self._acknowledged.wait()
            await self._send({"type": "http.response.body", "body": as_event(message), "more_body": True})


def _messages(events: bytes) -> list[Message]:
    return [message for event in EventParser(len(events)).feed(events) for message in parse(event.data)]
