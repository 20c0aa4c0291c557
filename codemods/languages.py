"""The files of a job that are not Python: scripts, which are scanned, and languages that we cannot read."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from codemods.outcome import Outcome, Problem
from codemods.typescript.packages import SCRIPTS

_UNREAD = {
    "C or C++": (".c", ".cc", ".cpp"),
    "C#": (".cs", ".csproj"),
    "Dart": (".dart", "pubspec.yaml"),
    "Elixir": (".ex", "mix.exs"),
    "Go": (".go", "go.mod"),
    "Java or Kotlin": (".java", ".kt", "pom.xml", "build.gradle", "build.gradle.kts"),
    "PHP": (".php", "composer.json"),
    "Ruby": (".rb", "Gemfile"),
    "Rust": (".rs", "Cargo.toml"),
    "Swift": (".swift",),
}
_LANGUAGES = {ending: language for language, endings in _UNREAD.items() for ending in endings}
_NAMES_SDK = re.compile(rb"(?i)modelcontextprotocol|\brmcp\b|mcp-go\b|ai\.mcp|[/\"']mcp[/\"']|_mcp\b")
_HEAD_BYTES = 16 * 1024
_ADVICE = (
    "`migrate probe -- COMMAND` says which eras a running server speaks, and `migrate shim -- COMMAND` serves both"
)


def is_other_language(path: Path) -> bool:
    return _is_script(path) or path.name in _LANGUAGES or path.suffix in _LANGUAGES


def check_other_languages(
    paths: Sequence[Path],
    targets: Sequence[Path],
    python: Mapping[Path, bytes],
    enabled: Callable[[str, Path], bool],
    outcome: Outcome,
) -> None:
    """Adds to `outcome`, which must not read as a pass if the server is not among what can be read."""
    uses_mcp = False
    if scripts := [path for path in paths if _is_script(path)]:
        from codemods.typescript.scanning import scan

        uses_mcp = scan(scripts, targets, enabled, outcome)
    unread = [path for path in paths if not _is_script(path)]
    if server := next(filter(_names_sdk, unread), None):
        uses_mcp = uses_mcp or any(
            re.search(rb"(?m)^\s*(from|import) (fast)?mcp\b|tools/call", data) for data in python.values()
        )
        problem = Problem(server, f"uses MCP in {_language(server)}, which cannot be scanned. {_ADVICE}")
        (outcome.skipped if uses_mcp else outcome.problems).append(problem)
    elif not (outcome.problems or outcome.findings or uses_mcp or os.environ.get("PRE_COMMIT")):
        sources = sum(path.suffix in (".py", *SCRIPTS) for path in (*python, *scripts))
        has_manifest = any(path.name in ("pyproject.toml", "package.json") for path in (*python, *scripts))
        if not outcome.files or (len(unread) > sources and not (sources and has_manifest)):
            seen = ", ".join(sorted(set(map(_language, unread))))
            cause = f"is in {seen}, which cannot be scanned" if seen else "holds no Python, TypeScript or JavaScript"
            outcome.problems.append(Problem(targets[0], f"{cause}. {_ADVICE}"))


def _is_script(path: Path) -> bool:
    return path.suffix in SCRIPTS or path.name == "package.json"


def _language(path: Path) -> str:
    return _LANGUAGES.get(path.name) or _LANGUAGES[path.suffix]


def _names_sdk(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(_NAMES_SDK.search(file.read(_HEAD_BYTES)))
    return False
