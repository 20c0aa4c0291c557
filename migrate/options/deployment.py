"""The flags of `migrate shim` for identity, replicas and logs."""

import functools
import hashlib
import ipaddress
import os
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import click

from migrate.failure import Failure
from shims.app import ShimApp
from shims.identity import Identity
from shims.settings import Settings
from shims.upstream import Command, Url
from shims.upstream.endpoints import OWN_VARIABLES

if TYPE_CHECKING:
    from shims.replicas import Replica

# No flag, because any user of the machine can read a command line.
TOKEN_VARIABLE = f"{OWN_VARIABLES}TOKEN"


class _OnePerLine(click.types.StringParamType):
    envvar_list_splitter = "\n"


def option(flag: str, **settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    variable = OWN_VARIABLES + flag.removeprefix("--").replace("-", "_").upper()
    # In a variable, repeated values are separated by spaces, or by newlines where a value may hold a space.
    if flag in ("--header", "--env", "--root"):
        settings["type"] = _OnePerLine()
    return click.option(flag, envvar=variable, **settings)


_OPTIONS = [
    option("--jwt-issuer", metavar="URL", help="Require JWT bearer tokens from this issuer."),
    option("--jwks", metavar="URL|FILE", help="The issuer's public keys."),
    option("--resource", metavar="URL", help="The endpoint's public URL, which tokens must be issued for."),
    option("--jwt-audience", metavar="TEXT", help="The audience of tokens.  [default: --resource]"),
    option("--scope", metavar="NAME", multiple=True, help="A scope that tokens must hold. May be repeated."),
    option("--identity-header", metavar="NAME", help="A header in which a trusted gateway names the caller."),
    option("--forward-header", metavar="NAME", multiple=True, help="A credential to pass to --url. May be repeated."),
    option(
        "--header-env",
        metavar="HEADER=VARIABLE",
        multiple=True,
        help="Start each caller's COMMAND with this header's value in this variable. May be repeated.",
    ),
    option("--allow-anonymous", is_flag=True, help=f"Listen beyond loopback with no identity or {TOKEN_VARIABLE}."),
    option("--redis", metavar="URL", help="Run as one of several replicas, which find each other here."),
    option("--advertise", metavar="URL", help="Where other replicas reach this one.  [default: the bound address]"),
    option("--replica-group", metavar="NAME", help="Shared by replicas.  [default: a digest of COMMAND or --url]"),
    option(
        "--log-level",
        type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
        default="info",
        show_default=True,
        help="Of the shim's own log on stderr; debug adds a line for each request.",
    ),
    option("--log-format", type=click.Choice(["text", "json"]), default="text", show_default=True, help="Of that log."),
]


@dataclass(frozen=True)
class DeploymentFlags:
    jwt_issuer: str | None
    jwks: str | None
    resource: str | None
    jwt_audience: str | None
    scope: Sequence[str]
    identity_header: str | None
    forward_header: Sequence[str]
    header_env: Sequence[str]
    allow_anonymous: bool
    redis: str | None = field(repr=False)
    advertise: str | None
    replica_group: str | None
    log_level: str
    log_format: str

    def check_stdio(self) -> None:
        if self._identity(None).guards or self.redis or self.advertise or self.replica_group:
            raise Failure("identity and replicas are for the HTTP front: add --port")

    def http_app(self, endpoint: Command | Url, settings: Settings, host: str, port: int) -> ShimApp:
        """Raises `ValueError` for flags that cannot work together."""
        if not self.redis and (self.advertise or self.replica_group):
            raise Failure("--advertise and --replica-group need --redis")
        identity = self._identity(os.environ.get(TOKEN_VARIABLE))
        if not (identity.guards or self.allow_anonymous or is_loopback(host)):
            raise Failure(
                f"anyone who can reach {host or 'this machine'} could call the server: set {TOKEN_VARIABLE}, "
                "--jwt-issuer, --identity-header or --forward-header, or accept that with --allow-anonymous"
            )
        return ShimApp(endpoint, settings, identity, self._replica(endpoint, settings, host, port))

    def _identity(self, token: str | None) -> Identity:
        if not all("=" in pair for pair in self.header_env):
            raise Failure("--header-env should read HEADER=VARIABLE")
        return Identity(
            jwt_issuer=self.jwt_issuer,
            jwks=self.jwks,
            resource=self.resource,
            jwt_audience=self.jwt_audience,
            scopes=self.scope,
            # A secret that came from a file often ends in a newline.
            token=token and token.strip(),
            identity_header=self.identity_header,
            forward_headers=self.forward_header,
            header_env=dict(pair.split("=", 1) for pair in self.header_env),
        )

    def _replica(self, endpoint: Command | Url, settings: Settings, host: str, port: int) -> "Replica | None":
        if not self.redis:
            return None
        try:
            from shims.replicas import Replica
        except ModuleNotFoundError:
            raise Failure("--redis needs an extra: pip install 'mcp-modernize[redis]'") from None
        # Shims for different servers may share a Redis, and must not take each other's calls.
        server = list(endpoint.argv) if isinstance(endpoint, Command) else endpoint.url
        group = self.replica_group or hashlib.sha256(ascii(server).encode()).hexdigest()[:16]
        address = self.advertise or _bound_address(host, port)
        return Replica(self.redis, group, address, settings)


def deployment_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a command, which gets them as `deployment_flags`."""

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        flags = DeploymentFlags(**{flag.name: values.pop(flag.name) for flag in fields(DeploymentFlags)})
        command(deployment_flags=flags, **values)

    return functools.reduce(lambda decorated, add: add(decorated), reversed(_OPTIONS), gather)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _bound_address(host: str, port: int) -> str:
    if host in ("", "0.0.0.0", "::"):
        try:
            host = socket.gethostbyname(socket.gethostname())
        except OSError:
            raise Failure("this machine's name has no address: give --advertise") from None
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
