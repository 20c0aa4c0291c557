"""A Modern client on one kept-alive connection. An HTTP library would cost more than the shim that it measures."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

VERSION = "2026-07-28"


def request(method: str, params: dict[str, Any], capabilities: dict[str, Any]) -> bytes:
    meta = {
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    }
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}}).encode()


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    user: str
    capabilities: dict[str, Any]

    async def echo(self, nonce: str) -> None:
        result = await self._call("echo", arguments={"text": nonce})
        assert result["content"][0]["text"] == nonce

    async def round_trip(self, nonce: str) -> None:
        asked = await self._call("ask")
        answers = {key: {"action": "accept", "content": {"text": nonce}} for key in asked["inputRequests"]}
        result = await self._call("ask", requestState=asked["requestState"], inputResponses=answers)
        assert result["content"][0]["text"] == nonce

    async def _call(self, name: str, **params: Any) -> Any:
        body = request("tools/call", {"name": name, **params}, self.capabilities)
        head = (
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
            f"accept: application/json, text/event-stream\r\nx-user: {self.user}\r\n"
            f"mcp-protocol-version: {VERSION}\r\nmcp-method: tools/call\r\nmcp-name: {name}\r\n"
            f"content-length: {len(body)}\r\n\r\n"
        )
        self.writer.write(head.encode() + body)
        length = (await self.reader.readuntil(b"\r\n\r\n")).partition(b"content-length:")[2].split()[0]
        response = json.loads(await self.reader.readexactly(int(length)))
        assert "result" in response, response
        return response["result"]
