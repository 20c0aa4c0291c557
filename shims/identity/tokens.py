"""Verifying JWT access tokens."""

import time
from typing import Any, NamedTuple

import jwt

from shims.identity.denial import Denial
from shims.identity.key_set import KeySet
from shims.identity.settings import Identity

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_LEEWAY_SECONDS = 5
_REMEMBER_SECONDS = 30
_MAX_REMEMBERED = 2048

_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "the token has expired",
    jwt.ImmatureSignatureError: "the token is not valid yet",
    jwt.InvalidAudienceError: "the token is for another audience",
    jwt.InvalidIssuerError: "the token is from another issuer",
    jwt.MissingRequiredClaimError: "the token lacks one of the claims iss, aud and exp",
}


class Bearer(NamedTuple):
    subject: str | None
    expires: float


class TokenVerifier:
    def __init__(self, identity: Identity) -> None:
        assert identity.jwks
        self._identity = identity
        self._keys = KeySet(identity.jwks)
        # Checking a signature costs more than relaying the call that it came with.
        self._remembered: dict[bytes, tuple[Bearer, float]] = {}

    async def bearer(self, token: bytes) -> Bearer:
        """Raises `Denial`."""
        bearer, deadline = self._remembered.get(token, (None, 0))
        if bearer and time.time() < deadline:
            return bearer
        try:
            claims = await self._claims(token)
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise Denial("invalid_token", _REASONS.get(type(error), "the token is not a valid JWT")) from None
        if not _scopes(claims).issuperset(self._identity.scopes):
            raise Denial("insufficient_scope", "the token lacks a required scope")
        if len(self._remembered) >= _MAX_REMEMBERED:
            self._remembered.clear()
        bearer = Bearer(claims.get("sub") or None, float(claims["exp"]))
        self._remembered[token] = bearer, min(bearer.expires, time.time() + _REMEMBER_SECONDS)
        return bearer

    async def _claims(self, token: bytes) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        algorithm = header.get("alg")
        if algorithm not in _ALGORITHMS:
            raise Denial("invalid_token", "the token is not signed with a public-key algorithm")
        for key in await self._keys.matching(header.get("kid")):
            if key.get("alg", algorithm) != algorithm:
                continue
            try:
                return jwt.decode(
                    token,
                    jwt.PyJWK(key, algorithm).key,
                    algorithms=[algorithm],
                    issuer=self._identity.jwt_issuer,
                    audience=self._identity.jwt_audience or self._identity.resource,
                    leeway=_LEEWAY_SECONDS,
                    options={"require": ["iss", "aud", "exp"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                continue
        raise Denial("invalid_token", "the token is not signed by a key of the issuer")


def _scopes(claims: dict[str, Any]) -> set[str]:
    """RFC 9068 says `scope`, a string. Entra ID and Okta say `scp`, and the latter makes it a list."""
    match claims.get("scope", claims.get("scp")):
        case str(names):
            return set(names.split())
        case list(names):
            return set(map(str, names))
    return set()
