"""A stdio server with no SDK, for what no SDK would send.

Its argument maps "METHOD" or "VERSION METHOD" to a reply, "hang" or "exit", or to a list of notifications and one of
those. It notes each method in requests.log.
"""

import json
import sys

replies = json.loads(sys.argv[1])
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request or "method" not in request:
        continue
    method, params = request["method"], request.get("params", {})
    with open("requests.log", "a") as log:
        print(f"{method} {params.get('name', '')}".strip(), file=log)
    version = params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    steps = replies.get(f"{version} {method}") or replies.get(method) or {"error": {"code": -32601, "message": "What?"}}
    for step in steps if isinstance(steps, list) else [steps]:
        if step == "exit":
            sys.exit("giving up \x1b[31mnow")
        if step != "hang":
            identity = {} if "method" in step else {"id": request["id"]}
            print(json.dumps({"jsonrpc": "2.0", **identity, **step}), flush=True)
