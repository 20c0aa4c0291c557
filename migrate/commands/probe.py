"""`migrate probe`."""

import asyncio
import sys
from collections.abc import Sequence

import click

from migrate.client.connection import NoReply, Unavailable
from migrate.failure import Failure
from migrate.options.live import live_options, server_at
from migrate.probing.detection import probe
from migrate.probing.presentation import as_json, as_text
from migrate.terminal import show


@click.command(
    "probe",
    short_help="Say whether a live server is Legacy, Modern or Dual-era.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, metavar="(-- COMMAND... | --url URL)")
@click.option("--url", metavar="URL", help="The MCP endpoint of a server that is already running.")
@click.option("--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Send this to the URL.")
@live_options
def command(
    words: Sequence[str], url: str | None, headers: Sequence[str], timeout: float, output_format: str, verbose: bool
) -> None:
    """Say whether a server is Legacy, Modern or Dual-era, what it offers, and what keeps it from being ready.

    No tool is called. The exit code is 0 for a Modern or Dual-era server without faults.

    \b
    Examples:
      migrate probe -- python server.py
      migrate probe --url http://127.0.0.1:8000/mcp --output-format json
    """
    if bool(words) == bool(url):
        raise Failure("name one server: either -- COMMAND... or --url URL")
    if headers and not url:
        raise Failure("--header is for --url, not for a COMMAND")
    with server_at(url or words, headers, verbose=verbose) as server:
        try:
            found = asyncio.run(probe(server.endpoint, timeout))
        except Unavailable as error:
            raise Failure(str(error)) from None
        except NoReply as error:
            raise Failure(f"the server speaks neither era: {error}", server.last_output()) from None
    show((as_json if output_format == "json" else as_text)(found, over_http=bool(url)))
    sys.exit(0 if found.ready else 1)
