"""Finding the `[tool.mcp-modernize]` table that applies to a run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from migrate.checkout.files import read_bytes, read_text, relative
from migrate.failure import Failure

TABLE = "mcp-modernize"


@dataclass(frozen=True)
class Config:
    root: Path
    """Where patterns and the baseline's path are anchored."""
    origin: str = ""
    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    exclude: Sequence[str] = ()
    per_file_ignores: Mapping[str, Sequence[str]] = field(default_factory=dict)
    baseline: Path | None = None
    command: str | None = None


def find_config(paths: Sequence[Path], explicit: Path | None = None) -> Config:
    """The table in `explicit`, or the nearest one above all of `paths` within their repository."""
    if explicit:
        table = _table(explicit)
        if table is None:
            raise Failure(f"{explicit} has no {_heading(explicit)} table")
        return _config(Path(os.path.abspath(explicit)), table)
    common = Path(os.path.commonpath(paths))
    start = common if os.path.isdir(common) else common.parent
    for folder in (start, *start.parents):
        for file in (folder / "pyproject.toml", folder / "package.json"):
            # Most projects have no table, and should not wait for a parser to learn that.
            if os.path.isfile(file) and TABLE.encode() in read_bytes(file) and (table := _table(file)) is not None:
                return _config(file, table)
        if os.path.exists(folder / ".git"):
            break
    return Config(root=Path.cwd() if start.is_relative_to(Path.cwd()) else start)


def _table(file: Path) -> Any:
    import json
    import tomllib

    is_json = file.suffix == ".json"
    try:
        holder = json.loads(read_text(file)) if is_json else tomllib.loads(read_text(file)).get("tool")
    except (ValueError, RecursionError) as error:
        raise Failure(f"{relative(file)} is not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    return holder.get(TABLE) if isinstance(holder, dict) else None


def _heading(file: Path) -> str:
    return f'"{TABLE}"' if file.suffix == ".json" else f"[tool.{TABLE}]"


def _config(file: Path, data: Any) -> Config:
    from migrate.config.stored import validated
    from migrate.config.table import Table

    origin = f"{_heading(file)} in {relative(file)}"
    table = validated(Table, data, origin)
    baseline = file.parent / table.baseline if table.baseline else None
    return Config(
        file.parent, origin, table.select, table.ignore, table.exclude, table.per_file_ignores, baseline, table.command
    )
