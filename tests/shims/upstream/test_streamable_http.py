import asyncio
import json
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import httpx
import pytest

from shims.upstream import Refused, SessionLost, TransportError, Url
from tests.environments import python_with
from tests.loopback import free_port, listening, scripted
from tests.shims.upstream.recording import INITIALIZE, Recorder, connected, until


@pytest.fixture(scope="module")
def sdk():
    """Starts the `mcp` 1.x server in a given mode, once."""
    urls = {}
    with ExitStack() as stack:

        def url(mode):
            if mode not in urls:
                port = free_port()
                command = [python_with("mcp1"), Path(__file__).with_name("sdk_server.py"), port, mode]
                stack.enter_context(listening(command, port))
                urls[mode] = f"http://127.0.0.1:{port}/{'sse' if mode == 'sse' else 'mcp'}"
            return Url(urls[mode])

        yield url


def text(response):
    return response["result"]["content"][0]["text"]


def event(message, event_id=None):
    return (f"id: {event_id}\n" if event_id else "") + f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n"


@asynccontextmanager
async def in_session(on_request, on_get=None, **options):
    """A peer that has shaken hands with a scripted server, and that server's exchanges."""

    async def script(exchange):
        if exchange.method == "GET":
            await on_get(exchange) if on_get else exchange.reply(405)
        elif exchange.message.get("method") == "initialize":
            exchange.result({"protocolVersion": "2025-06-18"}, {"Mcp-Session-Id": "s1", "Set-Cookie": "node=2"})
        elif "id" in exchange.message:
            await on_request(exchange)
        else:
            exchange.reply(202)

    async with scripted(script) as (origin, exchanges), connected(Url(f"{origin}/mcp", **options)) as peer:
        await peer.handshake()
        yield peer, exchanges


async def answer(exchange):
    exchange.result({})


@pytest.mark.parametrize("mode", ["stream", "json", "stateless", "sse"])
async def test_concurrent_calls_to_the_sdk_in_every_revision(sdk, mode):
    for version in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"):
        async with connected(sdk(mode)) as peer:
            assert (await peer.handshake(protocolVersion=version))["protocolVersion"] == version
            texts = ["ไทย 🙂 \u2028", "x" * 65_537, *map("n{}".format, range(5))]
            calls = [peer.ask(n, "tools/call", {"name": "echo", "arguments": {"text": t}}) for n, t in enumerate(texts)]
            assert list(map(text, await asyncio.gather(*calls))) == texts


@pytest.mark.parametrize(("mode", "origin"), [("stream", 5), ("sse", None)])
async def test_a_question_names_its_call_where_the_transport_knows(sdk, mode, origin):
    async with connected(sdk(mode)) as peer:
        await peer.handshake(capabilities={"elicitation": {}})
        peer.start(5, "tools/call", {"name": "greet"})
        question, carried_by = await peer.heard("elicitation/create")
        result = {"action": "accept", "content": {"name": "Ada"}}
        peer.transport.send({"jsonrpc": "2.0", "id": question["id"], "result": result})
        assert (carried_by, text(await peer.outcome(5))) == (origin, "hello Ada")


async def test_the_get_stream_is_open_before_the_first_call(sdk):
    async with connected(sdk("stream")) as peer:
        await peer.handshake()
        peer.start(1, "tools/call", {"name": "change"})
        assert (await peer.heard("notifications/tools/list_changed"))[1] is None


async def test_a_reply_that_the_sdk_cuts_off_is_resumed(sdk):
    async with connected(sdk("resumable")) as peer:
        await peer.handshake()
        assert text(await peer.ask(1, "tools/call", {"name": "hang_up"})) == "done"
    logs = [(message["params"]["data"], origin) for message, origin in peer.messages if "method" in message]
    assert logs == [("before", 1), ("after", 1)]


async def test_a_session_that_the_sdk_forgets_is_lost(sdk):
    async with connected(sdk("stream")) as peer, httpx.AsyncClient(trust_env=False) as other:
        await peer.handshake()
        await peer.ask(1, "ping")
        await other.delete(sdk("stream").url, headers=peer.transport._session)
        assert isinstance(await until(lambda: peer.ending), SessionLost)


async def test_headers_from_handshake_to_delete():
    async with in_session(answer, headers={"X-Key": "k", "Authorization": "old"}) as (peer, exchanges):
        await until(lambda: len(exchanges) == 3)
        await peer.ask(1, "ping", headers={"AUTHORIZATION": "new", "Mcp-Method": "ping"})
    names = ("mcp-session-id", "mcp-protocol-version", "cookie", "x-key", "authorization", "mcp-method")
    assert [(exchange.method, *map(exchange.headers.get, names)) for exchange in exchanges] == [
        ("POST", None, None, None, "k", "old", None),
        ("GET", "s1", "2025-06-18", "node=2", "k", "old", None),
        ("POST", "s1", "2025-06-18", "node=2", "k", "old", None),
        ("POST", "s1", "2025-06-18", "node=2", "k", "new", "ping"),
        ("DELETE", "s1", "2025-06-18", "node=2", "k", "new", None),
    ]


