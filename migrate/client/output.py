"""What a server prints besides its messages, kept so that its last words can be shown."""

import os
import tempfile
from typing import TextIO

TAIL_LINES = 15
TAIL_BYTES = 4096


def output_file() -> TextIO:
    return tempfile.TemporaryFile("a+", errors="backslashreplace")


def last_lines(output: TextIO | None) -> list[str]:
    if output is None:
        return []
    with open(output.fileno(), "rb", closefd=False) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        return file.read().decode(errors="replace").strip().splitlines()[-TAIL_LINES:]
