"""How a command says that it could not do its job."""

from collections.abc import Sequence

import click

from migrate.terminal import printable


class Failure(click.ClickException):
    """Prints its one-line cause, and below it any lines of detail, and exits 2."""

    exit_code = 2

    def __init__(self, message: str, details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.details = details

    def format_message(self) -> str:
        return "\n".join([printable(self.message), *(f"  | {printable(line)}" for line in self.details)])
