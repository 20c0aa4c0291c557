"""Command-line values that several commands take."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from migrate.failure import Failure

Function = TypeVar("Function", bound=Callable[..., None])

FILE = click.Path(path_type=Path, readable=False)
"""Unchecked, so that whoever opens it gives the cause in one line."""


def with_options(function: Function, options: Sequence[Callable[[Function], Function]]) -> Function:
    """Applies click's decorators, so that the help lists them in the order given."""
    for option in reversed(options):
        function = option(function)
    return function


def split_command(text: str, option: str) -> list[str]:
    """The words of a command that was given as one argument. No shell is involved."""
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise Failure(f"{option}: {str(error).lower()}") from None
    if not words:
        raise Failure(f"{option} is empty")
    return words


def parse_header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon or len(name.split()) != 1:
        raise Failure("--header should read 'NAME: VALUE'")
    return name.strip(), value.strip()
