"""`migrate shim`."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import click

from migrate.failure import Failure
from migrate.options.deployment import DeploymentFlags, deployment_options, is_loopback, option
from migrate.options.parameters import parse_header
from shims import Command, Limits, Settings, TransportError, Url, serve
from shims.logs import log_to_stderr


def _limit_options(function: Callable[..., None]) -> Callable[..., None]:
    for limit in reversed(fields(Limits)):
        is_count = limit.name.startswith("max_")
        function = option(
            f"--{limit.name.replace('_', '-')}",
            type=_Positive(int if is_count else float),
            metavar="N" if is_count else "SECONDS",
            default=limit.default,
            help=f"{limit.metadata['help']}  [default: {limit.default}]",
        )(function)
    return function


class _Positive:
    def __init__(self, kind: type[float]) -> None:
        self._kind = kind
        self.__name__ = kind.__name__

    def __call__(self, text: str) -> float:
        if not 0 < (value := self._kind(text)) < 2**53:
            raise ValueError(f"{text} is not a positive number")
        return value


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@option("--url", metavar="URL", help="The server's endpoint, on Streamable HTTP or HTTP+SSE, in place of COMMAND.")
@option("--header", metavar="'NAME: VALUE'", multiple=True, help="Send this to --url. May be repeated.")
@option("--env", metavar="NAME=VALUE", multiple=True, help="Add this to COMMAND's environment. May be repeated.")
@option("--cwd", metavar="DIR", help="Start COMMAND here.")
@option("--port", type=click.IntRange(0, 65535), metavar="N", help="Serve Streamable HTTP at /mcp in place of stdio.")
@option("--host", default="127.0.0.1", metavar="ADDRESS", show_default=True, help="Listen here.")
@option("--allow-origin", metavar="ORIGIN", multiple=True, help="Admit web pages from here, with CORS.")
@option("--allow-host", metavar="NAME", multiple=True, help="Admit this Host header, as a reverse proxy sends it.")
@option("--single-client", is_flag=True, help="All HTTP requests come from one person, and meet one session.")
@option("--stateless", is_flag=True, help="The server keeps nothing between calls, so callers may share processes.")
@option("--handles", is_flag=True, help="Callers open sessions with a tool, and name them in each call.")
@option(
    "--isolate",
    type=click.Choice(["caller", "call"]),
    default="caller",
    show_default=True,
    help="Give each caller, or each call, a session of its own.",
)
@option("--root", metavar="DIR|URI", multiple=True, help="A root to report when no client can say. May be repeated.")
@option("--no-spare", is_flag=True, help="With --stateless, do not keep a process started for the next session.")
@option(
    "--cache-ttl", type=click.FloatRange(0, 1e9), default=0, metavar="SECONDS", help="How long lists may be cached."
)
@option(
    "--cache-scope",
    type=click.Choice(["private", "public"]),
    default="private",
    show_default=True,
    help="Whether caches may share lists between users.",
)
@option("--audit-log", metavar="FILE", help="Append a JSON line for each call here; - is stderr.")
@option("--audit-arguments", is_flag=True, help="Put each call's arguments in the audit log.")
@deployment_options
@_limit_options
def command(
    argv: Sequence[str],
    url: str | None,
    header: Sequence[str],
    env: Sequence[str],
    cwd: str | None,
    port: int | None,
    host: str,
    allow_origin: Sequence[str],
    allow_host: Sequence[str],
    single_client: bool,
    stateless: bool,
    handles: bool,
    isolate: Literal["caller", "call"],
    root: Sequence[str],
    no_spare: bool,
    cache_ttl: float,
    cache_scope: Literal["private", "public"],
    audit_log: str | None,
    audit_arguments: bool,
    deployment_flags: DeploymentFlags,
    **limit_values: Any,
) -> None:
    """Serve both eras in front of a Legacy server, without changing it.

    \b
    Examples:
      migrate shim -- python server.py
      migrate shim --port 8000 --handles -- npx -y @modelcontextprotocol/server-everything
      migrate shim --port 8000 --single-client --url http://127.0.0.1:3000/mcp

    With --port, say who the callers are: --single-client, an identity flag, --handles, --isolate call or --stateless.

    Each flag is also an environment variable: --max-sessions is MCP_SHIM_MAX_SESSIONS.
    """
    limits = Limits(**limit_values)
    endpoint = _endpoint(argv, url, header, env, cwd, limits)
    log_to_stderr(deployment_flags.log_level, deployment_flags.log_format)
    try:
        settings = Settings(
            limits=limits,
            single_client=single_client or port is None,
            stateless=stateless,
            handles=handles,
            isolate=isolate,
            roots=[place if "://" in place else Path(place).resolve().as_uri() for place in root],
            spare=not no_spare,
            cache_ttl=cache_ttl,
            cache_scope=cache_scope,
            allow_origins=allow_origin,
            allow_hosts=_allowed_hosts(host, allow_host, deployment_flags.resource),
            audit_log=audit_log,
            audit_arguments=audit_arguments,
        )
        if port is None:
            deployment_flags.check_stdio()
            serving = serve.serve_stdio(endpoint, settings)
        else:
            serving = serve.serve_http(deployment_flags.http_app(endpoint, settings, host, port), _listen(host, port))
    except ValueError as error:
        raise Failure(str(error)) from None
    try:
        serve.run(serving)
    except TransportError as error:
        raise Failure(str(error)) from None


def _endpoint(
    argv: Sequence[str], url: str | None, headers: Sequence[str], env: Sequence[str], cwd: str | None, limits: Limits
) -> Command | Url:
    if bool(argv) == bool(url):
        raise Failure("name one server: migrate shim -- COMMAND..., or migrate shim --url URL")
    if url:
        if env or cwd:
            raise Failure("--env and --cwd are for a COMMAND, not for --url")
        return Url(url, dict(map(parse_header, headers)), limits.max_message_bytes)
    if headers:
        raise Failure("--header is for --url, not for a COMMAND")
    if not all(setting.find("=") > 0 for setting in env):
        raise Failure("--env should read NAME=VALUE")
    return Command(argv, dict(setting.split("=", 1) for setting in env), cwd, limits.max_message_bytes)


def _allowed_hosts(host: str, named: Sequence[str], resource: str | None) -> list[str]:
    """DNS rebinding is aimed at servers on loopback. One that faces a network goes by names that we cannot know."""
    if not named and not is_loopback(host):
        return ["*"]
    return [*Settings.allow_hosts, host, *named, *([urlsplit(resource).netloc] if resource else [])]


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Failure(f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (while')[0]}") from None
