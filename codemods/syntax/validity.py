"""Whether a file is Python at all. Every file is asked, since one that cannot be read might hide a finding."""

import os
import subprocess
import symtable
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path

import libcst as cst

from codemods.outcome import Problem
from codemods.syntax.parsing import REFUSALS
from codemods.syntax.survey import TOO_DEEP

_WORTH_A_PROCESS = 500_000
_PRINT_SOUND_FILES = """
import symtable, sys
for number, path in enumerate(sys.stdin.buffer.read().split(b"\\0")):
    try:
        symtable.symtable(open(path, "rb").read(), "", "exec")
        print(number)
    except Exception:
        pass
"""


class SyntaxCheck:
    """Checks a large project in a second process, while this one runs the rules on the few files that matter."""

    def __init__(self, files: Mapping[Path, bytes]) -> None:
        self._files = {path: data for path, data in files.items() if path.suffix == ".py"}
        self._process = None
        if sum(map(len, self._files.values())) > _WORTH_A_PROCESS:
            command = [sys.executable, "-I", "-S", "-W", "ignore", "-c", _PRINT_SOUND_FILES]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert self._process.stdin
            with self._process.stdin as paths:
                paths.write(b"\0".join(map(os.fsencode, self._files)))

    def problems(self) -> list[Problem]:
        sound: set[int] = set()
        if self._process and self._process.stdout:
            with self._process:
                sound = set(map(int, self._process.stdout))
        doubtful = (each for number, each in enumerate(self._files.items()) if number not in sound)
        return [problem for path, data in doubtful if (problem := syntax_problem(path, data))]


def syntax_problem(path: Path, data: bytes) -> Problem | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            # As strict as `ast.parse`, in half the time, because it builds no Python objects for the tree.
            symtable.symtable(data, path.name, "exec")  # type: ignore[arg-type]
    except (RecursionError, MemoryError):
        return Problem(path, TOO_DEEP)
    except (SyntaxError, ValueError) as error:
        cause = getattr(error, "msg", str(error))
        if "too many" in cause or not _is_newer_syntax(data):
            return Problem(path, f"syntax error: {cause}", getattr(error, "lineno", 0) or 0)
    return None


def _is_newer_syntax(data: bytes) -> bool:
    try:
        cst.parse_module(data)
    except REFUSALS:
        return False
    return True
