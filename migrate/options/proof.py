"""What `verify` and `fix --verify` share: the options for running a checkout's two sides."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

from migrate.config.lookup import Config
from migrate.failure import Failure
from migrate.options.parameters import FILE, Function, parse_header, split_command, with_options

if TYPE_CHECKING:
    from migrate.verification.calls import Calls
    from migrate.verification.trial import Wishes


def proof_options(function: Function) -> Function:
    """Adds one option for each field of `Proof`."""
    options = [
        click.option("--base", metavar="REF", help="The old side.  [default: HEAD, or the merge base]"),
        click.option("--command", metavar="'COMMAND'", help="How the server starts, in the project's folder."),
        click.option("--env", metavar="NAME[=VALUE]", multiple=True, help="Give the servers this variable."),
        click.option(
            "--with", "packages", metavar="REQUIREMENT", multiple=True, help="Also install this on both sides."
        ),
        click.option("--all-tools", is_flag=True, help="Also call the tools that are not marked read-only."),
        click.option("--calls", type=FILE, metavar="FILE", help="Make these calls, in place of generated ones."),
        click.option(
            "--tests", metavar="'COMMAND'", help="Run the project's tests on both sides, and name those lost."
        ),
        click.option("--allow-network", is_flag=True, help="Let the servers reach the network."),
        click.option(
            "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Send this to an HTTP server."
        ),
    ]
    return with_options(function, options)


@dataclass(frozen=True)
class Proof:
    base: str | None
    command: str | None
    env: Sequence[str]
    packages: Sequence[str]
    all_tools: bool
    calls: Path | None
    tests: str | None
    allow_network: bool
    headers: Sequence[str]

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        return cls(*(options.pop(each.name) for each in fields(cls)))

    def given(self, *, but: Sequence[str] = ()) -> list[str]:
        """The flags that were used."""
        flags = {"packages": "with", "headers": "header"}
        used = (each.name for each in fields(self) if getattr(self, each.name) and each.name not in but)
        return [f"--{flags.get(name, name).replace('_', '-')}" for name in used]

    def read_calls(self) -> "Calls | None":
        from migrate.config.stored import load_json
        from migrate.verification.calls import Calls

        if self.calls is None:
            return None
        if self.all_tools:
            raise Failure("--all-tools generates calls and --calls reads them: pass one of them")
        calls = load_json(Calls, self.calls)
        if not calls.enabled:
            raise Failure(f'{self.calls} has no enabled call: set "enabled": true on those that are safe to run')
        return calls

    def wishes(self, config: Config) -> "Wishes":
        from migrate.verification.trial import Wishes

        command, origin = (config.command, config.origin) if self.command is None else (self.command, "--command")
        return Wishes(
            command=None if command is None else split_command(command, origin),
            variables=dict(map(_variable, self.env)),
            headers=dict(map(parse_header, self.headers)),
            packages=self.packages,
            calls=self.read_calls(),
            all_tools=self.all_tools,
            tests=self.tests,
            allow_network=self.allow_network,
        )


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name:
        raise Failure("--env should read NAME or NAME=VALUE")
    if not equals and name not in os.environ:
        raise Failure(f"--env {name}: no such variable is set. Give its value as --env {name}=VALUE.")
    return name, value if equals else os.environ[name]
