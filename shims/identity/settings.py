"""What an operator chooses about identity."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from shims.protocol.names import HEADER_NAME

METADATA_PATH = "/.well-known/oauth-protected-resource"

_QUOTABLE = re.compile(r"[!#-\[\]-~]+")
"""What may stand between the quotes of a challenge, unescaped."""
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TRANSPORT_HEADERS = ("accept", "connection", "content-", "host", "last-event-id", "mcp-", "transfer-encoding")


@dataclass(frozen=True, kw_only=True)
class Identity:
    """How callers prove who they are. Raises `ValueError` for a combination that cannot work."""

    jwt_issuer: str | None = None
    jwks: str | None = None
    """The URL or file of the issuer's public keys."""
    resource: str | None = None
    """The endpoint's URL as clients know it."""
    jwt_audience: str | None = None
    """`resource`, unless given."""
    scopes: Sequence[str] = ()
    """A token must hold all of them."""
    token: str | None = field(default=None, repr=False)
    """A bearer token that all callers share. It admits them without telling them apart."""
    identity_header: str | None = None
    """A header in which a trusted gateway names the caller."""
    forward_headers: Sequence[str] = ()
    """Credentials to pass on to an HTTP upstream."""
    header_env: Mapping[str, str] = field(default_factory=dict)
    """Headers that hold a caller's credentials, each with the variable that it becomes in that caller's process."""

    def __post_init__(self) -> None:
        self._check_tokens()
        for name in filter(None, [self.identity_header, *self.forward_headers, *self.header_env]):
            if not HEADER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not the name of a header")
            if name.lower().startswith(_TRANSPORT_HEADERS):
                raise ValueError(f"the header {name} belongs to the transport, and cannot identify a caller")
        if self.token and "authorization" in map(str.lower, self.forward_headers):
            raise ValueError("the shim's own token cannot be forwarded; give the server's with --header")
        self._check_variables()

    def _check_variables(self) -> None:
        for header, variable in self.header_env.items():
            if not _VARIABLE.fullmatch(variable):
                raise ValueError(f"{variable!r} is not the name of an environment variable")
            if header.lower() == "authorization" and (self.token or self.jwt_issuer):
                raise ValueError("Authorization holds a token for the shim, which the server must not get")
        if len(set(self.header_env.values())) < len(self.header_env):
            raise ValueError("two headers name the same environment variable")

    def _check_tokens(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise ValueError("the static token must be visible ASCII characters, and not empty")
        if not (self.jwt_issuer or self.jwks or self.resource or self.jwt_audience or self.scopes):
            return
        if not (self.jwt_issuer and self.jwks and self.resource):
            raise ValueError("verifying JWTs takes all of --jwt-issuer, --jwks and --resource")
        if self.token or self.identity_header:
            raise ValueError("JWTs identify the caller, so they do not combine with a static token or identity header")
        if not re.match(r"https?://[^/#?]+[^#?]*$", self.resource) or not _QUOTABLE.fullmatch(self.resource):
            raise ValueError("--resource must be the endpoint's public URL, such as https://mcp.example.com/mcp")
        for scope in self.scopes:
            if not _QUOTABLE.fullmatch(scope):
                raise ValueError(f"{scope!r} is not a valid scope")

    @property
    def guards(self) -> bool:
        """Whether anything, here or upstream, checks who a caller is."""
        return bool(self.jwt_issuer or self.token or self.identity_header or self.forward_headers or self.header_env)

    @property
    def metadata_url(self) -> str:
        """RFC 9728 puts the well-known segment between the resource's host and its path."""
        parts = urlsplit(self.resource or "")
        return f"{parts.scheme}://{parts.netloc}{METADATA_PATH}{parts.path.rstrip('/')}"
