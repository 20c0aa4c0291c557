"""The HTTP+SSE transport of 2024-11-05: one GET stream names where to POST, and then carries every reply."""

import asyncio
from collections.abc import Callable, Mapping

import httpx

from shims.upstream.endpoints import Url
from shims.upstream.http_client import HttpClient, media_type
from shims.upstream.sse import EventParser
from shims.upstream.transport import TransportError


async def follow(
    client: HttpClient,
    endpoint: Url,
    headers: Mapping[str, str],
    deliver: Callable[[bytes], None],
    post_url: asyncio.Future[httpx.URL],
) -> None:
    """Resolve `post_url` from the `endpoint` event, then deliver messages for as long as the session lasts."""
    async with client.exchange("GET", headers) as response:
        if not response.is_success:
            raise await client.refusal(response)
        if media_type(response) != "text/event-stream":
            return
        parser = EventParser(endpoint.max_message_bytes)
        async for chunk in response.aiter_bytes():
            for event in parser.feed(chunk):
                if event.name == b"endpoint" and not post_url.done():
                    post_url.set_result(_resolve(client, endpoint, event.data.decode(errors="replace")))
                elif event.name == b"message":
                    deliver(event.data)


def _resolve(client: HttpClient, endpoint: Url, reference: str) -> httpx.URL:
    try:
        url = client.url.join(reference.strip())
    except (httpx.InvalidURL, ValueError):
        raise TransportError(f"{endpoint} named a message endpoint that is not a URL") from None
    if not client.is_own_origin(url):
        raise TransportError(f"{endpoint} named a message endpoint on another origin, {Url(str(url))}")
    return url
