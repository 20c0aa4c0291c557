"""A Legacy server in memory whose part the test plays, so that every order of events can be staged."""

import asyncio
import json
from dataclasses import dataclass
from itertools import count

from shims.upstream import TransportError

INFO = {"name": "played", "version": "3"}
EVERYTHING = {
    "tools": {"listChanged": True},
    "prompts": {},
    "resources": {"subscribe": True},
    "logging": {},
    "completions": {},
}
_MODERN_ONLY = (
    "server/discover",
    "subscriptions/listen",
    "tasks/update",
    "2026-07-28",
    "requestState",
    "inputResponses",
    "resultType",
    "modelcontextprotocol/client",
    "modelcontextprotocol/logLevel",
    "modelcontextprotocol/tasks",
)


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def form(title=None, message="Go ahead?"):
    schema = {"type": "object", "properties": {}} | ({"title": title} if title else {})
    return {"message": message, "requestedSchema": schema}


@dataclass
class Asked:
    """A request that has reached the server."""

    session: "Session"
    id: object
    method: str
    params: dict

    @property
    def is_cancelled(self):
        return any(params["requestId"] == self.id for params in self.session.got("notifications/cancelled"))

    def reply(self, result):
        self.session.write({"id": self.id, "result": result}, self.id)

    def fail(self, code, message="It failed", **more):
        self.session.write({"id": self.id, "error": {"code": code, "message": message, **more}}, self.id)

    def ask(self, method, params=None):
        return self.session.ask(method, params, self.id)

    def elicit(self, title=None, message="Go ahead?"):
        return self.ask("elicitation/create", form(title, message))

    def log(self, data, level="info"):
        self.session.notify("notifications/message", {"level": level, "data": data}, self.id)

    def progress(self, message):
        params = {"progressToken": self.params["_meta"]["progressToken"], "progress": 1, "message": message}
        self.session.notify("notifications/progress", params, self.id)


class Session:
    """One connection: what a process is on stdio."""

    def __init__(self, server, receiver):
        self.holds_state = True
        self.messages = []
        self.is_open = True
        self._server = server
        self._receiver = receiver
        self._questions = {}
        self._ids = count(1)

    def got(self, method):
        return [message.get("params") for message in self.messages if message.get("method") == method]

    def ask(self, method, params=None, origin=None):
        """A future for the whole response."""
        question_id = next(self._ids)
        answer = self._questions[question_id] = asyncio.get_running_loop().create_future()
        self.write({"id": question_id, "method": method, "params": params or {}}, origin)
        return answer

    def notify(self, method, params=None, origin=None):
        self.write({"method": method, "params": params or {}}, origin)

    def write(self, message, origin=None):
        copy = json.loads(json.dumps({"jsonrpc": "2.0", **message}))
        self._soon(self._receiver.received, copy, origin if self._server.names_origins else None)

    def crash(self):
        self._soon(self._crash)

    def send(self, message, headers=None):
        if not self.is_open:
            raise TransportError("the played server has gone")
        written = json.dumps(message)
        self.messages.append(message := json.loads(written))
        self._server.faults += [f"{word} in {written}" for word in _MODERN_ONLY if word in written]
        if self.messages[0].get("method") != "initialize":
            self._server.faults.append(f"{written} before initialize")
        if "method" not in message:
            if (answer := self._questions.pop(message["id"], None)) is None:
                self._server.faults.append(f"{written} answers no open question")
            elif not answer.done():
                answer.set_result(message)
        else:
            self._server.handle(Asked(self, message.get("id"), message["method"], message.get("params", {})))

    def abandon(self, request_id):
        pass

    async def close(self, grace=None):
        self.grace = grace
        if self._server.exit_seconds:
            await asyncio.sleep(min(self._server.exit_seconds, grace or 1))
        self.is_open = False

    def _crash(self):
        self.is_open = False
        self._receiver.closed(TransportError("played exited with status 3"))

    def _soon(self, callback, *arguments):
        asyncio.get_running_loop().call_soon(lambda: self.is_open and callback(*arguments))


class PlayedServer:
    """It deals with the methods in `handlers` by itself, and leaves other requests for `next`."""

    def __init__(self):
        self.capabilities = dict(EVERYTHING)
        self.version = "2025-11-25"
        self.tools = [{"name": "work", "inputSchema": {"type": "object"}}]
        self.names_origins = False
        """As Streamable HTTP does, and stdio cannot."""
        self.sessions = []
        self.most_at_once = 0
        self.exit_seconds = 0
        self.faults = []
        """Whatever arrived that was not valid Legacy traffic."""
        self.waiting = asyncio.Queue()
        self.handlers = {
            "initialize": self._greet,
            "tools/list": lambda asked: asked.reply({"tools": self.tools}),
            "logging/setLevel": lambda asked: asked.reply({}),
            "resources/subscribe": lambda asked: asked.reply({}),
            "resources/unsubscribe": lambda asked: asked.reply({}),
        }

    def __str__(self):
        return "played"

    async def connect(self, receiver):
        self.sessions.append(Session(self, receiver))
        self.most_at_once = max(self.most_at_once, sum(session.is_open for session in self.sessions))
        return self.sessions[-1]

    def handle(self, asked):
        if handler := self.handlers.get(asked.method):
            handler(asked)
        elif asked.id is not None:
            self.waiting.put_nowait(asked)

    async def next(self, method="tools/call"):
        asked = await self.waiting.get()
        assert asked.method == method
        return asked

    def got(self, method):
        return [params for session in self.sessions for params in session.got(method)]

    def _greet(self, asked):
        hello = {"protocolVersion": self.version, "capabilities": self.capabilities, "serverInfo": INFO}
        asked.reply(hello | {"instructions": "Be brief."})
