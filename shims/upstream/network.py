"""What the environment says about the way to a server: proxies and trusted certificates."""

import asyncio
import os
import socket
import ssl
import urllib.request
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network

import certifi
from yarl import URL

from shims.upstream.transport import TransportError

_REACH_SECONDS = 2


class Disconnected(TransportError):
    """The connection failed, so another might do better."""


class Unreachable(Disconnected):
    """No connection was made, so nothing was sent."""


def proxy_for(url: URL) -> URL | None:
    """aiohttp's `trust_env` knows no port or network in NO_PROXY, sends .netrc, and costs a thread for each request."""
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme)
    if not address or _is_exempt(url, proxies.get("no", "")):
        return None
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise TransportError(f"{url.scheme.upper()}_PROXY should read http://HOST:PORT")


def _is_exempt(url: URL, no_proxy: str) -> bool:
    entries = [entry.removeprefix("*") for entry in no_proxy.replace(",", " ").split()]
    try:
        address = ip_address(url.host or "")
    except ValueError:
        is_exempt = url.host == "localhost"
    else:
        is_exempt = address.is_loopback
        for entry in entries:
            with suppress(ValueError):
                is_exempt |= address in ip_network(entry, strict=False)
    with_port = f"{url.host_subcomponent}:{url.port}"
    if not no_proxy:
        # macOS and Windows keep a list of their own.
        return is_exempt or bool(urllib.request.proxy_bypass(with_port))
    names = (with_port, url.host_subcomponent)
    return is_exempt or any(
        not entry or f".{name}".endswith(f".{entry.lstrip('.').lower()}") for entry in entries for name in names
    )


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Loading them takes longer than a handshake, so it is done once."""
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    try:
        context = ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise TransportError(f"cannot use SSL_CERT_FILE, {file}: {cause}") from None
    if not file and not folder:
        # Slim images and python.org's builds for macOS have no certificates of their own.
        context.load_verify_locations(certifi.where())
    return context


def unreachable(error: OSError) -> Unreachable:
    """The libraries' own texts name the host."""
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"its certificate is not trusted ({error.verify_message.partition(',')[0]}); see SSL_CERT_FILE"
    elif isinstance(error, ssl.SSLError):
        cause = f"the TLS handshake failed ({error.reason})"
    elif isinstance(error, socket.gaierror):
        cause = "its name does not resolve"
    elif isinstance(error, TimeoutError):
        cause = "the connection timed out"
    else:
        cause = os.strerror(error.errno).lower() if error.errno else "the connection failed"
    return Unreachable(f"cannot reach the HTTP server: {cause}")


async def reach(url: str) -> None:
    """Sends no request, as some servers make a session for each."""
    target = proxy_for(URL(url)) or URL(url)
    try:
        async with asyncio.timeout(_REACH_SECONDS):
            _, writer = await asyncio.open_connection(target.raw_host, target.port)
    except OSError as error:
        raise unreachable(error) from None
    writer.close()
