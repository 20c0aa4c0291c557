"""Whether a file is Python at all. Every file is asked, since one that cannot be read might hide a finding."""

import json
import symtable
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import libcst as cst

from codemods.outcome import Problem
from codemods.syntax.parsing import REFUSALS
from codemods.syntax.ruff import run_ruff
from codemods.syntax.survey import TOO_DEEP

_WORTH_A_PROCESS = 200_000
_ONLY_PARSE = ["check", "--isolated", "--exit-zero", "--select=E902", "--output-format=json"]


def syntax_problems(files: Mapping[Path, bytes]) -> list[Problem]:
    """In a large project, ruff clears the sound files in a fifth of the time. Python has the word on the others."""
    python = {path: data for path, data in files.items() if path.suffix == ".py"}
    is_large = sum(map(len, python.values())) > _WORTH_A_PROCESS
    sound = _cleared_by_ruff([path for path in python if str(path).isprintable()]) if is_large else set()
    return [problem for path, data in python.items() if path not in sound and (problem := syntax_problem(path, data))]


def _cleared_by_ruff(paths: list[Path]) -> set[Path]:
    with tempfile.TemporaryDirectory() as folder:
        done = run_ruff(_ONLY_PARSE, map(str, paths), Path(folder))
    if done.returncode:  # Deep nesting overflows its stack.
        return set()
    doubtful = {Path(each["filename"]).name for each in json.loads(done.stdout)}
    return {path for path in paths if path.name not in doubtful}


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
