"""A client that calls the HTTP front as an ASGI app, and shows every status, header and event."""

import asyncio
import json
from itertools import count

from shims.caller import SCOPE_KEY, Caller

PREFIX = "io.modelcontextprotocol/"
MODERN = "2026-07-28"
ASKABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
FORMS = {"elicitation": {}}
YES = {"action": "accept", "content": {}}


def modern(method, params=None, capabilities=None, meta=None, request_id=1):
    envelope = {f"{PREFIX}protocolVersion": MODERN, f"{PREFIX}clientCapabilities": capabilities or {}, **(meta or {})}
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": {**(params or {}), "_meta": envelope}}


def headers_for(message):
    params = message["params"]
    subject = params.get("name") or params.get("uri") or params.get("taskId")
    return {"mcp-protocol-version": MODERN, "mcp-method": message["method"], "mcp-name": subject}


def said(result):
    return result["content"][0]["text"]


async def quiet():
    """Returns once the shim has nothing more to do of its own accord. The clock is virtual, so this takes no time."""
    await asyncio.sleep(1)


class Exchange:
    """One HTTP request, sent at once. A header whose value is None is left out."""

    def __init__(self, app, body, headers, caller=None, method="POST", path="/mcp", expires=None):
        self.status, self.headers, self.body = None, {}, b""
        self.is_reading = asyncio.Event()
        self.is_reading.set()
        self._events = asyncio.Queue()
        self._events.put_nowait({"type": "http.request", "body": body})
        headers = {"host": "127.0.0.1:8000", "content-type": "application/json", "x-user": caller, **headers}
        pairs = [(name.encode(), str(value).encode()) for name, value in headers.items() if value is not None]
        scope = {"type": "http", "method": method, "path": path, "headers": pairs, "query_string": b""}
        scope |= {SCOPE_KEY: Caller(caller, name=caller, expires=expires)} if caller else {}
        self.task = asyncio.create_task(app(scope, self._events.get, self._record))

    def __await__(self):
        yield from asyncio.shield(self.task).__await__()
        return self

    @property
    def messages(self):
        if self.headers.get("content-type") != "text/event-stream":
            return [json.loads(self.body)] if self.body else []
        return [json.loads(line[5:]) for line in self.body.split(b"\n") if line.startswith(b"data:")]

    def heard(self, method):
        return [message["params"] for message in self.messages if message.get("method") == method]

    async def result(self):
        last = (await self).messages[-1]
        assert "result" in last, last
        return last["result"]

    async def error(self):
        last = (await self).messages[-1]
        assert "error" in last, last
        return last["error"]

    async def refusal(self):
        """The HTTP status and the JSON-RPC code."""
        code = (await self.error())["code"]
        return self.status, code

    def hang_up(self):
        self._events.put_nowait({"type": "http.disconnect"})

    async def _record(self, event):
        await self.is_reading.wait()
        if event["type"] == "http.response.start":
            self.status = event["status"]
            self.headers = {name.decode(): value.decode() for name, value in event["headers"]}
        else:
            self.body += event.get("body", b"")


class Front:
    def __init__(self, app):
        self.app = app
        self.exchanges = []

    def http(self, body=b"", headers=None, caller=None, **request):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.exchanges.append(Exchange(self.app, body, headers or {}, caller, **request))
        return self.exchanges[-1]

    def modern(self, caller=None, capabilities=None):
        return ModernClient(self, caller, capabilities)

    async def legacy(self, caller=None, capabilities=None):
        client = LegacyClient(self, caller)
        hello = {"protocolVersion": "2025-11-25", "capabilities": capabilities or {}}
        opening = client.send("initialize", hello | {"clientInfo": {"name": "old", "version": "1"}})
        client.hello = await opening.result()
        client.headers = {"mcp-session-id": opening.headers["mcp-session-id"]}
        await client.post({"method": "notifications/initialized"})
        return client


class ModernClient:
    """Every request has the id 7, as those of unrelated clients may."""

    def __init__(self, front, caller, capabilities):
        self._front = front
        self._caller = caller
        self._capabilities = capabilities

    def send(self, method, params=None, *, meta=None, level=None, headers=None):
        meta = (meta or {}) | ({f"{PREFIX}logLevel": level} if level else {})
        message = modern(method, params, self._capabilities, meta, request_id=7)
        return self._front.http(message, headers_for(message) | (headers or {}), self._caller)

    def call(self, arguments=None, name="work", **options):
        return self.send("tools/call", {"name": name, "arguments": arguments or {}}, **options)

    def retry(self, asked, answers, arguments=None, name="work", **options):
        state = {"requestState": asked["requestState"], "inputResponses": answers}
        return self.send("tools/call", {"name": name, "arguments": arguments or {}, **state}, **options)

    async def listen(self, **notifications):
        stream = self.send("subscriptions/listen", {"notifications": notifications})
        await quiet()
        return stream


class LegacyClient:
    def __init__(self, front, caller):
        self.headers = {}
        self._front = front
        self._caller = caller
        self._ids = count(1)

    def post(self, message):
        return self._front.http({"jsonrpc": "2.0", **message}, self.headers, self._caller)

    def send(self, method, params=None):
        return self.post({"id": next(self._ids), "method": method, "params": params or {}})

    def http(self, method):
        return self._front.http(b"", self.headers, self._caller, method=method)
