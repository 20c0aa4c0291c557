"""The differences that do not count. MIGRATION.md lists the same ones, and no others."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

from migrate.client.base import Introduction
from migrate.client.json_values import Json, objects_in, subschemas, too_deep
from migrate.verification.schemas import inlined
from shims.protocol import errors
from shims.protocol.jsonrpc import member

MASK = "<masked>"
UNCODED = 0
"""What mcp 1.x sends for any exception that has no code of its own."""
NOT_FOUND_CODES = (UNCODED, errors.RESOURCE_NOT_FOUND, errors.INVALID_PARAMS)
GENERAL_CODES = (errors.INVALID_PARAMS, errors.INTERNAL_ERROR)

_ENVELOPE = ("resultType", "ttlMs", "cacheScope", "elicitationId")
_SDK_META = ("io.modelcontextprotocol/", "fastmcp", "_fastmcp", "progressToken", "traceparent", "tracestate")
_SCHEMAS = ("inputSchema", "outputSchema")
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
_TRUE_OF_ANY_READ = ("readOnlyHint", "idempotentHint")
_JSON_HINT_FOR_TEXT = re.compile(r'\s*Provide as a JSON string matching the following schema: \{"type":"string"\}$')
"""fastmcp said this of a prompt's `str` argument by mistake, under `from __future__ import annotations`."""
_CONTENT_TYPES = ("text", "image", "audio", "resource", "resource_link")
_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=errors\.pydantic\.dev/)[\d.]+": "2",
        r"(?<=Traceback \(most recent call last\):\n)(?:  .*\n)+": "",
        r"Provide a value matching the following JSON schema: (.*)\. Encode non-string values as JSON\.": (
            r"Provide as a JSON string matching the following schema: \1"
        ),
        r"^(?:Resource not found: )?Unknown resource: ": "Resource not found: ",
        r"^Unknown (tool|prompt): '(.*)'$": r"Unknown \1: \2",
        r"^Error rendering prompt '[^']*': (?=Missing required arguments)": "",
    }.items()
]
"""The SDKs' own sentences, in one of their spellings."""
_REFUSALS = (
    (r"Error \w+ resource .*validation errors? for ", r"Invalid \w+ value for "),
    (r"Error rendering prompt ", r"(?:Error rendering prompt '[^']*': )?Could not convert argument "),
)
"""How an older fastmcp and version 4 each refuse a value of the wrong type, before any of the server's code runs."""
_ARGUMENT_REFUSALS = ("Input validation error: ", r"\d+ validation errors? for call\[")
"""The same for a tool, up to 2.12 and since."""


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
        elif key == "requestedSchema":  # 2026-07-28 has no description for a whole form.
            inner = _schema({name: item for name, item in member(inner).items() if name != "description"}) or None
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
        for argument in kept["arguments"]:
            argument["description"] = _JSON_HINT_FOR_TEXT.sub("", str(argument.get("description", "")))
    return kept


def without_gains(before: Any, after: Any, *keys: str) -> Any:
    """`after` without those of the members that an old SDK left out and a new one fills in."""
    if not isinstance(before, dict) or not isinstance(after, dict):
        return after
    return {key: value for key, value in after.items() if key in before or key not in keys}


def entries(before: Json, after: Json, *, modern: bool) -> tuple[Json, Json]:
    old, new = entry(before, modern=modern), entry(after, modern=modern)
    if "outputSchema" in new:
        new["outputSchema"] = without_gains(old.get("outputSchema"), new["outputSchema"], "description")
    if "inputSchema" not in old:  # A tool's hints on a resource say what holds for every read.
        for side in (old, new):
            hints = {key: value for key, value in member(side, "annotations").items() if key not in _TRUE_OF_ANY_READ}
            side |= {"annotations": hints} if "annotations" in side else {}
    if "uri" in old and old.get("name") == old["uri"]:
        new["name"] = old["name"]
    return old, without_gains(old, new, "mimeType") if "uriTemplate" in old else new


def _without_fastmcp_habits(tool: Json) -> None:
    """Version 4 makes a title of the name, and says that it refuses other arguments, as it always did."""
    # A proxied tool gets its title before its name gets a prefix.
    if f" {re.sub('[_-]', ' ', str(tool.get('name'))).title()}".endswith(f" {tool.get('title')}"):
        tool.pop("title", None)
    if member(tool, "inputSchema").get("additionalProperties") is False:
        del tool["inputSchema"]["additionalProperties"]
    if member(tool, "outputSchema").get("x-fastmcp-wrap-result"):
        tool["outputSchema"].pop("description", None)


