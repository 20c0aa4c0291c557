"""Two instances of a rewritten server on HTTP, which take the rounds of a call in turn."""

import itertools
import json
import os
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from tests.codemods.harness import findings, fix, project
from tests.codemods.rules.questions.asking import NO, YES, envelope, text_of
from tests.loopback import free_port, listening
from tests.warm import warm_python

HEAD = """\
import os
import sys
import time
import uuid
from pathlib import Path

import uvicorn
from mcp.server.auth.middleware.auth_context import auth_context_var
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from pydantic import BaseModel


class Sure(BaseModel):
    sure: bool


def record(line: str) -> None:
    with open("ledger.txt", "a") as book:
        print(line, file=book)


def serve(app):
    async def identified(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        token = AccessToken(token=headers.get(b"x-token", b"").decode(), client_id="shared", scopes=[])
        auth_context_var.set(AuthenticatedUser(token))
        time.time = lambda: time.time_ns() / 1e9 + int(headers.get(b"x-later", 0))
        await app(scope, receive, send)

    uvicorn.run(identified, port=int(sys.argv[1]), log_level="critical", interface="asgi3")

"""
BODY = """
    ticket = uuid.uuid4().hex
    record(f"opened {ticket}")
    for car in cars:
        if (await ASK).action == "accept":
            record(f"{car} {ticket}")
"""
SERVERS = {
    "MCPServer": (
        "mcp>=1.30,<2",
        "mcp2",
        "from mcp.server.fastmcp import Context, FastMCP\nmcp = FastMCP('ferry', json_response=True)\n"
        "@mcp.tool()\nasync def load(cars: list[str], ctx: Context) -> str:"
        + BODY.replace("ASK", "ctx.elicit(car, Sure)")
        + "    return ticket\nserve(mcp.streamable_http_app())\n",
    ),
    "fastmcp": (
        "fastmcp>=3.4,<4",
        "fastmcp4",
        "from fastmcp import Context, FastMCP\nmcp = FastMCP()\n"
        "@mcp.tool\nasync def load(cars: list[str], ctx: Context) -> str:"
        + BODY.replace("ASK", "ctx.elicit(car, Sure)")
        + "    return ticket\nserve(mcp.http_app(json_response=True))\n",
    ),
    "low-level": (
        "mcp>=1.30,<2",
        "mcp2",
        "from mcp import types\nfrom mcp.server import Server\nfrom starlette.applications import Starlette\n"
        "from mcp.server.streamable_http_manager import StreamableHTTPSessionManager\nserver = Server('ferry')\n"
        "@server.call_tool()\nasync def load(name: str, arguments: dict):\n    cars = arguments['cars']"
        + BODY.replace("ASK", "server.request_context.session.elicit(car, Sure.model_json_schema())")
        + "    return [types.TextContent(type='text', text=ticket)]\n"
        "sessions = StreamableHTTPSessionManager(server, json_response=True)\n"
        "app = Starlette(lifespan=lambda app: sessions.run())\napp.mount('/', sessions.handle_request)\nserve(app)\n",
    ),
}


class Replicas:
    def __init__(self, folder, ports):
        self.ledger, self.ports = folder / "ledger.txt", itertools.cycle(ports)

    def send(self, cars, previous=None, answer=None, *, port=None, capable=True, **headers):
        params = {"name": "load", "arguments": {"cars": cars}, "_meta": envelope() if capable else envelope({})}
        if previous:
            answers = dict.fromkeys(previous["inputRequests"], answer)
            params |= {"requestState": previous["requestState"], "inputResponses": answers}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        headers = {f"x-{name}": value for name, value in headers.items()} | {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": "2026-07-28",
            "mcp-method": "tools/call",
            "mcp-name": "load",
        }
        request = urllib.request.Request(f"http://127.0.0.1:{port or next(self.ports)}/mcp", body, headers)
        try:
            return json.load(urllib.request.urlopen(request, timeout=60))
        except urllib.error.HTTPError as refusal:
            with refusal:
                return json.load(refusal)

    def done(self):
        lines = self.ledger.read_text().splitlines()
        self.ledger.unlink()
        return lines


@pytest.fixture(scope="module", params=SERVERS)
def replicas(request, tmp_path_factory):
    pin, sdk, source = SERVERS[request.param]
    folder = project(tmp_path_factory.mktemp("replicas"), HEAD + source, f"{pin}\nuvicorn\nstarlette")
    assert fix(folder) == findings(folder, "MCP403", "MCP61", "MCP002") == []
    assert "<2.5" not in (folder / "requirements.txt").read_text()
    ports, env = [free_port(), free_port()], os.environ | {"MCP_REQUEST_STATE_KEY": "k" * 32}
    with ExitStack() as stack:
        for port in ports:
            stack.enter_context(listening([warm_python(sdk), "-B", "server.py", port], port, cwd=folder, env=env))
        yield Replicas(folder, ports)


def test_instances_take_rounds_in_turn_and_each_effect_happens_once(replicas):
    cars = ["van", "bus", "cab"]
    reply = replicas.send(cars)
    for car, answer in zip(cars, [YES, NO, YES], strict=True):
        assert [each["params"]["message"] for each in reply["result"]["inputRequests"].values()] == [car]
        reply = replicas.send(cars, reply["result"], answer)
    assert replicas.done() == [f"{each} {text_of(reply)}" for each in ("opened", "van", "cab")]


def test_altered_expired_moved_and_spent_state_is_refused(replicas):
    asked = replicas.send(["van"], token="ann")["result"]
    state = asked["requestState"]
    altered = asked | {"requestState": state[:30] + ("A" if state[30] != "A" else "B") + state[31:]}
    for reply in (
        replicas.send(["van"], altered, YES, token="ann"),
        replicas.send(["van"], asked, YES, token="ann", later="601"),
        replicas.send(["bus"], asked, YES, token="ann"),
        replicas.send(["van"], asked, YES, token="bo"),
    ):
        assert reply["error"]["code"] == -32602
    port = next(replicas.ports)
    first, again = (replicas.send(["van"], asked, YES, port=port, token="ann") for _ in range(2))
    assert "Invalid or expired requestState" in json.dumps(again)
    assert replicas.done() == [f"{each} {text_of(first)}" for each in ("opened", "van")]


def test_a_wrong_kind_of_answer_is_asked_for_again_and_a_missing_capability_is_named(replicas):
    asked = replicas.send(["van"])["result"]
    assert replicas.send(["van"], asked, {"roots": []})["result"]["inputRequests"] == asked["inputRequests"]
    assert len(replicas.done()) == 1
    assert replicas.send(["van"], capable=False)["error"]["code"] == -32021
    assert len(replicas.done()) == 1
