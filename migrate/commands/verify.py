"""`migrate verify`."""

import asyncio
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from migrate.checkout.files import replacement, write_all
from migrate.client.connection import connected
from migrate.failure import Failure
from migrate.options.live import live_options, server_at
from migrate.options.parameters import FILE, split_command
from migrate.options.proof import Proof, proof_options
from migrate.terminal import counted, printable, show, steps
from migrate.verification.calls import Calls
from migrate.verification.presentation import as_json, as_text, show_last_output
from migrate.verification.replay import CLIENTS, Replay, Subject
from migrate.verification.result import Verification

if TYPE_CHECKING:
    from migrate.checkout.base import Base
    from migrate.verification.trial import Wishes


@click.command("verify", short_help="Compare a server's behaviour before and after a migration.")
@proof_options
@click.option("--before", metavar="'COMMAND or URL'", help="An old server of your own, in place of the checkout's.")
@click.option("--after", metavar="'COMMAND or URL'", help="The rewritten server, or the old one behind the shim.")
@click.option("--init-calls", type=FILE, metavar="FILE", help="Write a starter for --calls, and stop.")
@click.option(
    "--era",
    type=click.Choice(["modern", "legacy", "both"]),
    default="both",
    show_default=True,
    help="Which clients talk to the new server.",
)
@live_options
def command(
    before: str | None, after: str | None, init_calls: Path | None, era: str, output_format: str, **options: Any
) -> None:
    """Talk to the old server as a Legacy client and to the new one in both eras, and show what differs.

    In a git checkout it needs no arguments. It installs the base commit and the working tree, runs each in a throwaway
    copy, compares their lists, reads the resources, gets the prompts, and calls the tools that are marked read-only.

    With --before and --after it runs your commands as they are, and makes only the calls that you ask for. The exit
    code is 1 if anything differs.

    \b
    Examples:
      migrate verify
      migrate verify --all-tools --env API_KEY=dummy --tests pytest
      migrate verify --before 'python server.py' --after 'migrate shim -- python server.py' --calls calls.json
    """
    run = _Run(Proof.taken_from(options), list(CLIENTS) if era == "both" else [era.capitalize()], **options)
    if before is None and after is not None:
        raise Failure("--after needs --before. With neither, the working tree is compared with git.")
    if before is not None:
        if flags := run.proof.given(but=("calls", "headers", "all_tools")):
            raise Failure(f"{flags[0]} is for a checkout, and does not go with --before")
        if run.proof.headers and not _is_url(before) and not _is_url(after or ""):
            raise Failure("--header is for a URL, not for a command")
    if init_calls:
        return run.write_starter(init_calls, before)
    if before is not None and after is None:
        raise Failure("name the server to compare it with: --after 'COMMAND or URL'")
    result = run.on_checkout() if before is None or after is None else run.on_servers(before, after)
    show_last_output(result)
    text = as_text(result, over_http=_is_url(after or ""))
    show(json.dumps(as_json(result), indent=2) if output_format == "json" else text)
    if result.failure:
        raise result.failure
    sys.exit(int(not result.is_same))


def _is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class _Run:
    """Imports wait until they are needed: comparing two commands takes neither uv, git nor a generator."""

    proof: Proof
    eras: list[str]
    timeout: float
    verbose: bool

    def on_servers(self, before: str, after: str) -> Verification:
        calls = self.proof.read_calls() or (None if self.proof.all_tools else Calls(version=1, calls=[]))
        with self._server(before, "--before") as old, self._server(after, "--after") as new:
            return asyncio.run(Replay(old, new, self.eras, calls, self.proof.all_tools).run())

    def on_checkout(self) -> Verification:
        from migrate.verification.checkout import verify_checkout

        project, base, wishes = self._checkout()
        if self.proof.base is None and not base.changes(project):
            raise Failure(
                f"nothing differs from {base}. Run `migrate fix` first, or name the old side with --base REF."
            )
        with steps() as progress:
            return verify_checkout(project, base, wishes, progress)

    def write_starter(self, path: Path, before: str | None) -> None:
        from migrate.verification.starter import starter_file

        if self.proof.calls:
            raise Failure("--init-calls writes a file and --calls reads one: pass one of them")
        if path.exists():
            raise Failure(f"{path} exists already, and was left as it is")
        if before is None:
            from migrate.verification.checkout import starter_for_checkout

            with steps() as progress:
                text = starter_for_checkout(*self._checkout(), progress)
        else:
            with self._server(before, "--before") as old:
                text = asyncio.run(starter_file(old))
        write_all([replacement(path, text)])
        written = f"Wrote {counted(len(json.loads(text)['calls']), 'call')} to {printable(str(path))}, all disabled."
        show(f'{written} Check the arguments, and set "enabled": true on those that are safe to run.')

    def _checkout(self) -> "tuple[Path, Base, Wishes]":
        from migrate.checkout.base import find_base
        from migrate.checkout.declared import server_project
        from migrate.config.lookup import find_config

        project = server_project(Path.cwd())
        wishes = self.proof.wishes(find_config([Path.cwd()]))
        wishes = replace(wishes, eras=self.eras, timeout=self.timeout, verbose=self.verbose)
        return project, find_base(project, self.proof.base), wishes

    @contextmanager
    def _server(self, text: str, option: str) -> Iterator[Subject]:
        target = text if _is_url(text) else split_command(text, option)
        with server_at(target, self.proof.headers, verbose=self.verbose) as server:
            yield Subject(option, partial(connected, server.endpoint, self.timeout), server.last_output)
