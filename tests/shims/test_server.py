"""The HTTP/1.1 server, with bytes as clients and proxies send them."""

import asyncio
import random
import socket
from contextlib import asynccontextmanager

import h11
import pytest

from shims.asgi import respond
from shims.front import server

POST = b"POST /mcp HTTP/1.1\r\nhost: a\r\n"


async def echo(scope, receive, send):
    if scope["path"] == "/early":
        return await respond(send, 413, b"")
    body = b""
    while (event := await receive())["type"] == "http.request":
        body += event["body"]
        if not event["more_body"]:
            break
    if scope["path"] == "/a stream":
        await send({"type": "http.response.start", "status": 200, "headers": []})
        for part in (body, b"", b"!"):
            await send({"type": "http.response.body", "body": part, "more_body": True})
        return await send({"type": "http.response.body"})
    return await respond(send, 200, body, [(b"x-user", dict(scope["headers"]).get(b"x-user", b"nobody"))])


@asynccontextmanager
async def connection():
    listener = socket.create_server(("127.0.0.1", 0))
    async with server.listening(echo, listener):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        yield reader, writer
        writer.close()


async def answer(reader, client=None):
    """The status, headers and body, as an independent parser reads them."""
    client = client or h11.Connection(h11.CLIENT)
    client.send(h11.Request(method="GET", target="/", headers=[("host", "a")]))
    client.send(h11.EndOfMessage())
    head, body = None, b""
    while not isinstance(event := client.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            client.receive_data(await asyncio.wait_for(reader.read(65536), 10))
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            head = event
    if client.their_state is h11.DONE:
        client.start_next_cycle()
    return head.status_code, dict(head.headers), body


@pytest.mark.parametrize("seed", range(8))
async def test_pipelined_requests_are_answered_in_order_however_they_are_cut(seed):
    chance, sent, expected = random.Random(seed), b"", []
    for _ in range(30):
        body = chance.randbytes(chance.choice([0, 1, 100, 100, 600_000 * (seed % 2)]))
        sized = b"content-length: %d\r\n\r\n%s" % (len(body), body)
        chunk = b"%x\r\n%s\r\n" % (len(body), body) if body else b""
        request, *outcome = chance.choice(
            [
                (POST + sized, 200, body),
                (POST + b"transfer-encoding: chunked\r\n\r\n" + chunk + b"0\r\nx-user: eve\r\n\r\n", 200, body),
                (POST + b"connection: Upgrade\r\nupgrade: h2c\r\n" + sized, 200, body),
                (b"POST /a%20stream?x HTTP/1.1\r\n" + sized, 200, body + b"!"),
                (b"POST /early HTTP/1.1\r\n" + sized, 413, b""),
            ]
        )
        sent += request
        expected.append(outcome)

    async def send_in_pieces():
        at = 0
        while at < len(sent):
            writer.write(sent[at : (at := at + chance.choice([1, 7, 300, len(sent) // 20]))])
            await asyncio.sleep(0)

    async with connection() as (reader, writer):
        sending, client = asyncio.create_task(send_in_pieces()), h11.Connection(h11.CLIENT)
        for outcome in expected:
            status, headers, body = await answer(reader, client)
            assert ([status, body], headers.get(b"x-user", b"nobody")) == (outcome, b"nobody")
        await sending


async def test_a_head_that_is_repeated_leads_each_time_to_its_own_body():
    head = POST + b"x-user: ada\r\ncontent-length: 2\r\n\r\n"
    async with connection() as (reader, writer):
        client = h11.Connection(h11.CLIENT)
        for pieces, bodies in [
            ([head + b"aa"], [b"aa"]),
            ([head + b"bb"], [b"bb"]),
            ([head + b"c", b"c"], [b"cc"]),
            ([head + b"dd" + head + b"ee"], [b"dd", b"ee"]),
            ([POST + b"content-length: %d\r\n\r\n" % len(head + b"ff"), head + b"ff"], [head + b"ff"]),
        ]:
            for piece in pieces:
                writer.write(piece)
                await asyncio.sleep(0.01)
            assert [(await answer(reader, client))[2] for _ in bodies] == bodies


async def test_a_client_that_waits_to_send_its_body_is_told_to_or_is_let_go():
    waiting = b" HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n"
    async with connection() as (reader, writer):
        writer.write(b"POST /mcp" + waiting)
        assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
        writer.write(b"hi")
        assert (await answer(reader))[2] == b"hi"
        writer.write(b"POST /early" + waiting)
        assert ((await answer(reader))[0], await reader.read()) == (413, b"")


@pytest.mark.parametrize(
    ("sent", "status", "body"),
    [
        (b"POST /a%20stream HTTP/1.0\r\ncontent-length: 2\r\n\r\nhi", 200, b"hi!"),
        (POST + b"connection: close\r\ncontent-length: 2\r\n\r\nhi", 200, b"hi"),
        (b"\x16\x03\x01", 400, b""),
        (b"GET /\xff HTTP/1.1\r\n\r\n", 400, b""),
        (b"CONNECT a:1 HTTP/1.1\r\n\r\n", 400, b""),
        (POST + b"content-length: 2\r\ntransfer-encoding: chunked\r\n\r\n", 400, b""),
        (POST + b"x: " + b"y" * 66_000, 431, b""),
    ],
    ids=lambda value: repr(value)[:30],
)
async def test_requests_that_end_their_connection(sent, status, body):
    async with connection() as (reader, writer):
        writer.write(sent)
        assert ((await answer(reader))[::2], await reader.read()) == ((status, body), b"")


@pytest.mark.parametrize("sent", [b"", b"GET /", POST + b"content-length: 2\r\n\r\nh"])
async def test_a_connection_that_falls_silent_is_closed(monkeypatch, sent):
    monkeypatch.setattr(server, "_SWEEP_SECONDS", 0.01)
    async with connection() as (reader, writer):
        writer.write(sent)
        assert await asyncio.wait_for(reader.read(), 10) == b""
