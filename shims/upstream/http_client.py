"""HTTP exchanges whose every failure is a `TransportError` that a client may read."""

import base64
import re
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, suppress
from types import TracebackType

import aiohttp
from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
from yarl import URL

from shims.upstream.messages import Unreadable, parse
from shims.upstream.network import Disconnected, Unreachable, proxy_for, trusted_certificates, unreachable
from shims.upstream.transport import MAX_MESSAGE_BYTES, Refused, TransportError

# Node and uvicorn drop an idle connection after 5 s. A POST that crossed the drop could not safely be sent again.
_KEEP_ALIVE_SECONDS = 2
_MAX_REDIRECTS = 4
_MAX_HEADER_BYTES = 64 * 1024
_MAX_CAUSE_CHARACTERS = 200
_SHORTEST_SECRET = 6
_UNFIT = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


class HttpClient:
    """The connections and cookies of one session. Raises `TransportError`."""

    def __init__(
        self,
        url: str,
        max_body_bytes: int = MAX_MESSAGE_BYTES,
        *,
        use_proxy: bool = True,
        connect_seconds: float = 10,
    ) -> None:
        try:
            given = URL(url)
            self.url = given.with_user(None)
        except ValueError:
            raise TransportError("the URL is not valid") from None
        self._limit = max_body_bytes
        self._secrets = [given.host, given.password, *given.parts, *given.raw_parts, *given.query.values()]
        self._headers = {"user-agent": "mcp-modernize", "accept-encoding": "identity"}
        if given.user or given.password:
            login = f"{given.user or ''}:{given.password or ''}"
            self._headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        self._proxy = proxy_for(self.url) if use_proxy else None
        self._tls = trusted_certificates() if self.url.scheme == "https" else None
        self._connect_seconds = connect_seconds
        self._session: aiohttp.ClientSession | None = None
        self._is_closed = False

    def exchange(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None, url: URL | None = None
    ) -> "Exchange":
        """`headers` have lower-case names."""
        if self._is_closed:
            raise TransportError("the connection to the HTTP server is closed")
        self._session = self._session or self._open()
        merged = {**self._headers, **headers}
        return Exchange(
            self._session.request(method, url or self.url, headers=merged, data=body, max_redirects=_MAX_REDIRECTS)
        )

    def settle(self, response: ClientResponse) -> None:
        """Having been led from `/mcp` to `/mcp/`, go there directly."""
        if response.history and response.history[0].url == self.url:
            self.url = response.url

    async def read(self, response: ClientResponse) -> bytearray:
        body = bytearray()
        while chunk := await response.content.readany():
            body += chunk
            if len(body) > self._limit:
                raise TransportError(f"the HTTP server sent a message over the limit of {self._limit} bytes")
        return body

    async def refusal(self, response: ClientResponse) -> Refused:
        body = await self.read(response)
        message = None
        with suppress(Unreadable):
            message = next((each for each in parse(body) if isinstance(each.get("error"), dict)), None)
        text = str(message["error"].get("message", "")) if message else body[:4096].decode(errors="replace")
        if response.status in (401, 403):
            # Such a text often quotes the credential.
            text = "the session is not valid" if "session" in text.lower() else ""
        elif media_type(response) == "text/html":
            text = ""
        for secret in self._secrets:
            if secret and len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "...")
        cause = f"the HTTP server answered {response.status}"
        if detail := " ".join(text.split())[:_MAX_CAUSE_CHARACTERS]:
            cause += f": {detail}"
        header = response.headers.get
        return Refused(cause, response.status, header("www-authenticate"), message, header("retry-after"))

    @property
    def has_cookies(self) -> bool:
        return bool(self._session and self._session.cookie_jar)

    async def close(self) -> None:
        self._is_closed = True
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        """Put off until the first exchange, because aiohttp needs a running loop."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS, ssl=self._tls or True),
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
            timeout=aiohttp.ClientTimeout(connect=self._connect_seconds),
            proxy=self._proxy,
            middlewares=(_guard_redirects,),
            max_field_size=_MAX_HEADER_BYTES,
        )


class Exchange:
    """Enters to the response, of any status, with its body still to be read."""

    __slots__ = ("_request",)

    def __init__(self, request: AbstractAsyncContextManager[ClientResponse]) -> None:
        self._request = request

    async def __aenter__(self) -> ClientResponse:
        try:
            return await self._request.__aenter__()
        except aiohttp.ClientError as error:
            raise _explain(error) from None

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._request.__aexit__(kind, error, traceback)
        if isinstance(error, aiohttp.ClientError | aiohttp.http.HttpProcessingError):
            raise _explain(error) from None


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """With lower-case names. Raises `TransportError`."""
    for name, value in headers.items():
        if not name.isascii() or _UNFIT.search(name + value):
            raise TransportError(f"the header {name.lower()!r} holds a character that HTTP does not allow")
    return {name.lower(): value for name, value in headers.items()}


def media_type(response: ClientResponse) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()


def within_origin(base: URL, reference: str) -> URL | None:
    """Where a reference leads, unless that is another origin, to which no header may go."""
    with suppress(ValueError):
        url = base.join(URL(reference.strip()))
        if (url.scheme, url.host, url.port, url.user) == (base.scheme, base.host, base.port, None):
            return url
    return None


async def _guard_redirects(request: ClientRequest, handler: ClientHandlerType) -> ClientResponse:
    """aiohttp would take custom headers, which may be credentials, anywhere, and turn a POST into a GET."""
    response = await handler(request)
    if response.status in (301, 302, 303, 307, 308):
        keeps_method = response.status in (307, 308) or request.method == "GET"
        location = response.headers.get("location")
        if not (keeps_method and location and within_origin(request.url, location)):
            response.close()
            cause = f"the HTTP server answered {response.status}, a redirect. Give the URL that it leads to"
            raise Refused(cause, response.status)
    return response


def _explain(error: Exception) -> Disconnected:
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return Unreachable("cannot reach the proxy that the environment names; see NO_PROXY")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return Unreachable(f"the proxy that the environment names answered {error.status}; see NO_PROXY")
    if isinstance(error, aiohttp.ClientConnectorError):
        return unreachable(error.__cause__ if isinstance(error.__cause__, OSError) else error)
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return unreachable(error)
    if isinstance(error, aiohttp.TooManyRedirects):
        return Disconnected("the HTTP server redirects in a circle")
    if isinstance(error, aiohttp.ClientResponseError):
        return Disconnected("the HTTP server did not answer with valid HTTP")
    return Disconnected("the connection to the HTTP server broke")
