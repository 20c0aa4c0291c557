"""A Legacy server that costs almost nothing, so that a benchmark measures what stands in front of it.

It speaks on stdio, or on Streamable HTTP if given a port. `echo` returns its text, and `ask` asks for one.
"""

import json
import sys
from typing import Any

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "ask")]
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "benchmark", "version": "1"},
    },
    "tools/list": {"tools": TOOLS},
}
FORM = {"type": "object", "properties": {"text": {"type": "string"}}}


def reply_to(message: dict[str, Any]) -> bytes | None:
    """A question takes the id of its call, so the server has nothing to remember."""
    if "id" not in message:
        return None
    match message:
        case {"method": "tools/call", "params": {"name": "ask"}}:
            reply = {"method": "elicitation/create", "params": {"message": "Text?", "requestedSchema": FORM}}
        case {"params": {"arguments": {"text": text}}} | {"result": {"content": {"text": text}}}:
            reply = {"result": {"content": [{"type": "text", "text": text}]}}
        case _:
            reply = {"result": RESULTS.get(message.get("method", ""), {})}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode()


def serve_stdio() -> None:
    for line in sys.stdin.buffer:
        if reply := reply_to(json.loads(line)):
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.buffer.flush()


def serve_http(port: int) -> None:
    """Replies are event streams, as the SDKs send by default."""
    import asyncio

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while head := await reader.readline():
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            if not head.startswith(b"POST"):
                writer.write(b"HTTP/1.1 405 No\r\ncontent-length: 0\r\n\r\n")
            elif reply := reply_to(json.loads(await reader.readexactly(content_length(headers)))):
                event = b"event: message\ndata: %s\n\n" % reply
                writer.write(
                    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nmcp-session-id: 1\r\n"
                    b"transfer-encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(event), event)
                )
            else:
                writer.write(b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n")

    async def listen() -> None:
        await (await asyncio.start_server(serve, "127.0.0.1", port)).serve_forever()

    asyncio.run(listen())


def content_length(headers: bytes) -> int:
    return int(headers.partition(b"content-length:")[2].split()[0])


if __name__ == "__main__":
    serve_http(int(sys.argv[1])) if sys.argv[1:] else serve_stdio()
