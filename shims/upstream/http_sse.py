"""The HTTP+SSE transport of 2024-11-05: one GET stream names where to POST, and then carries every reply."""

import asyncio
from collections.abc import Callable, Mapping

from yarl import URL

from shims.upstream.http_client import HttpClient, media_type, within_origin
from shims.upstream.sse import EventParser
from shims.upstream.transport import TransportError


async def follow(
    client: HttpClient,
    parser: EventParser,
    headers: Mapping[str, str],
    deliver: Callable[[bytearray], None],
    post_url: asyncio.Future[URL],
) -> None:
    """Resolve `post_url` from the `endpoint` event, then deliver messages for as long as the session lasts."""
    async with client.exchange("GET", headers) as response:
        if not response.ok:
            raise await client.refusal(response)
        if media_type(response) != "text/event-stream":
            return
        while chunk := await response.content.readany():
            for event in parser.feed(chunk):
                if event.name == b"endpoint" and not post_url.done():
                    if not (url := within_origin(response.url, event.data.decode(errors="replace"))):
                        raise TransportError("the HTTP server named a message endpoint on another origin")
                    post_url.set_result(url)
                elif event.name == b"message":
                    deliver(event.data)
