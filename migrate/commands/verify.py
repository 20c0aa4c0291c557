"""`migrate verify`."""

import asyncio
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import click

from migrate.checkout.files import replacement, write_all
from migrate.client.connection import NoReply, Unavailable
from migrate.client.legacy import LegacyClient
from migrate.client.modern import ModernClient
from migrate.config.stored import load_json
from migrate.failure import Failure
from migrate.options.live import Server, live_options, server_at
from migrate.options.parameters import FILE, split_command
from migrate.terminal import counted, printable, show
from migrate.verification.calls import Calls
from migrate.verification.comparison import compare
from migrate.verification.presentation import ByEra, as_json, as_text
from migrate.verification.recording import Recording, record
from migrate.verification.starter import starter_calls, starter_file

CLIENTS = {"Modern": ModernClient, "Legacy": LegacyClient}


@click.command("verify", short_help="Compare a server's behaviour before and after a migration.")
@click.option("--before", required=True, metavar="'COMMAND or URL'", help="The Legacy server as it was.")
@click.option("--after", metavar="'COMMAND or URL'", help="The rewritten server, or the old one behind the shim.")
@click.option("--calls", "calls_file", type=FILE, metavar="FILE", help="The calls to make on both.")
@click.option("--init-calls", type=FILE, metavar="FILE", help="Write a starter for --calls from --before, and stop.")
@click.option(
    "--era",
    type=click.Choice(["modern", "legacy", "both"]),
    default="both",
    show_default=True,
    help="Which clients talk to --after.",
)
@live_options
def command(
    before: str,
    after: str | None,
    calls_file: Path | None,
    init_calls: Path | None,
    era: str,
    headers: Sequence[str],
    timeout: float,
    output_format: str,
    verbose: bool,
) -> None:
    """Talk to the old server as a Legacy client and to the new one in both eras, and show what differs.

    Identity, tools, prompts and resources are always compared. Only calls listed in --calls are made, and each really
    runs: once before, and twice after. The exit code is 1 if anything differs.

    \b
    Examples:
      migrate verify --before 'old/.venv/bin/server' --init-calls calls.json
      migrate verify --before 'old/.venv/bin/server' --after '.venv/bin/server' --calls calls.json
      migrate verify --before 'python server.py' --after 'migrate shim -- python server.py'
    """

    def server(text: str, option: str) -> AbstractContextManager[Server]:
        return server_at(text if _is_url(text) else split_command(text, option), headers, verbose=verbose)

    if headers and not _is_url(before) and not _is_url(after or ""):
        raise Failure("--header is for a URL, not for a command")
    if init_calls:
        if calls_file:
            raise Failure("--init-calls writes a file and --calls reads one: pass one of them")
        with server(before, "--before") as old:
            return _write_starter(old, init_calls, timeout)
    if after is None:
        raise Failure("name the server to compare it with: --after 'COMMAND or URL'")
    calls = load_json(Calls, calls_file) if calls_file else Calls(version=1, calls=[])
    if calls_file and not calls.enabled:
        raise Failure(f'{calls_file} has no enabled call: set "enabled": true on those that are safe to run')
    eras = list(CLIENTS) if era == "both" else [era.capitalize()]
    with server(before, "--before") as old, server(after, "--after") as new:
        recording, found = asyncio.run(_verify(old, new, calls, eras, timeout))
    show(as_json(found, recording) if output_format == "json" else as_text(found, recording, over_http=_is_url(after)))
    sys.exit(int(any(found.values())))


def _is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


@contextmanager
def _reaching(option: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Failure(f"{option}: {error}") from None


async def _verify(
    old: Server, new: Server, calls: Calls, eras: Sequence[str], timeout: float
) -> tuple[Recording, ByEra]:
    with _reaching("--before"):
        before = await record(old.endpoint, LegacyClient, calls, timeout)
    if before.failure:
        old.show_last_output()
        raise Failure(f"--before: {before.failure}")
    found, failed = {}, False
    for era in eras:
        with _reaching("--after"):
            after = await record(new.endpoint, CLIENTS[era], calls, timeout, before)
        found[era] = compare(before, after, calls, modern=era == "Modern")
        if after.failure and not after.rejected and not failed:
            failed = True
            new.show_last_output()
    return before, found


def _write_starter(old: Server, path: Path, timeout: float) -> None:
    if path.exists():
        raise Failure(f"{path} exists already, and was left as it is")
    try:
        calls = asyncio.run(starter_calls(old.endpoint, timeout))
    except (NoReply, Unavailable) as error:
        old.show_last_output()
        raise Failure(f"--before: {error}") from None
    write_all([replacement(path, starter_file(calls))])
    written = f"Wrote {counted(len(calls), 'call')} to {printable(str(path))}, all disabled."
    show(f'{written} Fill in the arguments, and set "enabled": true on those that are safe to run.')
