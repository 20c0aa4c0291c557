"""A Legacy server on stdio that writes what it does to a ledger, in the folder that it is given."""

import json
import os
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
FORM = {"type": "object", "title": "Text", "properties": {"text": {"type": "string"}}}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "resources": {"subscribe": True},
    "tasks": {"cancel": {}, "requests": {"tools": {"call": {}}}},
}
TOOLS = [
    {"name": "job", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}},
    *(
        {"name": name, "inputSchema": {"type": "object"}}
        for name in ("pid", "count", "environment", "large", "ask", "hold", "change", "flood")
    ),
]

writing = threading.Lock()
labels, statuses, subscribed, counted = {}, {}, set(), []


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def record(label, event):
    with (FOLDER / "ledger").open("a") as ledger:
        ledger.write(f"{label} {event}\n")


def say(request_id, text):
    send(id=request_id, result={"content": [{"type": "text", "text": str(text)}]})


def ask(request_id, label, meta):
    """A question takes the id of the request that waits for it."""
    labels[request_id] = label
    send(id=request_id, method="elicitation/create", params={"message": label, "requestedSchema": FORM, **meta})


def hold(request_id, label):
    while not (FOLDER / f"release-{label}").exists():
        time.sleep(0.01)
    say(request_id, "released")


def task(label):
    moment = "2026-01-01T00:00:00Z"
    return {"taskId": label, "status": statuses[label], "ttl": None, "createdAt": moment, "lastUpdatedAt": moment}


def call(request_id, params):
    arguments = params.get("arguments", {})
    if label := arguments.get("label"):
        labels[request_id] = label
        record(label, "started")
    match params["name"]:
        case "pid":
            say(request_id, os.getpid())
        case "count":
            counted.append(request_id)
            say(request_id, len(counted))
        case "environment":
            say(request_id, json.dumps(dict(os.environ)))
        case "large":
            say(request_id, "x" * arguments["size"])
        case "ask":
            ask(request_id, label, {})
        case "hold":
            if token := params.get("_meta", {}).get("progressToken"):
                send(method="notifications/progress", params={"progressToken": token, "progress": 1})
            threading.Thread(target=hold, args=(request_id, label), daemon=True).start()
        case "job":
            statuses[label] = "working"
            send(id=request_id, result={"task": task(label)})
        case "change":
            for uri in subscribed & {arguments.get("uri")}:
                send(method="notifications/resources/updated", params={"uri": uri})
            send(method="notifications/tools/list_changed")
            say(request_id, os.getpid())
        case "flood":
            for step in range(arguments["megabytes"]):
                progress = {"progressToken": params["_meta"]["progressToken"], "progress": step, "message": "x" * 2**20}
                send(method="notifications/progress", params=progress)


def serve(request_id, method, params):
    match method:
        case "initialize":
            info = {"name": "ledger", "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "serverInfo": info}
        case "tools/list":
            return {"tools": TOOLS}
        case "tools/call":
            return call(request_id, params)
        case "resources/subscribe":
            subscribed.add(params["uri"])
        case "tasks/get":
            return task(params["taskId"])
        case "tasks/result":
            related = {"io.modelcontextprotocol/related-task": {"taskId": params["taskId"]}}
            return ask(request_id, params["taskId"], {"_meta": related})
        case "tasks/cancel":
            statuses[params["taskId"]] = "cancelled"
            record(params["taskId"], "cancelled")
            return task(params["taskId"])
    return {}


for line in sys.stdin:
    match json.loads(line):
        case {"method": "notifications/cancelled", "params": {"requestId": request_id}} if request_id in labels:
            record(labels[request_id], "cancelled")
        case {"id": request_id, "method": method} as request:
            if (result := serve(request_id, method, request.get("params") or {})) is not None:
                send(id=request_id, result=result)
        case {"id": request_id, "result": answer}:
            record(labels[request_id], f"answered:{answer['action']}")
            if statuses.get(labels[request_id]) == "working":
                statuses[labels[request_id]] = "completed"
            say(request_id, answer.get("content", {}).get("text"))
