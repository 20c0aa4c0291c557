"""The entry point."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from migrate.failure import Failure
from migrate.memory import lasting_objects

COMMANDS = ("scan", "fix", "explain", "shim", "wrap", "probe", "verify")


class LazyGroup(click.Group):
    """Imports only the command that runs, so that `shim` does not wait for libcst, nor `scan` for the HTTP stack."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with lasting_objects():
            command: click.Command = import_module(f"migrate.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception:
            # Python would exit 1, which here means that the job was done and found errors.
            sys.excepthook(*sys.exc_info())
            raise Failure("this is a fault in mcp-modernize. Please report it, with the traceback above.") from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mcp-modernize", prog_name="mcp-modernize")
def main() -> None:
    """Move an MCP server from the Legacy protocol revisions (up to 2025-11-25) to 2026-07-28.

    \b
    Examples:
      migrate scan .                      Learn what will break.
      migrate fix . --diff                Preview the rewrite.
      migrate shim -- python server.py    Serve both eras without changing the server.

    Exit codes: 0, nothing is wrong; 1, errors or differences remain; 2, the tool could not do its job.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
