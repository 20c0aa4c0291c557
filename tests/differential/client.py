"""A client of either era, which shares no code with the product or an SDK."""

import itertools
import queue
from contextlib import suppress

from tests.differential.wire import PATIENCE

META = "io.modelcontextprotocol/"
IDENTITY = {"name": "differential", "version": "1"}
CAPABILITIES = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
ENVELOPE = {
    f"{META}protocolVersion": "2026-07-28",
    f"{META}clientInfo": IDENTITY,
    f"{META}clientCapabilities": CAPABILITIES,
    f"{META}logLevel": "debug",
}
CHANGES = {"toolsListChanged": True, "resourcesListChanged": True, "promptsListChanged": True}
ROUNDS = 10


class Client:
    def __init__(self, wire, modern):
        self.wire, self.modern = wire, modern
        self.ids = itertools.count(1)
        self.headers, self.replies = {}, {}
        self.answers, self.questions, self.notifications = [], [], []
        self.is_listening = False

    def open(self, headers):
        """What the server says of itself, or its refusal."""
        self.headers = headers
        if self.modern:
            reply = self._await(self._start("server/discover", {}))
        else:
            hello = {"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "clientInfo": IDENTITY}
            reply = self._await(self._start("initialize", hello))
        if (result := reply.get("result")) is None:
            return reply
        if not self.modern:
            self._send({"method": "notifications/initialized"})
        info = result.get("serverInfo") or result.get("_meta", {}).get(f"{META}serverInfo", {})
        return {"serverInfo": info, "instructions": result.get("instructions")}

    def play(self, probe):
        self.headers, self.answers, self.questions = probe.headers, list(probe.answers), []
        verb, _, path = probe.method.partition(" ")
        if path:
            response = self.wire.request(verb, path, probe.headers, probe.params or None)
            return {"status": response.status, "text": response.read().decode()}
        params = dict(probe.params)
        if probe.padding:
            params["arguments"] = params["arguments"] | {"padding": "x" * probe.padding}
        if probe.hears:
            params["_meta"] = {"progressToken": "progress"} | params.get("_meta", {})
            self._listen()
        self.notifications = []
        started = [self._start(probe.method, params) for _ in range(probe.times)]
        replies = [self._finish(probe.method, params, self._await(each)) for each in started]
        seen = replies[0] if probe.times == 1 else {"replies": sorted(replies, key=str)}
        with suppress(queue.Empty):
            while probe.hears:
                self._receive(3 if len(self.notifications) < probe.hears else 0.05)
        if probe.hears:
            seen["notifications"] = sorted(self.notifications, key=lambda each: each["method"])
        return seen | ({"questions": self.questions} if self.questions else {})

    def _listen(self):
        if self.is_listening:
            return
        self.is_listening = True
        if not self.modern:
            self.wire.listen(self.headers)
            return
        self.notifications = []
        request = self._start("subscriptions/listen", {"notifications": CHANGES})
        while not self.notifications and request not in self.replies:
            self._receive(PATIENCE)

    def _finish(self, method, params, reply):
        for _ in range(ROUNDS):
            result = reply.get("result", {})
            if result.get("resultType") != "input_required":
                break
            answers = {key: self._answer(each) for key, each in result.get("inputRequests", {}).items()}
            state = {"requestState": result["requestState"]} if "requestState" in result else {}
            reply = self._await(self._start(method, params | state | {"inputResponses": answers}))
        return reply

    def _send(self, message):
        self.wire.send({"jsonrpc": "2.0", **message}, self.headers)

    def _start(self, method, params):
        if self.modern:
            params = params | {"_meta": ENVELOPE | params.get("_meta", {})}
        self._send({"id": (request := next(self.ids)), "method": method, "params": params})
        return request

    def _await(self, request):
        while request not in self.replies:
            self._receive(PATIENCE)
        return self.replies.pop(request)

    def _receive(self, seconds):
        if (message := self.wire.incoming.get(timeout=seconds)) is None:
            raise ConnectionError("the server exited")
        message.pop("jsonrpc", None)
        if "method" not in message:
            self.replies[message.pop("id", None)] = message
        elif "id" in message:
            self._send({"id": message["id"], "result": self._answer(message)})
        else:
            params = {key: value for key, value in (message.get("params") or {}).items() if key != "_meta"}
            self.notifications.append(message if params else {"method": message["method"]})

    def _answer(self, request):
        self.questions.append({"method": request["method"], "params": request.get("params") or {}})
        if request["method"] == "elicitation/create":
            return self.answers.pop(0) if self.answers else {"action": "decline"}
        if request["method"] == "sampling/createMessage":
            return {"role": "assistant", "model": "echo", "content": {"type": "text", "text": "sampled"}}
        return {"roots": [{"uri": "file:///srv/data", "name": "data"}]} if request["method"] == "roots/list" else {}
