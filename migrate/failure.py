"""How a command says that it could not do its job."""

import click

from migrate.terminal import printable


class Failure(click.ClickException):
    """Prints its one-line cause and exits 2."""

    exit_code = 2

    def format_message(self) -> str:
        return printable(self.message)
