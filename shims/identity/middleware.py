"""ASGI middleware that names the caller of each request, or answers with a challenge."""

import hashlib
import hmac
import logging
from functools import partial
from urllib.parse import urlsplit

import msgspec

from shims.asgi import App, Receive, Scope, Send, respond_json, route_path
from shims.caller import SCOPE_KEY, Caller
from shims.identity.denial import Denial
from shims.identity.settings import METADATA_PATH, Identity
from shims.upstream import Endpoint, Url

logger = logging.getLogger(__name__)

_MAX_VARIABLE_CHARACTERS = 16 * 1024


class Gate:
    """Raises `ValueError` for settings that cannot work."""

    def __init__(self, identity: Identity, upstream: Endpoint) -> None:
        _check_forwarding(identity, upstream)
        self._identity = identity
        self._upstream = upstream
        self._forwarded = sorted({name.lower() for name in identity.forward_headers})
        self._trusted = (identity.identity_header or "").lower()
        self._variables = {name.lower(): variable for name, variable in sorted(identity.header_env.items())}
        self._wanted = {name.encode() for name in ("authorization", self._trusted, *self._forwarded, *self._variables)}
        self._verifier = None
        if identity.jwks:
            from shims.identity.tokens import TokenVerifier

            self._verifier = TokenVerifier(identity)

    def before(self, app: App) -> App:
        return partial(self._admit, app)

    async def _admit(self, app: App, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        path = route_path(scope)
        if scope["method"] == "GET" and path.startswith(METADATA_PATH):
            return await self._describe(path, send)
        try:
            caller = await self._identify(self._credentials(scope))
        except Denial as denial:
            return await self._deny(denial, send)
        return await app({**scope, SCOPE_KEY: caller} if caller else scope, receive, send)

    def _credentials(self, scope: Scope) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, value in scope["headers"]:
            if name in self._wanted:
                # A gateway that appends its header to the client's would otherwise let the client choose.
                if name.decode() in found:
                    raise Denial("invalid_request", f"the header {name.decode()} is repeated")
                try:
                    found[name.decode()] = value.decode().strip()
                except UnicodeDecodeError:
                    raise Denial("invalid_request", f"the header {name.decode()} is not UTF-8") from None
        return found

    async def _identify(self, credentials: dict[str, str]) -> Caller | None:
        identity = self._identity
        facts: list[object] = []
        name = expires = None
        if self._verifier:
            token = _bearer_token(credentials)
            name, expires = await self._verifier.bearer(token)
            facts = ["subject", identity.jwt_issuer, name] if name else ["token", token]
        elif identity.token and not hmac.compare_digest(_bearer_token(credentials), identity.token.encode()):
            raise Denial("invalid_token", "the token is not valid")
        if self._trusted:
            name = _required(credentials, self._trusted)
            facts = ["header", name]
        forwarded = {header: credentials[header] for header in self._forwarded if credentials.get(header)}
        env = {variable: _variable(credentials, header) for header, variable in self._variables.items()}
        if not facts and (forwarded or env):
            facts = ["credentials", forwarded or env]
        if not facts:
            return None
        # The key is a digest because it goes to Redis.
        key = hashlib.sha256(msgspec.json.encode(facts)).hexdigest()
        return Caller(key, forwarded, name=name or key[:12], env=env, expires=expires)

    async def _deny(self, denial: Denial, send: Send) -> None:
        logger.info("request denied", extra={"status": denial.status, "reason": str(denial)})
        fields = {"error": denial.error, "error_description": str(denial)} if denial.error else {}
        if self._verifier:
            fields["resource_metadata"] = self._identity.metadata_url
        if self._identity.scopes:
            fields["scope"] = " ".join(self._identity.scopes)
        challenge = ", ".join(f'{name}="{value}"' for name, value in (fields or {"realm": "mcp"}).items())
        header = (
            (b"retry-after", b"5") if denial.status == 503 else (b"www-authenticate", f"Bearer {challenge}".encode())
        )
        body = {"error": denial.error or "unauthorized", "error_description": str(denial)}
        await respond_json(send, denial.status, body, [header])

    async def _describe(self, path: str, send: Send) -> None:
        """Serve protected-resource metadata: the shim's where it checks tokens, the upstream's where that does."""
        identity = self._identity
        if self._verifier and (path == METADATA_PATH or identity.metadata_url.endswith(path)):
            metadata = {
                "resource": identity.resource,
                "authorization_servers": [identity.jwt_issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": identity.scopes} if identity.scopes else {}),
            }
            await respond_json(send, 200, metadata)
        elif not self._verifier and "authorization" in self._forwarded and isinstance(self._upstream, Url):
            from shims.identity.upstream_metadata import relay_metadata

            await relay_metadata(self._upstream, path, send)
        else:
            await respond_json(send, 404, {"error": "not_found"})


def _check_forwarding(identity: Identity, upstream: Endpoint) -> None:
    if identity.header_env and isinstance(upstream, Url):
        raise ValueError("a header can become an environment variable only for a COMMAND; for --url, forward it")
    for name in identity.forward_headers:
        if not isinstance(upstream, Url):
            raise ValueError("credentials can be forwarded only to an HTTP server, given with --url")
        if name.lower() in map(str.lower, upstream.headers):
            raise ValueError(f"{name} is both forwarded and set with --header, so a caller without it would get yours")
        if name.lower() == "authorization" and "@" in urlsplit(upstream.url).netloc:
            raise ValueError(f"{name} is both forwarded and part of --url, so a caller without it would get yours")


def _bearer_token(credentials: dict[str, str]) -> bytes:
    scheme, _, token = credentials.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Denial(None, "a bearer token is required")
    return token.strip().encode()


def _required(credentials: dict[str, str], header: str) -> str:
    if not credentials.get(header):
        raise Denial(None, f"the header {header} is required")
    return credentials[header]


def _variable(credentials: dict[str, str], header: str) -> str:
    """Required, so that nobody's process runs on the value in the operator's own environment."""
    value = _required(credentials, header)
    if "\0" in value or len(value) > _MAX_VARIABLE_CHARACTERS:
        raise Denial("invalid_request", f"the header {header} cannot be an environment variable")
    if header == "authorization" and value.lower().split()[0] == "bearer":
        return _bearer_token(credentials).decode()
    return value
