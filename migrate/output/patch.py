"""Changes as a unified diff that `git apply` and `patch -p1` accept."""

import difflib
import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from codemods.outcome import Change
from migrate.terminal import coloured, printable, show

COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def patch(changes: Sequence[Change]) -> bytes:
    """Paths start at the working directory or, if a file lies elsewhere, at the folder that holds all of them."""
    files = {change.path.resolve(): change for change in changes}
    base = Path.cwd()
    if not all(path.is_relative_to(base) for path in files):
        base = Path(os.path.commonpath([path.parent for path in files]))
    return b"".join(line for path in sorted(files) for line in _lines(path.relative_to(base), files[path]))


def show_patch(changes: Sequence[Change]) -> None:
    if not coloured():
        click.echo(patch(changes), nl=False)
        return
    for line in patch(changes).splitlines():
        show(coloured_line(line.decode(errors="replace")))


def coloured_line(line: str) -> str:
    if line.startswith(("--- ", "+++ ")):
        return click.style(printable(line), bold=True)
    return click.style(printable(line), fg=COLOURS.get(line[:1]))


def _lines(path: Path, change: Change) -> Iterator[bytes]:
    old = b"/dev/null" if change.before is None else _header_name("a", path)
    # Unlike bytes.splitlines, this ends a line where git does: at a line feed only.
    before, after = (io.BytesIO(content).readlines() for content in (change.before or b"", change.after))
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, old, _header_name("b", path)):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _header_name(side: str, path: Path) -> bytes:
    name = os.fsencode(f"{side}/{path.as_posix()}")
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    if escaped != name:
        return b'"%s"' % escaped
    return name + b"\t" if b" " in name else name