def replies(
    before: Sequence[Json], after: Sequence[Json], method: str, uri: str | None = None
) -> tuple[list[Json], list[Json]]:
    """`uri` is the resource that was asked for."""
    was_uncoded = any(member(outcome, "error").get("code") == UNCODED for outcome in before)
    old, new = ([_reply(outcome, method, was_uncoded) for outcome in side] for side in (before, after))
    for was, now in zip(old, new, strict=False):
        messages = [str(member(side, "error").get("message")) for side in (was, now)]
        if any(all(map(partial(re.match, flags=re.DOTALL), pair, messages)) for pair in _REFUSALS):
            now["error"] = was["error"]
        if all(map(re.match, _ARGUMENT_REFUSALS, map(_error_text, (was, now)))):
            now["result"] = was["result"]
        if method == "prompts/get" and "result" in now:
            now["result"] = without_gains(was.get("result"), now["result"], "description", "_meta")
        contents = (objects_in(member(side, "result").get("contents")) for side in (was, now))
        for old_part, new_part in zip(*contents, strict=False):
            if uri is not None and new_part.get("uri") == uri and str(old_part.get("uri")) == f"{uri}/":
                old_part["uri"] = uri
            if "_meta" not in old_part:  # fastmcp repeats that of the resource, as it does a prompt's.
                new_part.pop("_meta", None)
    return old, new


def _error_text(outcome: Json) -> str:
    result = member(outcome, "result")
    return "".join(str(each.get("text")) for each in objects_in(result.get("content")) if result.get("isError"))


def _reply(outcome: Json, method: str, was_uncoded: bool) -> Json:
    kept = member(plain(outcome))
    error = member(kept, "error")
    if was_uncoded and error.get("code") in GENERAL_CODES:
        error["code"] = UNCODED
    if error.get("code") == errors.METHOD_NOT_FOUND:
        error.pop("data", None)
    if method == "resources/read" and error.get("code") in NOT_FOUND_CODES:
        data = error.pop("data", None)
        error["code"] = "not found, or invalid"
        if str(error.get("message")).startswith("Error reading resource "):  # fastmcp 4 escapes more of the URI.
            error["message"] = unquote(error["message"])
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
    was = _identity(before)
    return was, without_gains(was, _identity(after), "description") | (
        {"version": old} if was_mcp_version or was_fastmcp_version else {}
    )


def capabilities(before: Introduction, after: Introduction, unused: Container[str]) -> tuple[list[str], list[str]]:
    """What was offered, and how much of that still is. The new SDKs offer more by themselves, which harms no client."""
    old, new = ({*_offers(side.capabilities)} for side in (before, after))
    old = {offer for offer in old if offer.partition(" ")[0] not in unused}
    return sorted(old), sorted(old & new)


def _offers(offered: Json) -> Iterator[str]:
    """Tasks and extensions are spelled apart in the two eras, and show in the calls that use them."""
    for name, settings in offered.items():
        if name == "experimental":
            yield from (f"{name} {key}" for key in member(settings) if key != "tasks")
        elif name not in ("tasks", "extensions", "completions") and settings is not None:
            yield name
            yield from (f"{name} {flag}" for flag, value in member(settings).items() if value is True)


def names_a_capability(outcome: Json) -> bool:
    """How 2026-07-28 fails a call whose question the client cannot take."""
    return member(outcome, "error").get("code") == errors.MISSING_CAPABILITY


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
        masked = text
        for wording, replacement in _REWORDINGS:
            masked = wording.sub(replacement, masked)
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
    parts = list(subschemas(schema))
    lists = (part.get(keyword) for part in parts for keyword in ("oneOf", "anyOf"))
    choices = {id(each) for listed in lists if isinstance(listed, list) for each in listed}
    for part in parts:
        kind = member(part, "properties", "type").get("const")
        if kind in _CONTENT_TYPES and "annotations" in member(part, "properties"):
            part.clear()  # Each SDK describes its own content blocks in its own words.
            part["content block"] = kind
        if isinstance(part.get("title"), str) and not ("const" in part and id(part) in choices):
            del part["title"]  # That of a choice is its label.
        if part.get("default", "") is None:
            del part["default"]
        if isinstance(part.get("required"), list):
            part["required"] = sorted(map(str, part["required"]))
        for keyword in [keyword for keyword in ("required", "properties") if part.get(keyword) in ([], {})]:
            del part[keyword]
    return schema