def error(request_id, code, message):
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


@pytest.mark.parametrize(
    ("status", "body", "refuses_pings", "outcome"),
    [
        (404, b"", False, SessionLost),
        (400, b"Bad Request: No valid session ID provided", False, SessionLost),
        (401, b"Session not found", False, SessionLost),
        (400, error(None, -32000, "Server not initialized"), False, SessionLost),
        (400, error(1, -32000, "No valid session ID"), True, SessionLost),
        (400, b"", True, SessionLost),
        (401, b"", True, SessionLost),
        (401, b"", False, Refused),
        (400, b"", False, Refused),
        (502, b"session", True, Refused),
        (429, error(1, -32000, "Slow down"), True, Refused),
        (400, error(1, -32000, "The browser session crashed"), False, dict),
        (400, error(None, -32602, "Bad zip"), True, dict),
        (404, error(1, -32601, "Method not found"), True, dict),
        (500, error(None, -32603, "Out of disk"), True, dict),
    ],
)
async def test_only_a_forgotten_session_makes_a_request_safe_to_resend(status, body, refuses_pings, outcome):
    async def refuse(exchange):
        is_refused = refuses_pings or exchange.message["method"] != "ping"
        exchange.reply(status, body, {"Retry-After": "30"}) if is_refused else exchange.result({})

    async with in_session(refuse) as (peer, _):
        reply = await peer.ask(1, "tools/call")
    assert type(reply) is outcome
    if outcome is dict:
        assert reply == body | {"id": 1}
    elif outcome is Refused:
        assert (reply.status, reply.retry_after) == (status, "30")


async def test_a_session_outlives_its_callers_expired_token():
    async def check(exchange):
        exchange.result({}) if exchange.headers["authorization"] == "new" else exchange.reply(401)

    async with in_session(check) as (peer, _):
        assert type(await peer.ask(1, "tools/call", headers={"authorization": "old"})) is Refused
        assert "result" in await peer.ask(2, "tools/call", headers={"authorization": "new"})


async def test_a_cause_holds_no_part_of_the_url_even_if_the_server_echoes_it():
    async def echo(exchange):
        exchange.reply(500, f"Cannot POST {exchange.target}".encode())

    async with scripted(echo) as (origin, _), connected(Url(f"{origin}/hunter2/mcp?key=hunter3")) as peer:
        assert str(await peer.ask(1, "ping")) == "the HTTP server answered 500: Cannot POST /.../mcp?key=..."


async def test_a_stream_that_stays_open_after_its_response_is_closed():
    ended = []

    async def hold(exchange):
        exchange.events(event({"id": 1, "result": {}}))
        await exchange.hung_up()
        ended.append(True)

    async with in_session(hold) as (peer, _):
        await peer.ask(1, "tools/call")
        await until(lambda: ended and not peer.transport._requests)
        assert "result" in peer.outcomes[1]


async def test_every_request_in_flight_learns_of_a_lost_session_before_the_connection_closes():
    async def refuse(exchange):
        await asyncio.sleep(0.1 * exchange.message["id"])
        exchange.reply(404)

    async with in_session(refuse) as (peer, _):
        for number in range(3):
            peer.start(number, "ping")
        await until(lambda: peer.ending)
        assert [type(peer.outcomes[number]) for number in range(3)] == [SessionLost] * 3


async def test_a_challenge_is_kept_and_the_cause_holds_no_credential():
    async def challenge(exchange):
        exchange.reply(401, b"bad token hunter2", {"WWW-Authenticate": 'Bearer scope="a"'})

    async with (
        scripted(challenge) as (origin, _),
        connected(Url(origin.replace("//", "//me:hunter2@") + "/mcp?key=hunter2")) as peer,
    ):
        error = await peer.ask(1, "initialize", INITIALIZE)
    assert (error.status, error.challenge, str(error)) == (401, 'Bearer scope="a"', "the HTTP server answered 401")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda exchange: None, "broke"),
        (lambda exchange: exchange.writer.write(b"SSH-2.0\r\n\r\n"), "valid HTTP"),
        (lambda exchange: exchange.events(": nothing\n\n"), "without a JSON-RPC response"),
        (lambda exchange: exchange.reply(200, b"<html>", {"content-type": "text/html"}), "(text/html) without"),
        (lambda exchange: exchange.result({"text": "x" * 2000}), "over the limit of 1000"),
        (lambda exchange: exchange.events("data: " + "x" * 2000), "over the limit of 1000"),
        (lambda exchange: exchange.reply(200, b'{"jsonrpc":"2.0","id":1,"result":{'), "not valid JSON"),
        (lambda exchange: exchange.events('id: 1\ndata: {"result":{\n\n'), "not valid JSON"),
        (lambda exchange: exchange.events("id: 1\ndata:\n\n"), "could not be resumed"),
    ],
)
async def test_a_bad_reply_fails_its_request_which_is_never_sent_again(reply, cause):
    async def misbehave(exchange):
        reply(exchange) if exchange.message["id"] == 1 else exchange.result({})

    async with in_session(misbehave, max_message_bytes=1000) as (peer, exchanges):
        error = await peer.ask(1, "tools/call")
        assert cause in str(error)
        assert not isinstance(error, Refused)
        assert "result" in await peer.ask(2, "ping")
    assert [exchange.message.get("id") for exchange in exchanges].count(1) == 1


