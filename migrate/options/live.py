"""What `probe` and `verify` share: their options, naming a server, and showing its output when it fails."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

import click

from migrate.failure import Failure
from migrate.options.parameters import parse_header
from migrate.terminal import printable, show
from shims.upstream import Command, Endpoint, TransportError, Url

Function = TypeVar("Function", bound=Callable[..., None])

TAIL_LINES = 15
TAIL_BYTES = 4096


def live_options(function: Function) -> Function:
    options = [
        click.option("--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Send this to a URL."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 86_400, min_open=True),
            default=30,
            metavar="SECONDS",
            help="How long to wait for each reply.  [default: 30]",
        ),
        click.option("--output-format", type=click.Choice(["text", "json"]), default="text", show_default=True),
        click.option("--verbose", is_flag=True, help="Pass on what a command writes to stderr."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint

    def show_last_output(self) -> None:
        if not isinstance(self.endpoint, Command) or not self.endpoint.stderr:
            return
        with open(self.endpoint.stderr.fileno(), "rb", closefd=False) as output:
            output.seek(max(output.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            lines = output.read().decode(errors="replace").strip().splitlines()[-TAIL_LINES:]
        if lines:
            show(printable(f"The last output of {self.endpoint}:"), err=True)
            show("\n".join(f"  | {printable(line)}" for line in lines), err=True)


@contextmanager
def server_at(target: str | Sequence[str], headers: Sequence[str], *, verbose: bool) -> Iterator[Server]:
    """`target` is a URL, or the words of a command."""
    with ExitStack() as stack:
        if isinstance(target, str):
            url = Url(target, dict(map(parse_header, headers)))
            try:
                url.check()
            except TransportError as error:
                raise Failure(str(error)) from None
            yield Server(url)
        else:
            output = None if verbose else stack.enter_context(tempfile.TemporaryFile("a+", errors="backslashreplace"))
            yield Server(Command(target, stderr=output))
