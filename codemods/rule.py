"""What a rule is. Each module under `codemods.rules` defines one, and its docstring is the rule's page."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from textwrap import fill

import libcst as cst

from codemods.editing.editor import Fix
from codemods.outcome import FixKind, Line, Severity
from codemods.syntax.project import Project
from codemods.typescript.remedies import REMEDIES


@dataclass(frozen=True)
class Hit:
    where: cst.CSTNode | Line
    message: str
    fix: Fix | None = None
    remedy: str = ""
    """What a person has to do, when there is no fix."""
    severity: Severity | None = None
    """In place of the rule's."""
    unsafe: bool = False
    last_resort: bool = False
    """Dropped when another rule reports the same code, or code around it."""
    comes_first: bool = False
    """The other rules would misread the code, so none of their fixes is applied while this is left."""


Check = Callable[[Project], Iterable[Hit]]


@dataclass(frozen=True)
class Rule:
    code: str
    name: str
    severity: Severity
    fix: FixKind
    summary: str
    explanation: str
    one_instance: bool
    """Whether its findings mark code that needs all of a caller's requests to reach one process."""
    check: Check = field(repr=False)


def rule(
    code: str, name: str, severity: Severity, fix: FixKind, *, one_instance: bool = False
) -> Callable[[Check], Rule]:
    def define(check: Check) -> Rule:
        summary, _, explanation = (sys.modules[check.__module__].__doc__ or "").partition("\n\n")
        if code in REMEDIES:
            explanation = f"{explanation.strip()}\n\n{fill(f'TypeScript is not rewritten. {REMEDIES[code]}', 120)}"
        return Rule(code, name, severity, fix, summary, explanation.strip(), one_instance, check)

    return define


@cache
def all_rules() -> tuple[Rule, ...]:
    """Every rule, in the order of their codes."""
    package = importlib.import_module("codemods.rules")
    modules = (
        importlib.import_module(each.name) for each in pkgutil.walk_packages(package.__path__, "codemods.rules.")
    )
    rules = (module.check for module in modules if isinstance(getattr(module, "check", None), Rule))
    return tuple(sorted(rules, key=lambda each: each.code))
