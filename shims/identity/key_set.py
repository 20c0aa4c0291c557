"""An issuer's public keys, kept fresh."""

import asyncio
import json
import logging
import math
import time
from pathlib import Path
from typing import Any

from shims.identity.denial import Denial
from shims.upstream import TransportError
from shims.upstream.http_client import HttpClient

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 240
"""Older keys are reloaded in the background."""
STALE_SECONDS = 265
"""Older keys admit nobody until a reload has been tried, so that one that was withdrawn lasts under five minutes."""
OUTAGE_SECONDS = 3600
"""How long keys serve while they cannot be reloaded."""
COOLDOWN_SECONDS = 5
"""The least time between two loads, so that made-up key ids cannot flood the issuer."""
_FETCH_SECONDS = 5
_MAX_BYTES = 1024 * 1024

Jwk = dict[str, Any]


class KeySet:
    """A file is read at once, and raises `ValueError`. A URL is not, so that the issuer may start after the shim."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._is_url = source.startswith(("http://", "https://"))
        self._keys = [] if self._is_url else self._parse(self._read_file())
        if not self._is_url and not self._keys:
            raise ValueError(f"the JWKS at {source} holds no public signing key")
        self._tried = -math.inf
        self._loaded = -math.inf if self._is_url else time.monotonic()
        self._loading: asyncio.Task[None] | None = None

    async def matching(self, key_id: str | None) -> list[Jwk]:
        now = time.monotonic()
        is_known = bool(self._select(key_id))
        if not is_known or now - self._loaded > REFRESH_SECONDS:
            if not self._loading and now - self._tried > COOLDOWN_SECONDS:
                self._loading = asyncio.create_task(self._reload())
            if self._loading and (not is_known or now - max(self._tried, self._loaded) > STALE_SECONDS):
                await asyncio.shield(self._loading)
        if now - self._loaded > OUTAGE_SECONDS:
            raise Denial("temporarily_unavailable", "the issuer's keys could not be loaded")
        return self._select(key_id)

    def _select(self, key_id: str | None) -> list[Jwk]:
        return [key for key in self._keys if key_id is None or key.get("kid", key_id) == key_id]

    async def _reload(self) -> None:
        try:
            self._keys = self._parse(await (self._fetch() if self._is_url else asyncio.to_thread(self._read_file)))
            self._loaded = time.monotonic()
            if not self._keys:
                logger.warning("the JWKS at %s holds no public signing key", self._source)
        except ValueError as error:
            logger.warning("%s", error, extra={"keys_kept": len(self._keys)})
        finally:
            self._tried = time.monotonic()
            self._loading = None

    def _read_file(self) -> bytes:
        try:
            return Path(self._source).read_bytes()
        except OSError as error:
            raise self._unreadable(error.strerror) from None

    async def _fetch(self) -> bytes:
        try:
            client = HttpClient(self._source, _MAX_BYTES)
            try:
                async with asyncio.timeout(_FETCH_SECONDS), client.exchange("GET", {}) as response:
                    if not response.ok:
                        raise await client.refusal(response)
                    return bytes(await client.read(response))
            finally:
                await client.close()
        except (TransportError, TimeoutError) as error:
            raise self._unreadable(str(error) or "no answer in time") from None

    def _parse(self, document: bytes) -> list[Jwk]:
        """An empty list is the issuer's word that it has withdrawn every key."""
        try:
            match json.loads(document):
                case {"keys": list(keys)}:
                    return list(filter(_is_public_signing_key, keys))
        except (ValueError, RecursionError) as error:
            raise self._unreadable(error) from None
        raise self._unreadable('it has no list of "keys"')

    def _unreadable(self, cause: object) -> ValueError:
        return ValueError(f"cannot read the JWKS at {self._source}: {cause}")


def _is_public_signing_key(key: object) -> bool:
    return (
        isinstance(key, dict)
        and key.get("kty") in ("RSA", "EC", "OKP")
        and key.get("use", "sig") == "sig"
        and "d" not in key
    )
