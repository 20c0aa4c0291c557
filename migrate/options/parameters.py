"""Command-line values that several commands take."""

import os
import shlex
from pathlib import Path

import click

from migrate.failure import Failure

FILE = click.Path(path_type=Path, readable=False)
"""Unchecked, so that whoever opens it gives the cause in one line."""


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
