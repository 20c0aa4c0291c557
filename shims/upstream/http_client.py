"""HTTP exchanges whose every failure is a `TransportError` with a one-line cause."""

import base64
import re
import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from shims.upstream.endpoints import Url
from shims.upstream.transport import Refused, TransportError, parse

# Node and uvicorn drop an idle connection after 5 s. A POST that crossed the drop could not safely be sent again.
_KEEP_ALIVE_SECONDS = 2
_MAX_REDIRECTS = 3
_MAX_CAUSE_CHARACTERS = 200
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Disconnected(TransportError):
    """The connection failed, so another might do better."""


class Unreachable(Disconnected):
    """No connection was made, so nothing was sent."""


class HttpClient:
    """The connections and cookies of one session with one origin.

    It drives the transport itself, because `httpx.AsyncClient` above it adds a third to the cost of a request.
    """

    def __init__(self, endpoint: Url, *, use_proxy: bool = True, connect_seconds: float = 10) -> None:
        self._endpoint = endpoint
        url = _parse_url(endpoint)
        self.url = url.copy_with(userinfo=b"")
        # httpx's own pool costs ten times the CPU at 32 connections, and more with each suspended call.
        self._transport = AiohttpTransport(
            verify=_tls(self.url.scheme),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            proxy=_proxy(self.url) if use_proxy else None,
        )
        self._extensions = {"timeout": {"connect": connect_seconds}}
        self._headers = {b"user-agent": b"mcp-modernize", b"accept-encoding": b"identity"}
        if url.userinfo:
            self._headers[b"authorization"] = b"Basic " + base64.b64encode(f"{url.username}:{url.password}".encode())
        self._cookies = httpx.Cookies()
        self._is_closed = False

    @asynccontextmanager
    async def exchange(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None, url: httpx.URL | None = None
    ) -> AsyncIterator[httpx.Response]:
        """The response, of any status, with its body still to be read."""
        try:
            response = await self._send(method, url or self.url, self._encoded(headers), body)
            try:
                yield response
            finally:
                await response.aclose()
        except (httpx.HTTPError, aiohttp.ClientError) as error:
            raise self._explain(error) from None

    async def read(self, response: httpx.Response) -> bytearray:
        limit = self._endpoint.max_message_bytes
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > limit:
                raise TransportError(f"{self._endpoint} sent a message over the limit of {limit} bytes")
        return body

    async def refusal(self, response: httpx.Response) -> Refused:
        body = await self.read(response)
        message = next(iter(parse(body)), None)
        if message and isinstance(error := message.get("error"), dict):
            detail = str(error.get("message", ""))
        elif response.is_redirect:
            detail = f"it redirects to {Url(response.headers.get('location', ''))}"
        elif media_type(response) == "text/html" or response.status_code in (401, 403):
            detail = ""
        else:
            detail = body[:_MAX_CAUSE_CHARACTERS].decode(errors="replace")
        cause = f"{self._endpoint} answered HTTP {response.status_code}"
        if detail := " ".join(detail[:_MAX_CAUSE_CHARACTERS].split()):
            cause += f": {detail}"
        return Refused(cause, response.status_code, response.headers.get("www-authenticate"), message)

    def is_own_origin(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self.url.scheme, self.url.netloc)

    async def close(self) -> None:
        self._is_closed = True
        await self._transport.aclose()

    def _encoded(self, headers: Mapping[str, str]) -> dict[bytes, bytes]:
        for name, value in headers.items():
            if not name.isascii() or _CONTROL.search(name + value):
                raise TransportError(f"the header {name!r} holds a character that HTTP does not allow")
        return self._headers | {name.lower().encode(): text.encode(errors="replace") for name, text in headers.items()}

    async def _send(
        self, method: str, url: httpx.URL, headers: dict[bytes, bytes], body: bytes | None
    ) -> httpx.Response:
        """Follows `/mcp` to `/mcp/`, but never takes the headers, which may be credentials, to another origin."""
        for redirects_left in range(_MAX_REDIRECTS, -1, -1):
            if self._is_closed:
                raise TransportError(f"the connection to {self._endpoint} is closed")
            request = httpx.Request(
                method, url, headers=headers, content=body, cookies=self._cookies, extensions=self._extensions
            )
            response = await self._transport.handle_async_request(request)
            if any(name.lower() == b"set-cookie" for name, _ in response.headers.raw):
                self._cookies.extract_cookies(response)
            following = _redirection(response)
            if not redirects_left or not following or not self.is_own_origin(following):
                break
            await response.aclose()
            if url == self.url:
                self.url = following
            url = following
        return response

    def _explain(self, error: Exception) -> Disconnected:
        # The libraries' own texts can quote the URL's query or the request's headers.
        cause = error.__cause__
        if isinstance(cause, aiohttp.ClientConnectorError):
            reason = cause.os_error
            text = "connection refused" if isinstance(reason, ConnectionRefusedError) else reason.strerror or reason
            return Unreachable(f"cannot reach {self._endpoint}: {text}")
        if isinstance(cause, aiohttp.ConnectionTimeoutError):
            return Unreachable(f"cannot reach {self._endpoint}: the connection timed out")
        if isinstance(error, aiohttp.ClientResponseError | httpx.DecodingError):
            return Disconnected(f"{self._endpoint} did not answer with valid HTTP")
        return Disconnected(f"the connection to {self._endpoint} broke")


def media_type(response: httpx.Response) -> str:
    content_type: str = response.headers.get("content-type", "")
    return content_type.partition(";")[0].strip().lower()


def _redirection(response: httpx.Response) -> httpx.URL | None:
    """Other redirects turn a POST into a GET."""
    if response.status_code not in (307, 308) or "location" not in response.headers:
        return None
    try:
        return response.request.url.join(response.headers["location"])
    except (httpx.InvalidURL, ValueError):
        return None


def _parse_url(endpoint: Url) -> httpx.URL:
    endpoint.check()
    try:
        return httpx.URL(endpoint.url)
    except httpx.InvalidURL as error:
        raise TransportError(f"the URL is not valid: {error}") from None


@cache
def _tls(scheme: str) -> ssl.SSLContext:
    """Loading the trusted certificates takes longer than a handshake, so it is done once, and only for https."""
    return httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy(url: httpx.URL) -> httpx.Proxy | None:
    address = urllib.request.getproxies().get(url.scheme)
    if not address or url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host):
        return None
    return httpx.Proxy(address if "://" in address else f"http://{address}")
