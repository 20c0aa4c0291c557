"""`migrate wrap`."""

import json
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from codemods.outcome import Change
from migrate.checkout.files import read_text, replacement, write_all
from migrate.failure import Failure
from migrate.hosts.servers import Rewritten, unwrap, wrap
from migrate.options.parameters import FILE, split_command
from migrate.output.patch import show_patch
from migrate.terminal import printable, show


@click.command("wrap", short_help="Make a host start its servers through the shim.")
@click.argument("config", type=FILE)
@click.option("--diff", is_flag=True, help="Print the change as a patch and write nothing.")
@click.option("--undo", is_flag=True, help="Take the shim out again, keeping any later edits.")
@click.option("--server", "only", metavar="NAME", multiple=True, help="Only this server. May be repeated.")
@click.option("--launcher", metavar="COMMAND", help="How the host runs `migrate`.  [default: its absolute path]")
def command(config: Path, diff: bool, undo: bool, only: Sequence[str], launcher: str | None) -> None:
    """Rewrite a host's CONFIG, a JSON file with `mcpServers` or `servers`, to start each server through the shim.

    Everything else in the file stays as it is, comments included. The old content is kept in CONFIG.before-wrap.

    \b
    Examples:
      migrate wrap .vscode/mcp.json --diff
      migrate wrap .mcp.json --server orders --launcher mcp-modernize
      migrate wrap .mcp.json --undo
    """
    words = _own_command() if launcher is None else split_command(launcher, "--launcher")
    text, backup = read_text(config, keep_bom=True), config.with_name(f"{config.name}.before-wrap")
    try:
        rewritten = _undone(text, backup, words, only) if undo else wrap(text, words, only)
    except json.JSONDecodeError as error:
        raise Failure(f"{config} is not valid JSON: {error}") from None
    _check_names(config, rewritten, only)
    changes = [Change(config.absolute(), text.encode(), rewritten.text.encode())] if rewritten.changed else []
    if diff:
        show_patch(changes)
    elif changes:
        # The backup is private because these files hold tokens.
        write_all(changes if undo else [replacement(backup, text), *changes], new_mode=0o600)
        for name in rewritten.changed:
            show(printable(f"{'Unwrapped' if undo else 'Wrapped'} {name}"))
    for name, reason in rewritten.left:
        show(printable(f"Left {name}: {reason}"), err=diff)
    if changes and not diff:
        show(printable("Restart the host to apply this." + ("" if undo else f" The old file is in {backup}.")))


def _own_command() -> list[str]:
    """Absolute, because desktop hosts start servers with a PATH of their own."""
    script = shutil.which("mcp-modernize", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", "migrate"]


def _undone(text: str, backup: Path, launcher: Sequence[str], only: Sequence[str]) -> Rewritten:
    undone = unwrap(text, launcher, only)
    with suppress(Failure, json.JSONDecodeError):
        original = read_text(backup, keep_bom=True)
        if wrap(original, launcher, only).text == text:
            # Only the backup knows whether an entry had `args` at all.
            return Rewritten(unwrap(original, launcher, only).text, undone.changed, undone.left)
    return undone


def _check_names(config: Path, rewritten: Rewritten, only: Sequence[str]) -> None:
    found = {*rewritten.changed, *(name for name, _ in rewritten.left)}
    if missing := [name for name in only if name not in found]:
        raise Failure(f"{config} has no server named {missing[0]!r}")
    if not found:
        raise Failure(f"{config} lists no server under `mcpServers` or `servers`")
