"""`migrate wrap`."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from codemods.outcome import Change
from migrate.checkout.files import read_text, write_all
from migrate.failure import Failure
from migrate.hosts import backups, json_file, toml_file
from migrate.hosts.entries import Malformed, Rewritten
from migrate.options.parameters import FILE, split_command
from migrate.output.patch import show_patch
from migrate.terminal import printable, show

OWN_COMMAND = (sys.executable, "-E", "-P", "-m", "migrate")
"""Absolute, because hosts have a PATH of their own. The flags keep out the server's PYTHONPATH and directory."""


@click.command("wrap", short_help="Make a host start its servers through the shim.")
@click.argument("config", type=FILE)
@click.option("--diff", is_flag=True, help="Print the change as a patch and write nothing.")
@click.option("--undo", is_flag=True, help="Take the shim out again, keeping any later edits.")
@click.option("--server", "only", metavar="NAME", multiple=True, help="Only this server. May be repeated.")
@click.option("--launcher", metavar="COMMAND", help="How the host runs `migrate`.  [default: this Python]")
def command(config: Path, diff: bool, undo: bool, only: Sequence[str], launcher: str | None) -> None:
    """Rewrite a host's CONFIG, in JSON or in Codex's TOML, to start each server through the shim.

    Everything else in the file stays as it is, comments included. The old content is kept outside the project.

    \b
    Examples:
      migrate wrap .vscode/mcp.json --diff
      migrate wrap .mcp.json --server orders --launcher mcp-modernize
      migrate wrap ~/.codex/config.toml --undo
    """
    words = OWN_COMMAND if launcher is None else split_command(launcher, "--launcher")
    rewrite = toml_file.rewrite if config.suffix.lower() == ".toml" else json_file.rewrite
    text, backup = read_text(config, keep_bom=True), backups.path_for(config)
    try:
        rewritten = rewrite(text, words, only, undo=undo)
    except Malformed as error:
        raise Failure(f"{config} {error}") from None
    _check_names(config, rewritten, only)
    original = None
    if undo:
        with suppress(Failure, Malformed):
            original = read_text(backup, keep_bom=True)
            if rewrite(original, words, only).text == text:
                # Only the backup knows whether an entry had `args` at all.
                rewritten.text = rewrite(original, words, only, undo=True).text
    changes = [Change(config.absolute(), text.encode(), rewritten.text.encode())] if rewritten.changed else []
    if diff:
        show_patch(changes)
    elif changes:
        write_all(changes if undo else [*backups.writes(backup, text), *changes], new_mode=0o600)
        if rewritten.text == original:
            backup.unlink()
        for name in rewritten.changed:
            show(printable(f"{'Unwrapped' if undo else 'Wrapped'} {name}"))
    for name, reason in rewritten.left:
        show(printable(f"Left {name}: {reason}"), err=diff)
    if changes and not diff:
        show(printable("Restart the host to apply this." + ("" if undo else f" The old file is in {backup}.")))


def _check_names(config: Path, rewritten: Rewritten, only: Sequence[str]) -> None:
    found = {*rewritten.changed, *(name for name, _ in rewritten.left)}
    if missing := [name for name in only if name not in found]:
        raise Failure(f"{config} has no server named {missing[0]!r}")
    if not found:
        raise Failure(
            f"{config} lists no server under `mcpServers`, `servers`, `context_servers`, `mcp` or `mcp_servers`"
        )
