"""What `scan` and `fix` share: their options, and running the engine with them."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click

import codemods
from codemods.outcome import Severity
from migrate.config.lookup import Config, find_config
from migrate.config.selection import selection
from migrate.memory import lasting_objects
from migrate.options.parameters import FILE, Function, with_options
from migrate.output.formats import FORMATS
from migrate.output.report import Mode, Report
from migrate.terminal import progress_bar


def _codes(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> list[str]:
    return [code for value in values for code in value.replace(",", " ").split()]


def job_options(function: Function) -> Function:
    """Adds one option for each field of `Job`."""
    options = [
        click.argument("paths", nargs=-1, type=FILE, metavar="[PATH]..."),
        click.option("--output-format", type=click.Choice(list(FORMATS)), default="full", show_default=True),
        click.option(
            "--select", metavar="CODES", multiple=True, callback=_codes, help="Only these rules, such as MCP4,MCP201."
        ),
        click.option("--ignore", metavar="CODES", multiple=True, callback=_codes, help="Not these rules."),
        click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out files, as .gitignore would."),
        click.option("--config", "config_file", type=FILE, metavar="FILE", help="Read [tool.mcp-modernize] from FILE."),
        click.option(
            "--fail-on",
            type=click.Choice(["error", "warning"]),
            default="error",
            show_default=True,
            help="The lowest severity that gives exit code 1.",
        ),
        click.option("--exit-zero", is_flag=True, help="Exit 0 in place of 1."),
    ]
    return with_options(function, options)


@dataclass(frozen=True)
class Job:
    paths: Sequence[Path]
    output_format: str
    select: Sequence[str]
    ignore: Sequence[str]
    exclude: Sequence[str]
    config_file: Path | None
    fail_on: Severity
    exit_zero: bool

    @cached_property
    def targets(self) -> list[Path]:
        return [Path(os.path.abspath(path)) for path in self.paths or [Path()]]

    @cached_property
    def config(self) -> Config:
        return find_config(self.targets, self.config_file)

    def run(self, mode: Mode, *, unsafe_fixes: bool = False, move: Callable[[Path], Path] = Path) -> Report:
        """Scans, or plans a fix. Writes nothing. With `move` it works on a copy of the project, which lies there."""
        with lasting_objects():
            rules = codemods.all_rules()
        config = replace(self.config, root=move(self.config.root))
        enabled = selection(rules, config, self.select, self.ignore)
        engine, label = (codemods.scan, "Scanning") if mode == "scan" else (codemods.plan_fix, "Fixing")
        with progress_bar(label) as progress, lasting_objects():
            options = codemods.Options(
                root=config.root,
                exclude=[*self.config.exclude, *self.exclude],
                enabled=enabled,
                unsafe_fixes=unsafe_fixes,
                progress=progress,
            )
            outcome = engine([*map(move, self.targets)], options)
        return Report(outcome, {rule.code: rule for rule in rules}, mode, shlex.join(map(str, self.paths)) or ".")

    def exit_code(self, report: Report, *, stale: bool = False) -> int:
        code = max(report.exit_code(self.fail_on), int(stale))
        return 0 if code == 1 and self.exit_zero else code
