import asyncio
import os
import ssl
import subprocess

import pytest
from yarl import URL

from shims.upstream import TransportError, Url
from shims.upstream.network import proxy_for, trusted_certificates
from tests.loopback import free_port, program, scripted
from tests.shims.upstream.recording import Recorder, connected


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    trusted_certificates.cache_clear()
    yield
    trusted_certificates.cache_clear()


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "127.0.0.2", "shop.test"),
        ("shop.test:8080", "shop.test:8080", "shop.test:8081"),
        ("shop.test:80", "shop.test", "myshop.test"),
        ("other.test, .Shop.test", "eu.shop.test:1", "shop.test.org"),
        ("*.shop.test", "eu.shop.test", "eushop.test"),
        ("192.0.2.0/25", "192.0.2.7:8080", "192.0.2.200"),
        ("2001:db8::/64", "[2001:db8::1]", "[2001:db8:1::1]"),
        ("[2001:db8::1]:8080", "[2001:db8::1]:8080", "[2001:db8::1]"),
        ("*", "shop.test", None),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(URL(f"http://{direct}/mcp")) is None
    assert not proxied or proxy_for(URL(f"http://{proxied}/mcp")) == URL("http://proxy.test:3128")


async def test_a_request_goes_through_the_proxy_with_its_login(monkeypatch):
    async def answer(exchange):
        exchange.result({})

    async with scripted(answer) as (proxy, exchanges):
        monkeypatch.setenv("HTTP_PROXY", proxy.replace("//", "//ada:pw@"))
        async with connected(Url("http://shop.test/mcp")) as peer:
            assert "result" in await peer.ask(1, "ping")
    assert (exchanges[0].target, exchanges[0].headers["proxy-authorization"]) == (
        "http://shop.test/mcp",
        "Basic YWRhOnB3",
    )


@pytest.mark.parametrize(("file", "cause"), [("missing.pem", "No such file"), (__file__, "no PEM certificate")])
async def test_a_bad_certificate_file_is_named(monkeypatch, file, cause):
    monkeypatch.setenv("SSL_CERT_FILE", file)
    with pytest.raises(TransportError, match=f"SSL_CERT_FILE.*{cause}"):
        await Url(f"https://127.0.0.1:{free_port()}/mcp").connect(Recorder())


async def test_a_private_certificate_is_trusted_only_through_ssl_cert_file(monkeypatch, tmp_path):
    words = "req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run([program("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")

    async def serve(reader, writer):
        await reader.readuntil(b"}}")
        writer.write(b"HTTP/1.1 418 Teapot\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context) as server:
        url = Url(f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp")
        await url.reach()
        async with connected(url) as peer:
            assert "certificate is not trusted" in str(await peer.ask(1, "ping"))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        trusted_certificates.cache_clear()
        async with connected(url) as peer:
            assert (await peer.ask(1, "ping")).status == 418
    with pytest.raises(TransportError, match="connection refused"):
        await url.reach()
