"""HTTP clients of both eras. Each request takes a new connection, so a load balancer spreads them."""

import asyncio
import inspect
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count

import httpx

PREFIX = "io.modelcontextprotocol/"
ASKABLE = {"elicitation": {"form": {}}, "extensions": {f"{PREFIX}tasks": {}}}
PATIENCE_SECONDS = 30

_ids = count(1)


async def until(condition):
    """The first true value of `condition`, which may be async."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)


def accept(text):
    return {"action": "accept", "content": {"text": text}}


@dataclass
class Answer:
    status: int
    headers: httpx.Headers
    message: dict

    @property
    def result(self):
        assert "result" in self.message, self
        return self.message["result"]

    @property
    def text(self):
        return self.result["content"][0]["text"]

    @property
    def failure(self):
        assert "error" in self.message, self
        return self.status, self.message["error"]["code"]

    @property
    def cause(self):
        return self.message["error"]["message"]


class Stream:
    def __init__(self, response):
        self.response = response
        self._lines = response.aiter_lines()

    async def next(self):
        """The next message, or None at a clean end."""
        is_stream = self.response.headers.get("content-type") == "text/event-stream"
        async with asyncio.timeout(PATIENCE_SECONDS):
            async for line in self._lines:
                if line.startswith("data:") or not is_stream:
                    return json.loads(line.removeprefix("data:"))
        return None

    async def answer(self):
        last = {}
        while message := await self.next():
            last = message
        return Answer(self.response.status_code, self.response.headers, last)


class Client:
    def __init__(self, origin, headers=None, transport=None):
        self.origin, self.headers, self._transport = origin, headers or {}, transport

    @asynccontextmanager
    async def http(self, method, headers=None, **body):
        headers = {"accept": "application/json, text/event-stream", **self.headers, **(headers or {})}
        async with (
            httpx.AsyncClient(
                verify=False, trust_env=False, timeout=PATIENCE_SECONDS, transport=self._transport
            ) as web,
            web.stream(method, f"{self.origin}/mcp", headers=headers, **body) as response,
        ):
            yield Stream(response)

    async def request(self, method, **params):
        async with self.open(method, **params) as stream:
            return await stream.answer()

    async def call(self, name, **arguments):
        return await self.request("tools/call", name=name, arguments=arguments)


class Modern(Client):
    capabilities = ASKABLE

    def open(self, method, meta=None, **params):
        meta = {f"{PREFIX}protocolVersion": "2026-07-28", f"{PREFIX}clientCapabilities": self.capabilities} | (
            meta or {}
        )
        headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": method}
        if subject := params.get("name") or params.get("taskId"):
            headers["mcp-name"] = subject
        message = {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": {**params, "_meta": meta}}
        return self.http("POST", headers, json=message)

    async def suspend(self, label):
        """Calls `ask`, and returns what `retry` needs."""
        result = (await self.call("ask", label=label)).result
        (key,) = result["inputRequests"]
        return label, key, result["requestState"]

    async def retry(self, suspended, text="yes"):
        label, key, state = suspended
        retry = {"requestState": state, "inputResponses": {key: accept(text)}}
        return await self.request("tools/call", name="ask", arguments={"label": label}, **retry)

    async def start_task(self, label):
        return (await self.call("job", label=label)).result["taskId"]

    async def task_in(self, task_id, status):
        async def poll():
            task = (await self.request("tasks/get", taskId=task_id)).result
            return task["status"] == status and task

        return await until(poll)

    async def finish_task(self, task_id, text):
        (key,) = (await self.task_in(task_id, "input_required"))["inputRequests"]
        assert (await self.request("tasks/update", taskId=task_id, inputResponses={key: accept(text)})).result
        return (await self.task_in(task_id, "completed"))["result"]["content"][0]["text"]

    @asynccontextmanager
    async def listen(self, **notifications):
        async with self.open("subscriptions/listen", notifications=notifications) as stream:
            acknowledgement = await stream.next()
            assert acknowledgement.get("method") == "notifications/subscriptions/acknowledged", acknowledgement
            stream.honoured = acknowledgement["params"]["notifications"]
            yield stream


class Legacy(Client):
    def open(self, method, **params):
        return self.http("POST", json={"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params})

    async def tell(self, **message):
        async with self.http("POST", json={"jsonrpc": "2.0", **message}) as stream:
            return stream.response.status_code

    async def initialize(self):
        hello = {"capabilities": {"elicitation": {}}, "clientInfo": {"name": "test", "version": "1"}}
        answer = await self.request("initialize", protocolVersion="2025-11-25", **hello)
        if "result" in answer.message:
            self.headers = {**self.headers, "mcp-session-id": answer.headers["mcp-session-id"]}
            assert await self.tell(method="notifications/initialized") == 202
        return answer

    def moved(self, origin=None, headers=None):
        """The same session, at another address or with other credentials."""
        return Legacy(origin or self.origin, {**self.headers, **(headers or {})})
