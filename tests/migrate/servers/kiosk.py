"""A Dual-era server with no SDK, so that its environments take no time to build. It speaks HTTP if PORT is set."""

import json
import os
import socket
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PRICE = 4
LOGIN = os.environ.get("LOGIN")
PATH = "/api/mcp"


def receipt():
    return f"{uuid.uuid4()} costs {PRICE} at {time.time()}"


def surroundings():
    """Notes what it can see in the file that NOTES names."""
    with socket.socket() as probe:
        reached = probe.connect_ex(("127.0.0.1", int(os.environ["OUTSIDE"]))) == 0
    seen = {
        "reached": reached,
        "files": sorted(os.listdir()),
        "home": os.listdir(Path.home()),
        "variables": [*os.environ],
    }
    Path(os.environ["NOTES"]).write_text(json.dumps(seen))
    return f"{os.environ['API_TOKEN']} {PRICE}"


def burn():
    Path("ashes").touch(exist_ok=False)
    return "burnt"


def crash():
    os._exit(3)


def order():
    time.sleep(60)


def deliver():
    time.sleep(60)


OFFERED = (order, deliver, receipt, surroundings, burn, crash)
TOOLS = {tool.__name__: tool for tool in OFFERED if tool.__name__ in os.environ["TOOLS"]}


def reply(request):
    info = {"name": "kiosk", "version": "1"}
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name != "burn"}}
        for name in TOOLS
    ]
    results = {
        "initialize": lambda: {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
        "server/discover": lambda: {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
        "tools/list": lambda: {"tools": tools},
        "tools/call": lambda: {"content": [{"type": "text", "text": TOOLS[request["params"]["name"]]()}]},
    }
    envelope = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    result = results.get(request["method"], dict)() | envelope | {"_meta": {"io.modelcontextprotocol/serverInfo": info}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_stranger = LOGIN and self.headers["Authorization"] != LOGIN
        status = 404 if self.path != PATH else 401 if is_stranger else 200 if "id" in request else 202
        body = reply(request).encode() if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    if "PORT" in os.environ:
        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(reply(message), flush=True)
