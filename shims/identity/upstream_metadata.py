"""Protected-resource metadata of an upstream that checks tokens itself. Its challenges send clients here for it."""

import asyncio
import re

from yarl import URL

from shims.asgi import Send, respond, respond_json
from shims.identity.settings import METADATA_PATH
from shims.upstream import TransportError, Url
from shims.upstream.http_client import HttpClient

_SECONDS = 10
_MAX_BYTES = 64 * 1024
# The request is not authenticated, so it must not be able to name any other path of the upstream.
_PATH = re.compile(re.escape(METADATA_PATH) + r"(/[\w~-][\w.~-]*)*/?", re.ASCII)


async def relay_metadata(upstream: Url, path: str, send: Send) -> None:
    if not _PATH.fullmatch(path):
        return await respond_json(send, 404, {"error": "not_found"})
    client = HttpClient(str(URL(upstream.url).origin()), _MAX_BYTES)
    try:
        async with (
            asyncio.timeout(_SECONDS),
            client.exchange("GET", {"accept": "application/json"}, url=client.url.with_path(path)) as response,
        ):
            body = bytes(await client.read(response))
    except (TransportError, TimeoutError):
        return await respond_json(send, 502, {"error": "temporarily_unavailable"})
    finally:
        await client.close()
    if not response.ok:
        return await respond_json(send, 404, {"error": "not_found"})
    return await respond(send, 200, body, [(b"content-type", b"application/json")])
