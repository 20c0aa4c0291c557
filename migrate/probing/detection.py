"""The specification's rules for telling a server's era."""

import time
from dataclasses import dataclass, field
from typing import Literal

from migrate.client import modern
from migrate.client.base import LISTINGS, Client, Introduction, Rejected, refuse
from migrate.client.connection import NoReply, connected
from migrate.client.json_values import Json
from migrate.client.legacy import LegacyClient
from migrate.probing.faults import Fault, era_faults, protocol_faults, tool_faults
from shims.protocol import errors
from shims.protocol.jsonrpc import member
from shims.upstream import Endpoint, Url

Era = Literal["legacy", "modern", "dual-era"]

MODERN_ERRORS = (errors.HEADER_MISMATCH, errors.MISSING_CAPABILITY, errors.UNSUPPORTED_VERSION)
SILENCE_SECONDS = 10
"""How long a server that has answered `initialize` may ignore `server/discover`, beyond the time it takes to start."""


@dataclass
class Visit:
    """What a client of one era learnt."""

    introduction: Introduction | None = None
    """None if the server does not speak the era."""
    refusal: str = ""
    seconds_to_open: float = 0
    lists: dict[str, list[Json]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)


@dataclass(frozen=True)
class Probe:
    era: Era
    versions: list[str]
    introduction: Introduction
    counts: dict[str, int]
    refusal: str
    """What a client of the other era meets, if the server speaks only one."""
    faults: list[Fault]

    @property
    def ready(self) -> bool:
        return self.era != "legacy" and not self.faults


async def probe(endpoint: Endpoint, timeout: float) -> Probe:
    """Each era gets a connection of its own. The handshake goes first, to tell a slow start from silence later."""
    old = await _visit_as_legacy(endpoint, timeout)
    patience = min(timeout, round(SILENCE_SECONDS + 2 * old.seconds_to_open)) if old.introduction else timeout
    new = await _visit_as_modern(endpoint, timeout, patience)
    introductions = [visit.introduction for visit in (new, old) if visit.introduction]
    if not introductions:
        raise NoReply(old.refusal)
    era: Era = "dual-era" if len(introductions) == 2 else "modern" if new.introduction else "legacy"
    lists = new.lists or old.lists
    faults = [*new.faults, *old.faults, *tool_faults(lists.get("tools", []))]
    if new.introduction:
        faults += era_faults(old.lists, new.introduction, new.lists)
    return Probe(
        era,
        sorted({version for introduction in introductions for version in introduction.versions}, reverse=True),
        introductions[0],
        {name: len(entries) for name, entries in lists.items()},
        old.refusal or new.refusal,
        list(dict.fromkeys(faults)),
    )


async def _visit_as_legacy(endpoint: Endpoint, timeout: float) -> Visit:
    start = time.monotonic()
    async with connected(endpoint, timeout) as connection:
        client = LegacyClient(connection, refuse)
        try:
            await client.open()
        except NoReply as refusal:
            return Visit(refusal=str(refusal))
        visit = Visit(client.introduction, seconds_to_open=time.monotonic() - start)
        await _list_all(client, visit)
        return visit


async def _visit_as_modern(endpoint: Endpoint, timeout: float, patience: float) -> Visit:
    async with connected(endpoint, patience) as connection:
        client = modern.ModernClient(connection, refuse)
        try:
            await client.open()
        except NoReply as refusal:
            if not isinstance(refusal, Rejected) or refusal.code not in MODERN_ERRORS:
                return Visit(refusal=str(refusal))
            supported = member(refusal.error, "data").get("supported")
            versions = [str(version) for version in supported] if isinstance(supported, list) else []
            return Visit(Introduction(versions, {}, {}, None), faults=[Fault("discovery", str(refusal))])
        connection.timeout = timeout
        visit = Visit(client.introduction)
        await _list_all(client, visit)
        visit.faults += await protocol_faults(client, over_http=isinstance(endpoint, Url))
        return visit


async def _list_all(client: Client, visit: Visit) -> None:
    for listing in LISTINGS:
        try:
            visit.lists[listing.field] = await client.entries(listing)
        except NoReply as error:
            visit.faults.append(Fault("lists", str(error)))
