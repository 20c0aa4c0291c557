"""What keeps a server from being ready for 2026-07-28, as far as can be learnt without calling a tool."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

from migrate.client.base import LISTINGS, Introduction
from migrate.client.connection import NoReply
from migrate.client.json_values import Json, subschemas
from migrate.client.modern import ModernClient
from shims.protocol.errors import HEADER_MISMATCH, UNSUPPORTED_VERSION
from shims.protocol.jsonrpc import member
from shims.protocol.names import MODERN, PROTOCOL_VERSION, TASKS
from shims.protocol.tools import modernize

MISSING_RESOURCE = "mcp-modernize://probe/no-such-resource"


@dataclass(frozen=True)
class Fault:
    check: str
    message: str


async def protocol_faults(client: ModernClient, *, over_http: bool) -> list[Fault]:
    checks = {"versions": _versions, "not-found": _not_found, "subscriptions": _subscriptions}
    faults = []
    for name, check in (checks | {"headers": _headers} if over_http else checks).items():
        try:
            message = await check(client)
        except NoReply as error:
            message = str(error)
        if message:
            faults.append(Fault(name, message))
    return faults + [Fault("messages", breach) for breach in client.breaches]


async def _versions(client: ModernClient) -> str | None:
    if MODERN not in client.introduction.versions:
        return f"server/discover does not list {MODERN}"
    reply = await client.request("server/discover", {"_meta": {PROTOCOL_VERSION: "2999-01-01"}})
    if member(reply, "error").get("code") != UNSUPPORTED_VERSION:
        return f"a request with an unknown protocol version does not get error {UNSUPPORTED_VERSION}"
    return None


async def _not_found(client: ModernClient) -> str | None:
    """A retired code is noted by the client itself. Any other error may be the server's answer to a foreign scheme."""
    if "resources" not in client.introduction.capabilities:
        return None
    reply = await client.request("resources/read", {"uri": MISSING_RESOURCE})
    if member(reply, "result").get("contents") == []:
        return "resources/read gives empty contents for a resource that does not exist, in place of error -32602"
    return None


async def _subscriptions(client: ModernClient) -> str | None:
    features = [member(client.introduction.capabilities, name) for name in ("tools", "prompts", "resources")]
    if not any(feature.get("listChanged") or feature.get("subscribe") for feature in features):
        return None
    await client.subscribe([])
    return (
        None
        if client.acknowledged()
        else "the server offers notifications but does not acknowledge subscriptions/listen"
    )


async def _headers(client: ModernClient) -> str | None:
    method, params, headers = client.enveloped("server/discover", {})
    reply = await client.connection.request(method, params, headers | {"Mcp-Method": "prompts/list"})
    if member(reply, "error").get("code") != HEADER_MISMATCH:
        return f"an Mcp-Method header that disagrees with the body does not get error {HEADER_MISMATCH}"
    return None


def tool_faults(tools: Sequence[Json]) -> Iterator[Fault]:
    for name, count in Counter(str(tool.get("name")) for tool in tools).items():
        if count > 1:
            yield Fault("tools", f"{count} tools are named {name}")
    for tool in tools:
        for message in _schema_faults(member(tool, "inputSchema")):
            yield Fault("tools", f"the inputSchema of {tool.get('name')} {message}")


def _schema_faults(schema: Json) -> Iterator[str]:
    if schema.get("type") != "object":
        yield 'does not have "type": "object"'
    for part in subschemas(schema):
        if str(part.get("$ref")).startswith(("http://", "https://")) and "$id" not in schema:
            yield f"refers to {part['$ref']}, which clients must not fetch"
    usable = modernize({"name": "", "inputSchema": deepcopy(schema) | {"type": "object"}}).header_params
    if len(usable) < sum("x-mcp-header" in part for part in subschemas(schema)):
        yield "has an x-mcp-header that is not valid, so HTTP clients will drop the tool"


def era_faults(
    old_lists: Mapping[str, list[Json]], new: Introduction, new_lists: Mapping[str, list[Json]]
) -> Iterator[Fault]:
    """What a Dual-era server gives only to Legacy clients."""
    for listing in LISTINGS:
        if listing.field in old_lists and listing.field in new_lists:
            in_old, in_new = (
                {str(entry.get(listing.key)) for entry in lists[listing.field]} for lists in (old_lists, new_lists)
            )
            if missing := sorted(in_old - in_new):
                yield Fault("eras", f"{listing.method} gives only Legacy clients {', '.join(missing)}")
    needs_task = any(member(tool, "execution").get("taskSupport") == "required" for tool in old_lists.get("tools", []))
    if needs_task and new_lists and TASKS not in member(new.capabilities, "extensions"):
        yield Fault("eras", f"a tool requires a Legacy task, but the server lacks the {TASKS} extension")
