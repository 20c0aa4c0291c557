"""Whether a file is Python at all."""

import symtable
import warnings
from pathlib import Path

import libcst as cst

from codemods.outcome import Problem
from codemods.syntax.nesting import TOO_DEEP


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
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, ValueError):
        return False
    return True
