"""Runs a subject's server and writes down everything that it says."""

import hashlib
import json
import os
import queue
import socket
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.differential.client import Client
from tests.differential.feature import Probe
from tests.differential.wire import PATIENCE, Http, Sse, Stdio
from tests.environments import CACHE, SDKS
from tests.loopback import free_port
from tests.warm import warm_python

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
RECORDER = [Path(__file__).with_name(name).read_text() for name in ("recording.py", "client.py", "wire.py")]


class BrokenServerError(Exception):
    """It did not start, exited, or stopped answering."""


def recorded_before(subject, folder):
    """The old SDKs do not change, so what they said is kept between runs."""
    inputs = (RECORDER, SDKS[subject.line], subject.transport, subject.files, subject.features)
    kept = CACHE / "differential" / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]}.json"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(record(subject, folder, subject.line, modern=False)))
        draft.replace(kept)
    return json.loads(kept.read_text())


def record(subject, folder, sdk, *, modern):
    port, log = free_port(), folder.with_suffix(".log")
    env = os.environ | {"PORT": str(port)} | subject.first.env
    with log.open("wb") as stderr, ExitStack() as stack:
        stdout = subprocess.PIPE if subject.transport == "stdio" else stderr
        options = {"cwd": folder, "env": env, "stdin": subprocess.PIPE, "stdout": stdout, "stderr": stderr}
        process = stack.enter_context(subprocess.Popen([warm_python(sdk), "-B", "server.py"], **options))
        stack.callback(process.kill)

        def connect():
            if subject.transport == "stdio":
                return Client(Stdio(process), modern)
            _await_port(process, port)
            kind = Http if subject.transport == "http" else Sse
            return Client(stack.enter_context(closing(kind(port, subject.first.path))), modern)

        try:
            text = json.dumps(dict(_conversation(subject, connect)))
        except (OSError, queue.Empty) as error:
            raise BrokenServerError(f"{error!r} on {sdk}: {log.read_text()[-700:]}") from error
    return json.loads(text.replace(f":{port}", ":PORT").replace(str(folder), "FOLDER"))


def _await_port(process, port):
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.02)
    raise ConnectionError("the server is not listening")


def _conversation(subject, connect):
    """The first caller asks for the lists, with the headers of the first probe."""
    headers = subject.first.probes[0].headers if subject.first.probes else {}
    clients = {"first": connect()}
    yield "identity", clients["first"].open(headers)
    for method, key in LISTS.items():
        reply = clients["first"].play(Probe(method, headers=headers))
        for entry in reply.get("result", {}).pop(key, []):
            yield f"{method} {entry.get('uri') or entry.get('uriTemplate') or entry['name']}", entry
        yield method, reply
    for feature in subject.features:
        for number, probe in enumerate(feature.probes, 1):
            label = f"{feature.name} {number}: {probe.method} {probe.params.get('name') or probe.params.get('uri', '')}"
            caller = "first" if subject.transport == "stdio" else probe.caller
            if caller not in clients:
                client = connect()
                if "serverInfo" not in (refusal := client.open(probe.headers)):
                    yield label, refusal
                    continue
                clients[caller] = client
            yield label, clients[caller].play(probe)
