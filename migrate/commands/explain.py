"""`migrate explain`."""

import sys

import click

import codemods
from migrate.config.selection import code_prefix
from migrate.output.reference import rule_page
from migrate.terminal import show


@click.command("explain", short_help="Describe a rule, or list them all.")
@click.argument("code", required=False)
def command(code: str | None) -> None:
    """Describe the rule with this CODE or name. Without one, or with the start of a code, list rules.

    \b
    Examples:
      migrate explain
      migrate explain MCP4
      migrate explain MCP401
    """
    rules = codemods.all_rules()
    prefix = code_prefix(code, rules, "explain") if code else ""
    matching = [rule for rule in rules if rule.code.startswith(prefix)]
    if matching and matching[0].code == prefix:
        _show_markdown(rule_page(matching[0]))
        return
    for rule in matching:
        show(f"{click.style(rule.code, bold=True)}  {rule.severity:7}  {rule.fix:6}  {rule.summary}")


def _show_markdown(page: str) -> None:
    if not sys.stdout.isatty():
        show(page)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(page))
