"""Modern requests that ask nothing: the envelope, the translation of results and errors, logs and progress."""

import pytest

from tests.shims.asgi_client import ASKABLE, MODERN, PREFIX, headers_for, modern, quiet, said
from tests.shims.played_server import INFO, text

APPS = f"{PREFIX}ui"
CLIENT = {"name": "editor", "version": "9"}


async def test_the_handshake_is_built_from_the_first_request(front, played):
    declared = ASKABLE | {"extensions": {f"{PREFIX}tasks": {}, APPS: {"mimeTypes": []}}, "unheard": {}}
    turn = front.modern(None, declared).call(meta={f"{PREFIX}clientInfo": CLIENT, "traceparent": "00-ab-cd-01"})
    call = await played.next()
    mirrored = ASKABLE | {"roots": {"listChanged": True}, "extensions": {APPS: {"mimeTypes": []}}}
    hello = {"protocolVersion": "2025-11-25", "capabilities": mirrored, "clientInfo": CLIENT}
    assert call.session.got("initialize") == [hello]
    assert call.session.messages[1]["method"] == "notifications/initialized"
    assert call.params == {"name": "work", "arguments": {}, "_meta": {"traceparent": "00-ab-cd-01"}}
    call.reply(text("done") | {"_meta": {"own": 1}})
    stamp = {"resultType": "complete", "_meta": {"own": 1, f"{PREFIX}serverInfo": INFO}}
    assert await turn.result() == text("done") | stamp


@pytest.mark.parametrize("version", ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"])
async def test_discovery_describes_a_server_of_any_revision(front, played, version):
    played.version = version
    found = await front.modern().send("server/discover").result()
    assert (found["supportedVersions"], found["instructions"]) == ([MODERN], "Be brief.")
    assert (found["capabilities"], found["ttlMs"], found["cacheScope"]) == (played.capabilities, 0, "private")


async def test_an_extension_is_offered_and_forwarded_only_to_callers_that_declare_it(front, played):
    played.capabilities["extensions"] = extension = {"com.example/maps": {}}
    plain, declaring = front.modern(), front.modern(None, {"extensions": extension})
    assert "extensions" not in (await plain.send("server/discover").result())["capabilities"]
    assert (await declaring.send("server/discover").result())["capabilities"]["extensions"] == extension
    assert await plain.send("maps/route").refusal() == (404, -32601)
    turn = declaring.send("maps/route")
    (await played.next("maps/route")).reply({"km": 4})
    assert (await turn.result())["km"] == 4


@pytest.mark.parametrize(
    "method",
    [
        *("initialize", "ping", "logging/setLevel", "resources/subscribe", "tasks/list", "tasks/result"),
        *("prompts/list", "resources/list", "completion/complete", "made/up"),
    ],
)
async def test_a_removed_or_undeclared_method_never_reaches_the_server(front, played, method):
    played.capabilities = {"tools": {}}
    assert await front.modern().send(method).refusal() == (404, -32601)
    assert {message["method"] for message in played.sessions[0].messages[1:]} <= {"notifications/initialized"}


@pytest.mark.parametrize(
    "meta",
    [
        {f"{PREFIX}protocolVersion": None},
        {f"{PREFIX}clientCapabilities": None},
        {f"{PREFIX}clientCapabilities": []},
        {f"{PREFIX}clientInfo": {"name": "no version"}},
        {f"{PREFIX}logLevel": "loud"},
        {f"{PREFIX}logLevel": {}},
    ],
)
async def test_a_bad_envelope_is_refused(front, played, meta):
    assert await front.modern().call(meta=meta).refusal() == (400, -32602)
    assert not played.got("initialize")


async def test_another_version_is_refused_with_the_supported_one(front):
    message = modern("tools/list", meta={f"{PREFIX}protocolVersion": "2031-01-01"})
    turn = front.http(message, headers_for(message) | {"mcp-protocol-version": "2031-01-01"})
    assert await turn.refusal() == (400, -32022)
    assert (await turn.error())["data"] == {"supported": [MODERN], "requested": "2031-01-01"}


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        (-32002, "Resource not found", {"code": -32602, "data": {"uri": "a://b"}}),
        (0, "Unknown resource: a://b", {"code": -32602, "data": {"uri": "a://b"}}),
        (0, "Disk on fire", {"code": 0}),
        (-32000, "The server's own", {"code": -32000}),
        (-32021, "Means something else now", {"code": -32603, "data": {"code": -32021, "data": None}}),
    ],
)
async def test_errors_are_translated(front, played, code, message, expected):
    turn = front.modern().send("resources/read", {"uri": "a://b"})
    (await played.next("resources/read")).fail(code, message)
    assert (await turn.error(), turn.status) == (expected | {"message": message}, 200)


async def test_only_lists_take_the_configured_cache_hints_and_cursors_pass(start_front, played):
    client = (await start_front(cache_ttl=2.5, cache_scope="public")).modern()
    listing, reading = client.send("resources/list", {"cursor": "c1"}), client.send("resources/read", {"uri": "a://b"})
    for _ in range(2):
        asked = await played.waiting.get()
        asked.reply({"nextCursor": asked.params.get("cursor", "") + "+"})
    page, read = await listing.result(), await reading.result()
    assert (page["nextCursor"], page["ttlMs"], page["cacheScope"]) == ("c1+", 2500, "public")
    assert (read["ttlMs"], read["cacheScope"]) == (0, "private")


