"""Leases in Redis or Valkey: which replicas are alive, where they are, and which one owns each known caller."""

import asyncio
import hashlib
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import redis.asyncio
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1
REPLICA_LEASE_SECONDS = 10
CALLER_LEASE_SECONDS = 24 * 3600
_RECHECK_SECONDS = 5
"""How long a replica trusts what it last learned of a caller's owner."""
_REDIS_SECONDS = 1
_MAX_REMEMBERED_CALLERS = 10_000

_PREFIX = re.compile(r"(r[0-9a-f]{12})\.")

# KEYS[1] is a hash from a replica's name to "expiry address". Times are the server's, so clocks need not agree.
_HEARTBEAT = """
local now = tonumber(redis.call('TIME')[1])
if ARGV[2] ~= '' then
  redis.call('HSET', KEYS[1], ARGV[1], (now + ARGV[3]) .. ' ' .. ARGV[2])
  redis.call('EXPIRE', KEYS[1], 2 * ARGV[3])
end
local alive, all = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  local expiry, address = string.match(all[i + 1], '(%d+) (.*)')
  local left = tonumber(expiry) - now
  if left <= 0 then redis.call('HDEL', KEYS[1], all[i]) else alive[#alive + 1] = {all[i], address, left} end
end
return alive
"""

# KEYS[2] is the caller's lease. ARGV: the owner to propose, an owner that could not be reached, the lease's length.
_CLAIM = """
local owner = redis.call('GET', KEYS[2])
if not owner or owner == ARGV[2] or redis.call('HEXISTS', KEYS[1], owner) == 0 then owner = ARGV[1] end
redis.call('SET', KEYS[2], owner, 'EX', ARGV[3])
return owner
"""

# KEYS[1] names the replica that served the caller's latest call. ARGV: this one, the lease's length.
_SWAP = """
local previous = redis.call('GET', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return previous or ''
"""


def minted_by(identifier: object) -> str | None:
    """The replica that made a handle, a task id or a session id. Its name comes first, so no lookup is needed."""
    match = _PREFIX.match(identifier) if isinstance(identifier, str) else None
    return match[1] if match else None


@dataclass(slots=True)
class Peer:
    address: str
    expiry: float
    gone: asyncio.Future[None]
    """Resolved when its lease runs out, which is the only sign of a host that vanished without closing anything."""


