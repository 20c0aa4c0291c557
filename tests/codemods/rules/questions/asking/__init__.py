"""Servers that ask questions, and a bare client of either era to put them through their paces."""

import itertools
import json
import queue
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.codemods.harness import fix
from tests.warm import warm_python

HERE = Path(__file__).parent
META = "io.modelcontextprotocol/"
CAPABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
WITH_TASKS = CAPABLE | {"extensions": {META + "tasks": {}}}
YES = {"action": "accept", "content": {"sure": True}}
NO = {"action": "decline"}
IDENTITY = {"name": "test", "version": "1"}
PATIENCE = 60


def fixed(name, folder):
    """A copy of one of the servers, after `migrate fix`."""
    project = shutil.copytree(HERE / name, folder / name)
    (project / "requirements.txt").write_text("mcp>=1.30,<2\nuvicorn\n")
    assert fix(project) == []
    return project


def envelope(capabilities=CAPABLE, **meta):
    fields = {"protocolVersion": "2026-07-28", "clientCapabilities": capabilities}
    return {META + name: value for name, value in fields.items()} | meta


def text_of(reply):
    return reply["result"]["content"][0]["text"]


def eventually(probe):
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Caller:
    """Speaks to a server over stdio. Elicitations get `answers` in order, and `asked` records every question."""

    def __init__(self, process, modern):
        self.process, self.modern = process, modern
        self.answers, self.asked, self.notifications = [], [], []
        self._ids, self._lines, self._replies = itertools.count(1), queue.Queue(), {}
        threading.Thread(target=lambda: [*map(self._lines.put, process.stdout), self._lines.put(b"")]).start()

    def write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def start(self, method, **params):
        if self.modern:
            params["_meta"] = envelope() | params.get("_meta", {})
        self.write(id=(request_id := next(self._ids)), method=method, params=params)
        return request_id

    def reply_to(self, request_id):
        while request_id not in self._replies:
            message = json.loads(self._lines.get(timeout=PATIENCE))
            if "method" not in message:
                self._replies[message["id"]] = message
            elif "id" not in message:
                self.notifications.append(message)
            else:
                assert not self.modern, f"a server-initiated request: {message}"
                self.write(id=message["id"], result=self.answer(message))
        return self._replies.pop(request_id)

    def send(self, method, **params):
        """One round."""
        return self.reply_to(self.start(method, **params))

    def finish(self, method, **params):
        """As many rounds as it takes."""
        reply = self.send(method, **params)
        while (result := reply.get("result", {})).get("resultType") == "input_required":
            responses = {key: self.answer(request) for key, request in result["inputRequests"].items()}
            reply = self.send(method, **params, inputResponses=responses, requestState=result["requestState"])
        return reply

    def call(self, name, *answers, **arguments):
        self.answers, self.asked = list(answers), []
        return text_of(self.finish("tools/call", name=name, arguments=arguments))

    def answer(self, request):
        params = request.get("params", {})
        if request["method"] == "roots/list":
            self.asked.append("roots")
            return {"roots": [{"uri": "file:///lobby", "name": "lobby"}]}
        if request["method"] == "sampling/createMessage":
            self.asked.append(text := params["messages"][0]["content"]["text"])
            return {"role": "assistant", "model": "shout", "content": {"type": "text", "text": text.upper()}}
        self.asked.append(params["message"])
        return self.answers.pop(0)


@contextmanager
def calling(project, sdk, *, modern):
    command = [warm_python(sdk), "-B", "-W", "ignore", "server.py"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            caller = Caller(process, modern)
            if not modern:
                hello = {"protocolVersion": "2025-11-25", "capabilities": CAPABLE, "clientInfo": IDENTITY}
                caller.handshake = caller.send("initialize", **hello)["result"]
                caller.write(method="notifications/initialized")
            yield caller
            process.stdin.close()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