async def test_tools_keep_the_order_in_which_they_were_first_seen(front, played):
    for caller, names in [("ann", "cab"), ("bob", "dbac")]:
        played.tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        listed = await front.modern(caller).send("tools/list").result()
    assert [tool["name"] for tool in listed["tools"]] == list("cabd")


async def test_tools_that_the_new_revision_forbids_are_repaired_or_left_out(front, played, caplog):
    marked = {"type": "object", "properties": {"n": {"type": "number", "x-mcp-header": "N"}}}
    played.tools = [
        {"name": "untyped", "inputSchema": {}, "description": None, "execution": {"taskSupport": "forbidden"}},
        {"name": "array-input", "inputSchema": {"type": "array"}},
        {"name": "marked", "inputSchema": marked},
        {"name": "untyped", "description": "again"},
        "nonsense",
    ]
    assert (await front.modern().send("tools/list").result())["tools"] == [
        {"name": "untyped", "inputSchema": {"type": "object"}},
        {"name": "marked", "inputSchema": {"type": "object", "properties": {"n": {"type": "number"}}}},
    ]
    assert "array-input" in [getattr(record, "tool", None) for record in caplog.records]


@pytest.mark.parametrize(("level", "heard"), [(None, []), ("debug", ["debug", "error"]), ("warning", ["error"])])
async def test_logs_are_filtered_even_if_the_server_ignores_the_level(front, played, level, heard):
    played.handlers["logging/setLevel"] = lambda asked: asked.fail(-32601)
    turn = front.modern().call(level=level)
    call = await played.next()
    for severity in ("debug", "error"):
        call.log(severity, severity)
    call.reply(text("done"))
    assert [line["data"] for line in (await turn).heard("notifications/message")] == heard


async def test_the_server_gets_the_lowest_level_in_flight(front, played):
    client, calls = front.modern("ann"), []
    for level in ("warning", "debug", "error"):
        client.call(level=level)
        calls.append(await played.next())
    for call in calls:
        call.reply(text("done"))
    await quiet()
    client.call(level="error")
    await played.next()
    assert [params["level"] for params in played.got("logging/setLevel")] == ["warning", "debug", "error"]


async def test_two_callers_with_one_id_and_one_progress_token_each_get_their_own(front, played):
    turns = [front.modern().call({"who": who}, meta={"progressToken": "same"}) for who in ("ann", "bob")]
    calls = [await played.next(), await played.next()]
    for call in reversed(calls):
        call.progress(call.params["arguments"]["who"])
        call.reply(text(call.params["arguments"]["who"]))
    assert calls[0].session is calls[1].session
    for turn, who in zip(turns, ("ann", "bob"), strict=True):
        assert (said(await turn.result()), turn.messages[-1]["id"]) == (who, 7)
        assert turn.heard("notifications/progress") == [{"progressToken": "same", "progress": 1, "message": who}]


@pytest.mark.parametrize(("method", "params"), [("tools/call", {"name": "work"}), ("prompts/list", {})])
async def test_hanging_up_cancels_the_request(front, played, method, params):
    turn = front.modern().send(method, params)
    asked = await played.next(method)
    turn.hang_up()
    await quiet()
    assert (asked.is_cancelled, (await turn).body) == (True, b"")


async def test_the_servers_own_requests_are_answered(front, played):
    await front.modern().send("tools/list")
    assert (await played.sessions[0].ask("ping"))["result"] == {}
    assert (await played.sessions[0].ask("made/up"))["error"]["code"] == -32601


async def test_a_client_that_does_not_read_loses_its_call(start_front, played):
    turn = (await start_front(max_buffer_bytes=1000)).modern().call(level="info")
    turn.is_reading.clear()
    call = await played.next()
    for _ in range(20):
        call.log("x" * 100)
    await quiet()
    assert call.is_cancelled


async def test_a_request_over_the_limit_is_refused_before_it_runs(start_front, played):
    client = (await start_front(max_requests=1)).modern()
    client.call()
    await played.next()
    refused = client.call()
    assert (await refused.refusal(), refused.headers["retry-after"]) == ((503, -32603), "1")
    assert played.waiting.empty()


@pytest.mark.parametrize(
    ("greet", "cause"),
    [(lambda asked: None, "--start-timeout"), (lambda asked: asked.fail(-32602, "Too new"), "Too new")],
)
async def test_a_failed_handshake_gives_its_cause_and_the_next_request_tries_again(front, played, greet, cause):
    usual, played.handlers["initialize"] = played.handlers["initialize"], greet
    assert cause in (await front.modern().send("tools/list").error())["message"]
    played.handlers["initialize"] = usual
    assert (await front.modern().send("tools/list").result())["tools"] == played.tools
    assert [session.is_open for session in played.sessions] == [False, True]
