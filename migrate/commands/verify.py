"""`migrate verify`."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import click

from migrate.client.connection import NoReply, Unavailable
from migrate.client.legacy import LegacyClient
from migrate.client.modern import ModernClient
from migrate.failure import Failure
from migrate.files import replacement, write_all
from migrate.live import Server, live_options, server_at
from migrate.parameters import FILE, split_command
from migrate.stored import load_json
from migrate.terminal import counted, printable, show
from migrate.verification.calls import Calls
from migrate.verification.comparison import compare
from migrate.verification.presentation import as_json, as_text
from migrate.verification.recording import record
from migrate.verification.starter import starter_calls, starter_file


@click.command("verify", short_help="Compare a server's behaviour before and after a migration.")
@click.option("--before", required=True, metavar="'COMMAND or URL'", help="The Legacy server as it was.")
@click.option("--after", metavar="'COMMAND or URL'", help="The rewritten server, or the old one behind the shim.")
@click.option("--calls", "calls_file", type=FILE, metavar="FILE", help="The calls to make on both.")
@click.option("--init-calls", type=FILE, metavar="FILE", help="Write a starter for --calls from --before, and stop.")
@live_options
def command(
    before: str,
    after: str | None,
    calls_file: Path | None,
    init_calls: Path | None,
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
        is_url = text.startswith(("http://", "https://"))
        return server_at(text if is_url else split_command(text, option), headers, verbose=verbose)

    try:
        if init_calls:
            with server(before, "--before") as old:
                return _write_starter(old, init_calls, timeout)
        if after is None:
            raise Failure("name the server to compare it with: --after 'COMMAND or URL'")
        calls = load_json(Calls, calls_file) if calls_file else Calls(version=1, calls=[])
        if calls_file and not calls.enabled:
            raise Failure(f'{calls_file} has no enabled call: set "enabled": true on those that are safe to run')
        with server(before, "--before") as old, server(after, "--after") as new:
            sys.exit(asyncio.run(_verify(old, new, calls, timeout, output_format)))
    except Unavailable as error:
        raise Failure(str(error)) from None


async def _verify(old: Server, new: Server, calls: Calls, timeout: float, output_format: str) -> int:
    before = await record(old.endpoint, LegacyClient, calls, timeout)
    if before.failure:
        old.show_last_output()
        raise Failure(f"--before: {before.failure}")
    found, failed = {}, False
    for era, client in (("Modern", ModernClient), ("Legacy", LegacyClient)):
        after = await record(new.endpoint, client, calls, timeout, before)
        found[era] = compare(before, after, calls, modern=client is ModernClient)
        if after.failure and not failed:
            failed = True
            new.show_last_output()
    show((as_json if output_format == "json" else as_text)(found, before))
    return int(any(found.values()))


def _write_starter(old: Server, path: Path, timeout: float) -> None:
    if path.exists():
        raise Failure(f"{path} exists already, and was left as it is")
    try:
        calls = asyncio.run(starter_calls(old.endpoint, timeout))
    except NoReply as error:
        old.show_last_output()
        raise Failure(f"--before: {error}") from None
    write_all([replacement(path, starter_file(calls))])
    written = f"Wrote {counted(len(calls), 'call')} to {printable(str(path))}, all disabled."
    show(f'{written} Fill in the arguments, and set "enabled": true on those that are safe to run.')
