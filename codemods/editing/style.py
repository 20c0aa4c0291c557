"""A project's settings for ruff, black, isort and flake8, as options for ruff."""

import configparser
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codemods.manifests.toml_formats import parse

_RUFF = (".ruff.toml", "ruff.toml", "pyproject.toml")
_INI = (".isort.cfg", ".flake8", "setup.cfg", "tox.ini")
_NAMING_TOOLS = ("pyproject.toml", "*.cfg", "tox.ini", "noxfile.py", "*equirements*.txt", "Makefile", ".pre-commit-*")
_TOOL = re.compile(r"(?<!lint\.)(?<!ruff\.)\b(ruff|black|isort|flake8)\b")
_WIDTH_FLAG = re.compile(r"(?:--(?:max-)?line-length|\bblack\b.* -l)[\"', =]+(\d+)")
_ISORT_LISTS = ("known-first-party", "known-third-party", "known-local-folder", "force-to-top")
_ISORT_VALUES = (
    *("case-sensitive", "combine-as-imports", "force-single-line", "force-sort-within-sections", "from-first"),
    *("length-sort", "lines-after-imports", "lines-between-types", "order-by-type", "split-on-trailing-comma"),
)


@dataclass(frozen=True)
class Style:
    folder: Path
    """What the paths in the settings are relative to."""
    tools: frozenset[str]
    ruff_file: Path | None
    settings: dict[str, Any]
    """Ruff's, by dotted name. They outrank the file."""
    infers_python: bool
    """Whether ruff takes its target from `requires-python`."""
    wraps_imports_like_ruff: bool

    @property
    def has_formatter(self) -> bool:
        return not self.tools.isdisjoint(("ruff", "black"))


def style_folder(path: Path, home: Path) -> Path:
    """Where the settings for a file are. `home` is its project, which may be one of several that share them."""
    for folder in path.parents:
        if _ruff_file(folder) or re.search(r"(?m)^\[tool\.(black|isort)", _text(folder / "pyproject.toml")):
            return folder
        if (folder / ".git").exists():
            break
    return home


def read_style(folder: Path) -> Style:
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    patterns = (*_NAMING_TOOLS, ".github/workflows/*")
    text = "\n".join(_text(path) for each in {folder, top} for pattern in patterns for path in each.glob(pattern))
    text = re.sub(r"(?<!\S)#.*", "", text)
    named = " ".join(name.replace("_", ".") for name in (*_RUFF, *_INI, ".ruff_cache") if (folder / name).exists())
    ruff_file, tools = _ruff_file(folder), frozenset(_TOOL.findall(f"{named} {text}"))
    ruff = _table(ruff_file, "ruff") if ruff_file else {}
    black, isort, flake8 = (_options(folder, tool) for tool in ("black", "isort", "flake8"))
    flags = _WIDTH_FLAG.findall(text)
    widths = [black.get("line-length"), ruff.get("line-length"), *flags, isort.get("line-length")]
    widths += [88 if tools & {"ruff", "black"} else flake8.get("max-line-length", 79 if "flake8" in tools else None)]
    sources = [str(each) for each in _listed(ruff.get("src", isort.get("src-paths", [".", "src"])))]
    settings: dict[str, Any] = {
        "src": [*sources, *(str(folder / each) for each in sources)],
        "format.line-ending": "lf",
    }
    if "extend" not in ruff and (width := next((each for each in widths if str(each).isdigit()), None)):
        settings["line-length"] = min(int(width), 320)
    if black.get("skip-string-normalization") or not tools & {"ruff", "black"}:
        settings["format.quote-style"] = "preserve"
    if black.get("skip-magic-trailing-comma"):
        settings["format.skip-magic-trailing-comma"] = True
    if isort.get("profile") == "google":
        isort = {"force-single-line": True, "force-sort-within-sections": True, "order-by-type": False} | isort
    settings |= {f"lint.isort.{key}": _listed(isort[key]) for key in _ISORT_LISTS if key in isort}
    settings |= {f"lint.isort.{key}": isort[key] for key in _ISORT_VALUES if key in isort}
    wraps_alike = isort.get("profile") == "black" or isort.get("multi-line-output") == 3 or "profile" in text
    infers = ruff.keys().isdisjoint(("target-version", "extend"))
    return Style(folder, tools, ruff_file, settings, infers, wraps_alike)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return ""


def _ruff_file(folder: Path) -> Path | None:
    found = (folder / name for name in _RUFF if (folder / name).is_file())
    return next((each for each in found if each.name != "pyproject.toml" or "[tool.ruff" in _text(each)), None)


def _table(path: Path, tool: str) -> dict[str, Any]:
    with suppress(ValueError, AttributeError, TypeError):
        document = parse(_text(path))
        return dict(document.get("tool", {}).get(tool, {})) if path.name == "pyproject.toml" else document
    return {}


def _options(folder: Path, tool: str) -> dict[str, Any]:
    options = _table(folder / "pyproject.toml", tool)
    for name in _INI:
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
        with suppress(configparser.Error):
            parser.read_string(_text(folder / name))
        sections = (tool, f"tool:{tool}", "settings" * (name == f".{tool}.cfg"))
        for key, value in (item for each in sections if parser.has_section(each) for item in parser.items(each)):
            options[key] = json.loads(value.lower()) if re.fullmatch(r"(?i)true|false|-?[1-9]\d*", value) else value
    return {key.replace("_", "-"): value for key, value in options.items()}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else str(value).replace(",", " ").split()
