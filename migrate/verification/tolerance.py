"""The differences that do not count. MIGRATION.md lists the same ones, and no others."""

import json
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from migrate.client.base import Introduction
from migrate.client.json_values import Json, objects_in, subschemas, too_deep
from migrate.verification.schemas import inlined
from shims.protocol.jsonrpc import member

MASK = "<masked>"
UNCODED = 0
"""What mcp 1.x sends for any exception that has no code of its own."""
NOT_FOUND_CODES = (UNCODED, -32002, -32602)
GENERAL_CODES = (-32602, -32603)

_ENVELOPE = ("resultType", "ttlMs", "cacheScope", "elicitationId")
_SDK_META = ("io.modelcontextprotocol/", "fastmcp", "_fastmcp", "progressToken", "traceparent", "tracestate")
_SCHEMAS = ("inputSchema", "outputSchema", "requestedSchema")
_USER_DATA = ("structuredContent", "data", "arguments")
_DEFAULTS: Sequence[object] = (
    ("isError", False),
    ("mode", "form"),
    ("description", ""),
    ("icons", []),
    ("arguments", []),
)
_NO_TASKS: Sequence[Json] = ({}, {"taskSupport": "forbidden"})
_EARLIEST_MINOR = {"2025-03-26": 8, "2025-06-18": 10, "2025-11-25": 23}
"""No release of mcp 1.x before these speaks the revision."""
_PYDANTIC_RELEASE = re.compile(r"(?<=errors\.pydantic\.dev/)[\d.]+")


def plain(value: Any) -> Any:
    """A protocol object without its envelope, and with one spelling for what has several. Users' data is kept whole."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, inner in value.items():
        if key == "_meta":
            inner = {name: item for name, item in member(inner).items() if not name.startswith(_SDK_META)} or None
        elif key in _SCHEMAS:
            inner = _schema(member(inner)) or None
        elif key == "content" and inner == [{"type": "text", "text": "[]"}]:
            inner = []
        elif key not in _USER_DATA:
            inner = plain(inner)
        if inner is not None and key not in _ENVELOPE and (key, inner) not in _DEFAULTS:
            kept[key] = inner
    return kept


def entry(listed: Json, *, modern: bool) -> Json:
    """A tool, prompt, resource or template. `modern` is the era of the comparison, for both sides of it."""
    kept = member(plain(listed))
    if "inputSchema" in kept and not {"fastmcp", "_fastmcp"}.isdisjoint(member(listed, "_meta")):
        _without_fastmcp_habits(kept)
    if modern or kept.get("execution") in _NO_TASKS:
        kept.pop("execution", None)
    if "arguments" in kept:
        kept["arguments"] = [{"required": False} | plain(argument) for argument in objects_in(kept["arguments"])]
    return kept


def _without_fastmcp_habits(tool: Json) -> None:
    """Version 4 makes a title of the name, and says that it refuses other arguments, as it always did."""
    if tool.get("title") == str(tool.get("name")).replace("_", " ").replace("-", " ").title():
        del tool["title"]
    if member(tool, "inputSchema").get("additionalProperties") is False:
        del tool["inputSchema"]["additionalProperties"]
    if member(tool, "outputSchema").get("x-fastmcp-wrap-result"):
        tool["outputSchema"].pop("description", None)


def replies(before: Sequence[Json], after: Sequence[Json], method: str) -> tuple[list[Json], list[Json]]:
    was_uncoded = any(member(outcome, "error").get("code") == UNCODED for outcome in before)
    old, new = ([_reply(outcome, method, was_uncoded) for outcome in side] for side in (before, after))
    return old, new


def _reply(outcome: Json, method: str, was_uncoded: bool) -> Json:
    kept = member(plain(outcome))
    error = member(kept, "error")
    if was_uncoded and error.get("code") in GENERAL_CODES:
        error["code"] = UNCODED
    if method == "resources/read" and error.get("code") in NOT_FOUND_CODES:
        data = error.pop("data", None)
        error["code"] = "not found, or invalid"
        if rest := {key: value for key, value in data.items() if key != "uri"} if isinstance(data, dict) else data:
            error["data"] = rest
    return kept


def identities(before: Introduction, after: Introduction, tools: Sequence[Json]) -> tuple[Json, Json]:
    """A server that names no version reports its SDK's: mcp 1.x its own and 2.x none, and fastmcp always its own."""
    old, new = (str(side.server_info.get("version") or "") for side in (before, after))
    release = re.fullmatch(r"1\.([0-9]{1,2})\.[0-9]+", old)
    was_mcp_version = release and int(release[1]) >= _EARLIEST_MINOR.get(before.versions[0], 0) and not new
    on_fastmcp = any("fastmcp" in member(tool, "_meta") for tool in tools)
    was_fastmcp_version = on_fastmcp and re.match(r"[123]\.\d+\.\d+", old) and new.startswith("4.")
    return _identity(before), _identity(after) | ({"version": old} if was_mcp_version or was_fastmcp_version else {})


def _identity(introduction: Introduction) -> Json:
    more = {"instructions": introduction.instructions, "completions": "completions" in introduction.capabilities}
    return member(plain(introduction.server_info | more))


@dataclass(frozen=True)
class Masks:
    patterns: Sequence[str] = ()
    keys: Sequence[str] = ()

    def apply(self, value: Any) -> Any:
        """Text that holds JSON is compared as JSON, whatever its spacing."""
        if isinstance(value, list):
            return [self.apply(item) for item in value]
        if isinstance(value, dict):
            return {key: MASK if key in self.keys else self.apply(inner) for key, inner in value.items()}
        if isinstance(value, str) and (parsed := _parsed(value)) is not None:
            return {"JSON text": self.apply(parsed)}
        text = value if isinstance(value, str) else json.dumps(value)
        masked = _PYDANTIC_RELEASE.sub("2", text)
        for pattern in self.patterns:
            masked = re.sub(pattern, MASK, masked)
        return value if masked == text else masked


def _parsed(text: str) -> Any:
    try:
        parsed = json.loads(text, parse_constant=str) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None
    return None if too_deep(parsed) else parsed


def _schema(schema: Json) -> Json:
    schema = deepcopy(inlined(schema))
    for part in list(subschemas(schema)):
        if isinstance(part.get("title"), str) and "const" not in part:
            del part["title"]
        if part.get("default", "") is None:
            del part["default"]
        if isinstance(part.get("required"), list):
            part["required"] = sorted(map(str, part["required"]))
        for keyword in [keyword for keyword in ("required", "properties") if part.get(keyword) in ([], {})]:
            del part[keyword]
    return schema
