"""The keys of `[tool.mcp-modernize]`."""

from typing import Annotated, Literal

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, Field

from migrate.config.stored import Stored


def _valid_pattern(pattern: str) -> str:
    GitIgnoreSpec.from_lines([pattern])
    return pattern


Pattern = Annotated[str, AfterValidator(_valid_pattern)]


class Table(Stored):
    version: Literal[1] = 1
    select: list[str] | None = None
    ignore: list[str] = Field(default_factory=list)
    exclude: list[Pattern] = Field(default_factory=list)
    per_file_ignores: dict[Pattern, list[str]] = Field(default_factory=dict, alias="per-file-ignores")
    baseline: str | None = None
    command: str | None = None
