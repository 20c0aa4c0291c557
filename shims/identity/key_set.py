"""An issuer's public keys, kept fresh."""

import asyncio
import json
import logging
import math
import time
from http.client import HTTPException
from pathlib import Path
from typing import Any

import jwt

from shims.identity.denial import Denial

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 300
COOLDOWN_SECONDS = 5
"""The least time between two loads, so that made-up key ids cannot flood the issuer."""
_FETCH_SECONDS = 5

Jwk = dict[str, Any]


class KeySet:
    """A file is read at once, and raises `ValueError`. A URL is not, so that the issuer may start after the shim."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._is_url = source.startswith(("http://", "https://"))
        self._keys = [] if self._is_url else self._load()
        self._tried = -math.inf
        self._loaded = -math.inf if self._is_url else time.monotonic()
        self._loading: asyncio.Task[None] | None = None

    async def matching(self, key_id: str | None) -> list[Jwk]:
        if not self._select(key_id) or time.monotonic() - self._loaded > REFRESH_SECONDS:
            if not self._loading and time.monotonic() - self._tried > COOLDOWN_SECONDS:
                self._loading = asyncio.create_task(self._reload())
            if self._loading and not self._select(key_id):
                await asyncio.shield(self._loading)
        if not self._keys:
            raise Denial("temporarily_unavailable", "the issuer's keys could not be loaded")
        return self._select(key_id)

    def _select(self, key_id: str | None) -> list[Jwk]:
        return [key for key in self._keys if key_id is None or key.get("kid", key_id) == key_id]

    async def _reload(self) -> None:
        try:
            self._keys = await asyncio.to_thread(self._load)
            self._loaded = time.monotonic()
        except ValueError as error:
            logger.warning("%s", error, extra={"keys_kept": len(self._keys)})
        finally:
            self._tried = time.monotonic()
            self._loading = None

    def _load(self) -> list[Jwk]:
        try:
            if self._is_url:
                # Some issuers' firewalls turn away urllib's own User-Agent.
                headers = {"User-Agent": "mcp-modernize"}
                client = jwt.PyJWKClient(self._source, cache_jwk_set=False, headers=headers, timeout=_FETCH_SECONDS)
                document = client.fetch_data()
            else:
                document = json.loads(Path(self._source).read_bytes())
        except (OSError, ValueError, HTTPException, jwt.PyJWTError) as error:
            cause = getattr(error, "strerror", None) or error
            raise ValueError(f"cannot read the JWKS at {self._source}: {cause}") from None
        match document:
            case {"keys": list(keys)} if usable := list(filter(_is_public_signing_key, keys)):
                return usable
        raise ValueError(f"the JWKS at {self._source} holds no public signing key")


def _is_public_signing_key(key: object) -> bool:
    return (
        isinstance(key, dict)
        and key.get("kty") in ("RSA", "EC", "OKP")
        and key.get("use", "sig") == "sig"
        and "d" not in key
    )
