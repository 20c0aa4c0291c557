"""The HTTP headers that mirror a Modern request's body."""

import base64
import json
from collections.abc import Iterator

from migrate.client.json_values import Json, object_at

NAMED_BY = {
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
    "tasks/get": "taskId",
    "tasks/update": "taskId",
}


def mirrored(version: str, method: str, params: Json, input_schema: Json) -> dict[str, str]:
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": method}
    if method in NAMED_BY:
        headers["Mcp-Name"] = _encoded(params[NAMED_BY[method]])
    for path, schema in header_parameters(input_schema):
        if (value := object_at(params, "arguments", *path[:-1]).get(path[-1])) is not None:
            headers[f"Mcp-Param-{schema['x-mcp-header']}"] = _encoded(value)
    return headers


def header_parameters(schema: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """The path and schema of each parameter with `x-mcp-header` that is reached through `properties` alone."""
    for name in object_at(schema, "properties"):
        parameter = object_at(schema, "properties", name)
        if "x-mcp-header" in parameter:
            yield (*path, name), parameter
        yield from header_parameters(parameter, (*path, name))


def _encoded(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="
