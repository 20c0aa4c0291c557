"""Running uv, and other tools that resolve packages."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_TAIL_LINES = 25


class ToolFailed(Exception):
    """The text is the end of what the tool printed."""


def uv() -> list[str]:
    """The user's own comes first, because it is the version that their lock file and settings are written for."""
    return [found] if (found := shutil.which("uv")) else [sys.executable, "-m", "uv"]


def run_tool(words: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None) -> None:
    environment = {**os.environ, "NO_COLOR": "1", "PATH": _search_path(), **(variables or {})}
    environment.pop("VIRTUAL_ENV", None)
    try:
        done = subprocess.run(
            words,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise ToolFailed(f"cannot start {words[0]}: {error.strerror}") from None
    if done.returncode:
        lines = done.stdout.decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]
        raise ToolFailed(_CREDENTIALS.sub("", "\n".join(lines)) or f"it exited with status {done.returncode}")


def _search_path() -> str:
    """pyenv puts only the selected Python on PATH, and a project may need another that is installed."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    return os.pathsep.join([os.environ.get("PATH", os.defpath), *map(str, sorted(pyenv.glob("versions/3.*/bin")))])
