"""A first calls file, from a server's own lists. Every call in it is disabled."""

import json
from typing import Any

from migrate.client.base import LISTINGS, refuse
from migrate.client.connection import connected
from migrate.client.json_values import Json, objects_in
from migrate.client.legacy import LegacyClient
from migrate.verification.schemas import inlined
from shims.protocol.jsonrpc import member
from shims.upstream import Endpoint

FORMATS = {
    "date": "2026-01-01",
    "date-time": "2026-01-01T00:00:00Z",
    "email": "user@example.invalid",
    "uri": "https://example.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
NOTE_CHARACTERS = 100


async def starter_calls(endpoint: Endpoint, timeout: float) -> list[Json]:
    async with connected(endpoint, timeout) as connection:
        client = LegacyClient(connection, refuse)
        await client.open()
        tools, prompts, resources, templates = [await client.entries(listing) for listing in LISTINGS]
    return [
        *map(_tool_call, tools),
        *(_call("prompt", prompt, "name") | {"arguments": _prompt_arguments(prompt)} for prompt in prompts),
        *(_call("resource", resource, "uri") for resource in resources),
        *(_call("resource", template, "uriTemplate") for template in templates),
    ]


def starter_file(calls: list[Json]) -> str:
    return json.dumps({"version": 1, "masks": [], "calls": calls}, indent=2, ensure_ascii=False) + "\n"


def _call(kind: str, entry: Json, key: str) -> Json:
    call = {"enabled": False, kind: str(entry.get(key))}
    summary = str(entry.get("description") or "").strip().partition("\n")[0][:NOTE_CHARACTERS]
    if member(entry, "annotations").get("readOnlyHint"):
        summary = f"Declared read-only. {summary}".strip()
    return call | {"note": summary} if summary else call


def _tool_call(tool: Json) -> Json:
    arguments = _example(inlined(member(tool, "inputSchema")) | {"type": "object"})
    call = _call("tool", tool, "name") | {"arguments": member(arguments)}
    return call | {"task": True} if member(tool, "execution").get("taskSupport") in ("optional", "required") else call


def _prompt_arguments(prompt: Json) -> Json:
    return {
        str(argument.get("name")): "text"
        for argument in objects_in(prompt.get("arguments"))
        if argument.get("required")
    }


def _example(schema: Json) -> Any:
    """A value that the schema is likely to accept, with only what it requires."""
    match schema:
        case {"const": value} | {"examples": [value, *_]} | {"default": value} | {"enum": [value, *_]}:
            return value
        case {"anyOf": [dict(first), *_]} | {"oneOf": [dict(first), *_]} | {"allOf": [dict(first), *_]} if (
            "type" not in schema
        ):
            return _example(first)
        case {"type": [first, *_]}:
            return _example(schema | {"type": first})
        case {"type": "object", "required": list(required)}:
            return {str(name): _example(member(schema, "properties", str(name))) for name in required}
        case {"type": "object"}:
            return {}
        case {"type": "array"}:
            return [_example(member(schema, "items"))]
        case {"type": "integer" | "number"}:
            return schema.get("minimum", 1)
        case {"type": "boolean"}:
            return False
        case {"type": "null"}:
            return None
    return FORMATS.get(str(schema.get("format")), "text")
