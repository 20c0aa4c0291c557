"""A receiver that remembers what a transport told it."""

import asyncio
from contextlib import asynccontextmanager

INITIALIZE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


class Recorder:
    def __init__(self):
        self.messages = []
        self.outcomes = {}
        self.ending = None
        self.transport = None

    def received(self, message, origin):
        self.messages.append((message, origin))
        if "method" not in message:
            self.outcomes[message.get("id")] = message

    def failed(self, request_id, error):
        self.outcomes[request_id] = error

    def closed(self, error):
        assert self.ending is None
        self.ending = error

    def start(self, request_id, method, params=None, headers=None):
        self.transport.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}}, headers)

    def notify(self, method, params=None):
        self.transport.send({"jsonrpc": "2.0", "method": method, "params": params or {}})

    async def outcome(self, request_id):
        """The response, or the error that came instead."""
        return await until(lambda: self.outcomes.get(request_id) or self.ending)

    async def ask(self, request_id, method, params=None, headers=None):
        self.start(request_id, method, params, headers)
        return await self.outcome(request_id)

    async def heard(self, method):
        """The first message with this method, and its origin."""
        return await until(lambda: next((pair for pair in self.messages if pair[0].get("method") == method), None))

    async def handshake(self, **overrides):
        response = await self.ask("init", "initialize", INITIALIZE | overrides)
        self.notify("notifications/initialized")
        return response["result"]


@asynccontextmanager
async def connected(endpoint):
    recorder = Recorder()
    recorder.transport = await endpoint.connect(recorder)
    try:
        yield recorder
    finally:
        await recorder.transport.close()
