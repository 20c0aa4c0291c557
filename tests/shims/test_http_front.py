"""What the HTTP front checks before a request reaches the server."""

import base64
import json

import pytest

from tests.shims.asgi_client import headers_for, modern

REGION = {"type": "string", "x-mcp-header": "Region"}
NESTED = {"n": {"type": "integer", "x-mcp-header": "N"}, "dry": {"type": "boolean", "x-mcp-header": "Dry"}}
SCHEMA = {"type": "object", "properties": {"region": REGION, "more": {"type": "object", "properties": NESTED}}}


def encoded(value):
    return f"=?base64?{base64.b64encode(value.encode()).decode()}?="


@pytest.fixture(autouse=True)
def routed_tool(played):
    played.tools = [{"name": "work", "inputSchema": SCHEMA}]
    played.handlers["tools/call"] = lambda call: call.reply({"got": call.params["arguments"]})


@pytest.mark.parametrize(
    ("arguments", "headers"),
    [
        ({}, {"mcp-name": encoded("work")}),
        ({}, {"mcp-name": " work ", "mcp-param-unknown": "x"}),
        ({"region": "eu"}, {"mcp-param-region": "eu"}),
        ({"region": " Zürich\n"}, {"mcp-param-region": encoded(" Zürich\n")}),
        ({"region": None}, {}),
        ({"more": {"n": 42, "dry": False}}, {"mcp-param-n": "42.0", "mcp-param-dry": "false"}),
    ],
)
async def test_headers_that_mirror_the_body_pass(front, arguments, headers):
    assert (await front.modern().call(arguments, headers=headers).result())["got"] == arguments


@pytest.mark.parametrize(
    ("arguments", "headers"),
    [
        ({}, {"mcp-protocol-version": None}),
        ({}, {"mcp-protocol-version": "2025-11-25"}),
        ({}, {"mcp-method": None}),
        ({}, {"mcp-method": "Tools/Call"}),
        ({}, {"mcp-method": encoded("tools/call")}),
        ({}, {"mcp-name": None}),
        ({}, {"mcp-name": "other"}),
        ({}, {"mcp-name": "=?base64?!!?="}),
        ({}, {"mcp-param-region": "eu"}),
        ({"region": "eu"}, {}),
        ({"region": "eu"}, {"mcp-param-region": "us"}),
        ({"region": "Zürich"}, {"mcp-param-region": "Zürich"}),
        ({"region": encoded("eu")}, {"mcp-param-region": encoded("eu")}),
        ({"more": {"n": 42}}, {"mcp-param-n": "43"}),
        ({"more": {"dry": True}}, {"mcp-param-dry": "1"}),
    ],
)
async def test_headers_that_do_not_mirror_the_body_are_refused(front, played, arguments, headers):
    assert await front.modern().call(arguments, headers=headers).refusal() == (400, -32020)
    assert not played.got("tools/call")


async def test_header_rules_come_from_every_page_and_follow_a_changed_list(front, played):
    def list_in_pages(asked):
        asked.reply({"tools": played.tools} if asked.params else {"tools": [], "nextCursor": "2"})

    played.handlers["tools/list"] = list_in_pages
    assert await front.modern().call({"region": "eu"}).refusal() == (400, -32020)
    played.tools = [{"name": "work", "inputSchema": {"type": "object"}}]
    played.sessions[0].notify("notifications/tools/list_changed")
    assert (await front.modern().call({"region": "eu"}).result())["got"] == {"region": "eu"}


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"", 400, -32700),
        (b'{"jsonrpc": "2.0",', 400, -32700),
        (b'"\xff"', 400, -32700),
        (b"[]", 400, -32600),
        (b"5", 400, -32600),
        ({"id": 1, "method": "tools/list"}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": 5}, 400, -32600),
        ({"jsonrpc": "2.0", "id": None, "method": "tools/list"}, 400, -32600),
        ({"jsonrpc": "2.0", "id": True, "method": "tools/list"}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": [1]}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": []}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "result": {}}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, 400, -32602),
        ([modern("tools/list"), modern("tools/list")], 400, -32600),
        pytest.param(b"[" * 300 + b"]" * 300, 400, -32600, id="deep"),
        pytest.param(b"[" * 100_000, 400, -32600, id="deeper than the stack"),
        pytest.param(b" " * 200_001, 413, -32600, id="large"),
    ],
)
async def test_a_malformed_body_is_refused(start_front, played, body, status, code):
    front = await start_front(max_message_bytes=200_000)
    assert await front.http(body).refusal() == (status, code)
    assert not played.sessions[0].messages


@pytest.mark.parametrize(
    ("request_line", "headers", "status"),
    [
        ({"method": "GET"}, {}, 405),
        ({"method": "DELETE"}, {}, 405),
        ({"path": "/other"}, {}, 404),
        ({}, {"content-type": "text/plain"}, 415),
        ({}, {"content-type": "Application/JSON; charset=utf-8"}, 200),
        ({}, {"mcp-session-id": "left over"}, 200),
        ({}, {"host": "rebound.example:8000"}, 403),
        ({}, {"host": "[::1]:8000"}, 200),
        ({}, {"origin": "https://other.example"}, 403),
        ({}, {"origin": "http://localhost.other.example"}, 403),
        ({}, {"origin": "null"}, 403),
        ({}, {"origin": "http://localhost:5173"}, 200),
    ],
)
async def test_method_path_type_host_and_origin(front, request_line, headers, status):
    message = modern("tools/list")
    reply = await front.http(json.dumps(message).encode(), headers_for(message) | headers, **request_line)
    assert (reply.status, "access-control-allow-origin" in reply.headers) == (status, False)


async def test_a_page_from_an_allowed_origin_may_send_the_new_headers_and_read_errors(start_front):
    front, page = await start_front(allow_origins=["https://app.example/"]), {"origin": "https://app.example"}
    wanted = "mcp-method, mcp-name, mcp-param-region"
    preflight = await front.http(b"", page | {"access-control-request-headers": wanted}, method="OPTIONS")
    assert (preflight.status, preflight.headers["access-control-allow-headers"]) == (200, wanted)
    refused = await front.modern().send("ping", headers=page)
    assert (refused.status, refused.headers["access-control-allow-origin"]) == (404, page["origin"])
