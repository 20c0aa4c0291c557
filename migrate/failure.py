"""How a command says that it could not do its job."""

import click


class Failure(click.ClickException):
    """Prints its one-line cause and exits 2."""

    exit_code = 2
