"""Write docs/rules.md from the rules themselves: `python scripts/rule_reference.py`."""

from itertools import groupby
from pathlib import Path

from codemods import Rule, all_rules
from migrate.output.reference import rule_page

PAGE = Path(__file__).resolve().parent.parent / "docs/rules.md"
INTRODUCTION = """\
# Rules

<!-- Written by scripts/rule_reference.py from the docstrings under codemods/rules/. Edit those, and run it again. -->

`migrate explain CODE` prints the same pages. [commands.md](commands.md) says how to choose rules and silence findings.

An **error** will crash or silently change behaviour on the new SDK. A **warning** marks what is deprecated, tied to one
instance, or worth a look, and **info** is advice. A **safe** fix is made by `migrate fix`, an **unsafe** one only with
`--unsafe-fixes`, and a **manual** one by you. The tables give each rule's usual case; a finding states its own."""
GROUPS = {
    "MCP0": "manifests and lock files",
    "MCP1": "the names, types and clients of the `mcp` package",
    "MCP2": "the `FastMCP` class of `mcp`, which is now `MCPServer`",
    "MCP3": "the low-level `Server`",
    "MCP4": "what 2026-07-28 does differently, and a rewrite can bridge",
    "MCP5": "the standalone `fastmcp` package",
    "MCP6": "designs that rest on what 2026-07-28 dropped",
    "MCP7": "features that still work, and have a removal date",
}


def row(rule: Rule) -> str:
    summary = " ".join(rule.summary.split()).replace("|", "\\|")
    return f"| [{rule.code}](#{rule.code.lower()}-{rule.name}) | {rule.severity} | {rule.fix} | {summary} |"


def reference() -> str:
    parts = [INTRODUCTION]
    for group, rules in groupby(all_rules(), lambda rule: rule.code[:4]):
        parts.append(f"**{group}xx**: {GROUPS[group]}.")
        parts.append("\n".join(["| Code | Severity | Fix | Finds |", "|---|---|---|---|", *map(row, rules)]))
    return "\n\n".join([*parts, *map(rule_page, all_rules())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