async def test_the_get_stream_reconnects_from_its_last_event():
    async def stream(exchange):
        number = int(exchange.headers.get("last-event-id", 0)) + 1
        exchange.events(event({"method": f"n{number}"}, number) + "id: 99\ndata: {")

    async with in_session(answer, stream) as (peer, _):
        await peer.heard("n3")
    assert [message["method"] for message, _ in peer.messages[1:4]] == ["n1", "n2", "n3"]


async def test_a_server_without_a_get_route_keeps_its_session():
    async def no_route(exchange):
        exchange.reply(404)

    async with in_session(answer, no_route) as (peer, _):
        assert "result" in await peer.ask(1, "ping")
        assert peer.ending is None


async def test_a_notification_is_accepted_before_later_messages_leave_even_at_close():
    order = []

    async def script(exchange):
        await asyncio.sleep(0.2 if exchange.message.get("method") == "notifications/cancelled" else 0)
        order.append(exchange.message.get("method", "answer"))
        exchange.reply(202)

    async with scripted(script) as (origin, _), connected(Url(origin)) as peer:
        peer.notify("notifications/cancelled")
        peer.transport.send({"jsonrpc": "2.0", "id": 1, "result": {"action": "cancel"}})
    assert order == ["notifications/cancelled", "answer"]


async def test_abandoning_a_request_closes_its_stream():
    ended = []

    async def hold(exchange):
        exchange.events(event({"method": "started"}))
        await exchange.hung_up()
        ended.append(True)

    async with in_session(hold) as (peer, _):
        peer.start(1, "tools/call")
        await peer.heard("started")
        peer.transport.abandon(1)
        await until(lambda: ended)
        assert 1 not in peer.outcomes


async def test_a_user_and_password_in_the_url_become_basic_authentication():
    async with scripted(answer) as (origin, exchanges), connected(Url(origin.replace("//", "//ada:p%40ss@"))) as peer:
        assert "result" in await peer.ask(1, "ping")
    assert exchanges[0].headers["authorization"] == "Basic YWRhOnBAc3M="


async def test_redirects_are_followed_within_the_origin_only():
    async with scripted(answer) as (elsewhere, strays):

        async def script(exchange):
            location = {"/mcp": "/mcp/", "/away": f"{elsewhere}/mcp"}.get(exchange.target)
            exchange.reply(307, headers={"location": location}) if location else exchange.result({})

        async with scripted(script) as (origin, exchanges):
            async with connected(Url(f"{origin}/mcp")) as peer:
                assert "result" in await peer.ask(1, "ping")
                assert "result" in await peer.ask(2, "ping")
            assert [exchange.target for exchange in exchanges] == ["/mcp", "/mcp/", "/mcp/"]
            async with connected(Url(f"{origin}/away")) as peer:
                assert "307, a redirect" in str(await peer.ask(1, "ping"))
    assert not strays


async def test_http_sse_ends_with_its_stream_and_stays_on_its_origin():
    async with scripted(answer) as (elsewhere, strays):

        async def script(exchange):
            if exchange.method == "GET":
                exchange.events(f"event: endpoint\ndata: {elsewhere if exchange.target == '/away' else ''}/post\n\n")
                await until(lambda: exchanges[-1].target == "/post")
            else:
                exchange.reply(202 if exchange.target == "/post" else 405)

        async with scripted(script) as (origin, exchanges):
            async with connected(Url(f"{origin}/away")) as peer:
                assert "another origin" in str(await peer.ask(1, "initialize"))
            async with connected(Url(f"{origin}/sse")) as peer:
                assert "closed its event stream" in str(await peer.ask(1, "initialize"))
    assert not strays


async def test_a_wrong_path_reports_the_first_refusal():
    async def script(exchange):
        exchange.reply(404 if exchange.method == "POST" else 500)

    async with scripted(script) as (origin, _), connected(Url(f"{origin}/typo")) as peer:
        assert str(await peer.ask(1, "initialize")) == "the HTTP server answered 404"


async def test_an_unreachable_server_and_a_bad_header_give_their_causes():
    async with connected(Url(f"http://127.0.0.1:{free_port()}/mcp")) as peer:
        assert str(await peer.ask(1, "initialize")).endswith("server: connection refused")
        with pytest.raises(TransportError, match="'x-key' holds a character"):
            peer.start(2, "ping", headers={"X-Key": "a\r\nb: c"})


@pytest.mark.parametrize("url", ["localhost:8000/mcp", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:port/"])
async def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(TransportError, match="the URL"):
        await Url(url).connect(Recorder())
