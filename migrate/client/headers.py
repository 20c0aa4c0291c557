"""The HTTP headers that mirror a Modern request's body."""

import base64
import json

from migrate.client.json_values import Json
from shims.protocol import names
from shims.protocol.jsonrpc import member
from shims.protocol.tools import Tool


def mirrored(version: str, method: str, params: Json, tool: Tool | None) -> dict[str, str]:
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": method}
    if method in names.SUBJECTS:
        headers["Mcp-Name"] = _encoded(params[names.SUBJECTS[method]])
    for suffix, path in tool.header_params.items() if tool else ():
        if (value := member(params, "arguments", *path[:-1]).get(path[-1])) is not None:
            headers[f"Mcp-Param-{suffix}"] = _encoded(value)
    return headers


def _encoded(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="