class Directory:
    """While Redis is down it answers from memory, at once, and the heartbeat alone keeps trying."""

    def __init__(self, redis_url: str, group: str, address: str) -> None:
        self.name = f"r{secrets.token_hex(6)}"
        self.id_prefix = f"{self.name}."
        self.connected = True
        self.peers: dict[str, Peer] = {}
        self._group = group
        self._address = address
        # The braces keep a group's keys in one slot, as scripts require behind a cluster proxy.
        self._namespace = f"mcp-shim:v1:{{{group}}}"
        self._replicas_key = f"{self._namespace}:replicas"
        try:
            self._redis = redis.asyncio.Redis.from_url(redis_url, decode_responses=True, retry=Retry(NoBackoff(), 1))
            self._redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError):
            # The library's text can quote the password.
            raise ValueError("--redis must be a URL such as redis://host:6379/0, rediss://... or unix://...") from None
        self._owners: dict[str, tuple[str, float]] = {}
        """Each caller's owner, and when to ask again."""
        self._memories: dict[str, tuple[str, float]] = {}
        """Where each caller's latest call went, and when to ask again."""
        self._asking = asyncio.Lock()

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        await self._exchange_addresses(self._address)
        logger.info("running as a replica", extra={"replica": self.name, "group": self._group, "at": self._address})
        beating = asyncio.create_task(self._beat())
        try:
            yield
        finally:
            beating.cancel()
            await asyncio.wait([beating])
            if self.connected:
                await self._run(self._redis.hdel(self._replicas_key, self.name))
            await self._redis.aclose()

    async def refresh(self) -> None:
        """Learn of replicas that joined since the last heartbeat."""
        async with self._asking:
            if self.connected:
                await self._exchange_addresses("")

    async def find(self, replica: str) -> Peer | None:
        if replica not in self.peers:
            await self.refresh()
        return self.peers.get(replica)

    async def owner_of(self, caller_key: str, unreachable: str = "") -> str:
        """The replica that holds a caller's sessions. This one takes the caller on if no live replica has."""
        owner, recheck = self._remembered(caller_key, unreachable)
        if time.monotonic() < recheck:
            return owner
        async with self._asking:
            owner, recheck = self._remembered(caller_key, unreachable)
            if time.monotonic() < recheck:
                return owner
            if self.connected:
                # Proposing the remembered owner restores the leases after Redis has lost them.
                keys = (self._replicas_key, f"{self._namespace}:caller:{caller_key}")
                owner = await self._script(_CLAIM, keys, owner, unreachable, CALLER_LEASE_SECONDS) or owner
            _remember(self._owners, caller_key, owner)
        return owner

    def note_relayed_call(self, caller_key: str, replica: str) -> None:
        _remember(self._memories, caller_key, replica)

    async def memory_was_elsewhere(self, caller_key: str) -> bool:
        """This replica is about to serve a call. True, once, if another served that caller's previous one."""
        previous, recheck = self._memories.get(caller_key, ("", 0))
        if previous == self.name and time.monotonic() < recheck:
            return False
        async with self._asking:
            previous = self._memories.get(caller_key, ("", 0))[0]
            if self.connected:
                key = f"{self._namespace}:memory:{caller_key}"
                previous = await self._script(_SWAP, (key,), self.name, CALLER_LEASE_SECONDS) or previous
            _remember(self._memories, caller_key, self.name)
        return previous not in ("", self.name)

    def _remembered(self, caller_key: str, unreachable: str) -> tuple[str, float]:
        owner, recheck = self._owners.get(caller_key) or (self._first_choice(caller_key), 0)
        if owner == unreachable or (owner != self.name and owner not in self.peers):
            return self.name, 0
        return owner, recheck

    def _first_choice(self, caller_key: str) -> str:
        """Without Redis, replicas still agree on a new caller's owner, by rendezvous hashing."""
        candidates = [self.name] if self.connected else [self.name, *self.peers]
        return max(candidates, key=lambda name: hashlib.sha256(f"{name}{caller_key}".encode()).digest())

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            await self._exchange_addresses(self._address)

    async def _exchange_addresses(self, own_address: str) -> None:
        alive = await self._script(_HEARTBEAT, (self._replicas_key,), self.name, own_address, REPLICA_LEASE_SECONDS)
        if alive is None:
            # Without Redis there is no news of a death. After its restart, the others need time to sign in again.
            alive = [(name, peer.address, REPLICA_LEASE_SECONDS) for name, peer in self.peers.items()]
        now = time.monotonic()
        for name, address, seconds_left in alive:
            if name in self.peers:
                self.peers[name].expiry = now + seconds_left
            elif name != self.name:
                self.peers[name] = Peer(address, now + seconds_left, asyncio.get_running_loop().create_future())
                logger.info("a replica joined", extra={"replica": name, "at": address})
        for name in [name for name, peer in self.peers.items() if peer.expiry < now]:
            self.peers.pop(name).gone.set_result(None)
            logger.info("a replica left", extra={"replica": name})

    async def _script(self, script: str, keys: tuple[str, ...], *arguments: str | int) -> Any:
        return await self._run(self._redis.eval(script, len(keys), *keys, *arguments))

    async def _run(self, command: Awaitable[Any]) -> Any:
        """The reply, or None if Redis gave none in time."""
        try:
            async with asyncio.timeout(_REDIS_SECONDS):
                reply = await command
        except (redis.RedisError, OSError) as error:
            if self.connected:
                logger.warning("Redis is unavailable; routing from memory", extra={"cause": str(error) or "timeout"})
            self.connected = False
            return None
        if not self.connected:
            logger.info("Redis is available again")
        self.connected = True
        return reply


def _remember(table: dict[str, tuple[str, float]], caller_key: str, replica: str) -> None:
    table.pop(caller_key, None)
    if len(table) >= _MAX_REMEMBERED_CALLERS:
        del table[next(iter(table))]
    table[caller_key] = replica, time.monotonic() + _RECHECK_SECONDS
