"""What `probe` and `verify` share: their options, naming a server, and showing its output when it fails."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import click

from migrate.client.output import last_lines, output_file
from migrate.failure import Failure
from migrate.options.parameters import Function, parse_header, with_options
from shims.upstream import Command, Endpoint, TransportError, Url


def live_options(function: Function) -> Function:
    options = [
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
    return with_options(function, options)


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint

    def last_output(self) -> list[str]:
        return last_lines(self.endpoint.stderr) if isinstance(self.endpoint, Command) else []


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
            output = None if verbose else stack.enter_context(output_file())
            yield Server(Command(target, stderr=output))
