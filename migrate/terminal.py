"""Colour, progress, and keeping other people's text from steering the terminal."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

import click

QUIET_SECONDS = 0.3
# Control characters, line and paragraph separators, direction overrides, and the bytes of undecodable file names.
UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
LOG_COMMAND = re.compile(r"##(?=(?:vso)?\[)")


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def coloured(*, err: bool = False) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stderr if err else sys.stdout).isatty()


def show(text: str, *, err: bool = False) -> None:
    # GitHub Actions and Azure Pipelines obey `##[` and `##vso[` anywhere in a log. In JSON the escape means the same.
    click.echo(LOG_COMMAND.sub(r"#\\u0023", text), err=err, color=coloured(err=err))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Gives a `(done, total)` callback on a terminal. The bar appears only once the job has proved slow."""
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - start < QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            # No refresh thread, because the engine may fork.
            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, auto_refresh=False))
            bar.add_task(label)
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)

    with ExitStack() as stack:
        yield advance


class Progress(Protocol):
    def __call__(self, text: str, minor: bool = False) -> None:
        """Says what is being done now. A minor step is shown only on a terminal, until the next one."""


def silent(text: str, minor: bool = False) -> None:
    pass


@contextmanager
def steps() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda text, minor=False: None if minor else show(printable(text), err=True)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, highlight=False)

    def step(text: str, minor: bool = False) -> None:
        status.update(Text(printable(text) if minor else "", "dim"))
        if not minor:
            console.print(Text(printable(text)))

    with console.status("") as status:
        yield step
