"""Runs the ruff that is installed with this toolkit."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]


def run_ruff(arguments: Iterable[str], files: Iterable[str], folder: Path) -> "subprocess.CompletedProcess[bytes]":
    """`folder` is a temporary one. The names go in a file there, since a command line holds only so many."""
    (listing := folder / "arguments").write_text("\n".join(files), "utf-8")
    command = [find_ruff_bin(), *arguments, "--no-cache", "--no-force-exclude", f"@{listing}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RUFF_")}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
